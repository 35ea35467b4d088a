"""Shows how deliveries to each channel are going, and sends trials."""

import click

from nightrun.errors import NightrunError
from nightrun_cli.api import Api
from nightrun_cli.display.output import cell, json_option, moment, print_json, print_table

_PATIENCE = 90.0


@click.group(invoke_without_command=True, subcommand_metavar="[test NAME]")
@json_option
@click.pass_context
def channels(context: click.Context, as_json: bool) -> None:
    """Show each notification channel's backlog, last success and last error."""
    if context.invoked_subcommand:
        return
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


@channels.command("test")
@click.argument("name")
@json_option
@click.pass_context
def send_trial(context: click.Context, name: str, as_json: bool) -> None:
    """Have the notifier send a trial to a channel, and say how it went."""
    trial = Api.current(_PATIENCE).post("channels/test", {"channel": name})
    if as_json or (context.parent and context.parent.params["as_json"]):
        print_json(trial)
        context.exit(0 if trial["delivered"] else 1)
    if not trial["delivered"]:
        raise NightrunError(f"The trial of {name} failed: {trial['error']}")
    click.echo(f"The channel {name} took the trial.")
