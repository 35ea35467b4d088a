"""Shows how deliveries to each channel are going."""

import click

from nightrun_cli.api import Api
from nightrun_cli.display.output import cell, json_option, moment, print_json, print_table


@click.command()
@json_option
def channels(as_json: bool) -> None:
    """Show each notification channel's backlog, last success and last error."""
    rows = Api.current().get("channels")
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("There are no channels.")
    else:
        lines = [
            [
                row["channel"],
                row["kind"] or "not defined",
                row["backlog"],
                row["delivered"],
                row["rejected"],
                moment(row["last_success"]),
                row["last_error"] and f"{cell(moment(row['last_error_at']))} {row['last_error']}",
            ]
            for row in rows
        ]
        print_table(["channel", "kind", "backlog", "delivered", "rejected", "last success", "last error"], lines)
