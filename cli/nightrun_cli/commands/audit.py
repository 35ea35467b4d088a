"""Shows the audit trail."""

import json
import sys
from typing import Any

import click

from nightrun_cli.api import Api
from nightrun_cli.commands.reports.jobs import last_option, pattern_argument
from nightrun_cli.display.output import json_option, moment, print_json, print_table
from nightrun_cli.display.text import printable

_WIDEST = 100
"""Of the command column, to which every row is padded."""
_PAGE = 5000


@click.command()
@pattern_argument
@click.option("--actor", metavar="NAME", help="Only what NAME asked for.")
@click.option("--since", metavar="TIME", help="Such as 18:00, 2030-12-31, '2030-12-31 18:00', yesterday or 12h.")
@click.option("--until", metavar="TIME", help="The same. A day alone includes the whole of that day.")
@last_option
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
def audit(pattern: str | None, last: int | None, as_json: bool, as_csv: bool, **wanted: str | None) -> None:
    """Show who signed in and who asked for what, accepted or refused, oldest first.

    A time with no offset is in the installation's zone. The table cuts a long command short, and --json has all of it.
    """
    if as_json and as_csv:
        raise click.UsageError("give either --json or --csv")
    api, wanted = Api.current(), {"job": pattern, **wanted}
    if as_csv:
        _print_csv(api.get_bytes("audit", format="csv", last=last, **wanted)[0])
        return
    rows: list[dict[str, Any]] = []
    while limit := min(_PAGE, last - len(rows)) if last else _PAGE:
        page = api.get("audit", limit=limit, before=rows[-1]["position"] if rows else None, **wanted)
        rows += page
        if len(page) < limit:
            break
    rows.reverse()
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("No command matches." if any(wanted.values()) else "No command has been given.")
    else:
        outcomes = {True: "accepted", False: "refused", None: "undecided"}
        lines = (
            [moment(r["at"]), r["actor"], _asked(r), outcomes[r["accepted"]], r["comment"], r["message"]] for r in rows
        )
        print_table(["time", "who", "command", "outcome", "comment", "message"], lines)


def _print_csv(content: bytes) -> None:
    if sys.stdout.isatty():
        click.echo("\n".join(map(printable, content.decode().splitlines())))
    else:
        click.echo(content, nl=False)


def _asked(row: dict[str, Any]) -> str:
    fields = (
        f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in row["fields"].items()
        if value or (name == "hold" and value is False)
    )
    asked = " ".join(filter(None, [row["command"], row["job"], *fields]))
    return asked if len(asked) <= _WIDEST else asked[: _WIDEST - 1] + "…"
