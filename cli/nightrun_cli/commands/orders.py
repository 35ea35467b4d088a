"""Commands for orders and their notices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from nightrun_cli.api import Api
from nightrun_cli.commands.actions import param_option, priority_option, verb, wait_option
from nightrun_cli.commands.reports.jobs import last_option
from nightrun_cli.display.output import json_option, moment, print_json, print_table, took

if TYPE_CHECKING:
    from nightrun.reports.as_json import NoticeReport

chain_argument = click.argument("chain")
id_argument = click.argument("order", metavar="ID")
board_argument = click.argument("board")
notice_argument = click.argument("notice", metavar="ID")
step_option = click.option("--step", metavar="STEP", help="The step to go on from.")


@click.command()
@click.argument("pattern", required=False)
@click.option("--all", "ended", is_flag=True, help="Also every order that has ended, not only the latest 100.")
@last_option
@json_option
def orders(pattern: str | None, ended: bool, last: int | None, as_json: bool) -> None:
    """Show the orders of all chains, or of those that match: ended, under way, and defined but idle."""
    rows: list[dict[str, Any]] = Api.current().get(
        "orders", pattern=pattern, actions=None if as_json else "true", limit=last or (None if ended else 100)
    )
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("There are no orders.")
    else:
        lines = (
            [
                *(r[key] for key in ("chain", "id", "status", "step", "run", "date")),
                moment(r["start"]),
                took(r),
                moment(r["next_start"]),
                _note(r),
            ]
            for r in rows
        )
        print_table(["chain", "id", "status", "step", "run", "date", "start", "took", "next start", "note"], lines)


def _note(row: dict[str, Any]) -> str | None:
    if pending := row["pending"]:
        return f"{pending['kind']} by {pending['by']} takes effect when the step ends"
    return row["message"] or (f"waits for {row['job']}" if row["job"] else None)


@click.command()
@click.argument("board", required=False)
@json_option
def notices(board: str | None, as_json: bool) -> None:
    """Show the notices on all boards or on one, and those that orders wait for."""
    rows: list[NoticeReport] = Api.current().get("notices", board=board)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("There are no notices, and no order waits for one.")
    else:
        lines = (
            [
                r["board"],
                r["notice"],
                moment(r["posted_at"]) or "not yet",
                r["posted_by"],
                moment(r["expires_at"]),
                r["waiting"],
                r["taken"],
            ]
            for r in rows
        )
        print_table(["board", "id", "posted", "by", "expires", "waiting", "taken"], lines)


COMMANDS = [
    verb(
        "order",
        "Send an order through a chain.",
        chain_argument,
        click.option(
            "--id", "order", metavar="ID", help="A defined order's id brings its parameters.  [default: a new one]"
        ),
        click.option("--date", metavar="DAY", help="The business date of all its steps."),
        param_option,
        priority_option,
        step_option,
        wait_option,
    ),
    orders,
    notices,
    verb("suspend-order", "Keep an order from its next step.", chain_argument, id_argument),
    verb(
        "resume-order",
        "Let a stopped order go on, or undo a pending suspend or cancel.",
        chain_argument,
        id_argument,
        step_option,
    ),
    verb(
        "confirm-order",
        "Answer the question at which an order waits, so that it goes on.",
        chain_argument,
        id_argument,
        click.option("--step", metavar="STEP", help="Only if it asks at this step."),
    ),
    verb("post-notice", "Post a notice on a board.", board_argument, notice_argument),
    verb("delete-notice", "Take a notice off its board.", board_argument, notice_argument),
    verb(
        "cancel-order",
        "End an order. A step that is running ends by itself first.",
        chain_argument,
        id_argument,
        click.option("--kill", is_flag=True, help="Kill the running step."),
    ),
]
