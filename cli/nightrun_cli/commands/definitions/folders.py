"""Shows the folders that the gateway watches."""

import sys

import click

from nightrun_cli.api import Api
from nightrun_cli.display.output import json_option, moment, print_json, print_table
from nightrun_cli.display.text import printable


@click.command()
@json_option
def folders(as_json: bool) -> None:
    """Show the watched folders and their problems. Exits 1 if one has an error."""
    rows = Api.current().get("folders")
    problems = [problem for row in rows for problem in row["problems"]]
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("No folder is watched. Name one with `nightrun up --live DIR`.")
    else:
        lines = (
            [
                row["folder"],
                f"files for {row['chain']}" if row["chain"] else "definitions",
                moment(row["loaded_at"]),
                len(row["problems"]),
            ]
            for row in rows
        )
        print_table(["folder", "holds", "loaded", "problems"], lines)
        for problem in problems:
            click.echo(printable("{file}:{line}: {severity}: {message} [{code}]".format_map(problem)))
    if any(problem["severity"] == "error" for problem in problems):
        sys.exit(1)


def hint_at_errors(api: Api) -> None:
    if faulty := api.get("folders", errors_only=True):
        folder = printable(faulty[0]["folder"])
        click.echo(f"The watched folder {folder} has an error: see `nightrun folders`.", err=True)
