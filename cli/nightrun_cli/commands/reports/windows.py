"""Shows when windows are open."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from nightrun_cli.api import Api
from nightrun_cli.display.output import json_option, moment, print_json, print_table

if TYPE_CHECKING:
    from nightrun.reports.as_json import WindowReport


@click.command()
@click.argument("name", required=False)
@json_option
def windows(name: str | None, as_json: bool) -> None:
    """Show which windows are open, and when each next opens and closes."""
    rows: list[WindowReport] = Api.current().get("windows", name=name)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("There are no windows.")
    else:
        lines = [
            [
                row["window"],
                row["zone"],
                "open" if row["open"] else "closed",
                moment(row["next_opening"]),
                moment(row["next_closing"]),
                row["problem"] or row["description"],
            ]
            for row in rows
        ]
        print_table(["window", "zone", "now", "next opening", "next closing", "note"], lines)
