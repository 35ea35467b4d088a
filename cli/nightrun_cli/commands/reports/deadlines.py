"""Says whether the deadlines will be met, and what is in the way."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

import click

from nightrun_cli.api import Api, complete_job
from nightrun_cli.commands.reports.jobs import pattern_argument
from nightrun_cli.display.output import json_option, moment, print_json, print_table
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.reports.as_json import DeadlineReport, PathStep


@click.command()
@pattern_argument
@json_option
def deadlines(pattern: str | None, as_json: bool) -> None:
    """Say which deadlines will be met, the least slack first."""
    rows: list[DeadlineReport] = Api.current(patience=300).get("deadlines", pattern=pattern)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo(
            printable(f"No deadline is open{f' for {pattern}' if pattern else ''}, or comes in the next 24 hours.")
        )
    else:
        lines = (
            [
                row["job"],
                row["kind"],
                moment(row["deadline"]),
                moment(row["expected"]),
                _slack(row["slack_seconds"]),
                row["state"],
                moment(row["clear_by"]),
                row["cause"],
            ]
            for row in rows
        )
        print_table(["job", "kind", "deadline", "expected", "slack", "state", "clear by", "cause"], lines)


def _slack(seconds: int | None) -> str | None:
    if seconds is None:
        return None
    minutes, rest = divmod(abs(seconds), 60)
    return f"{'-' if seconds < 0 else '+'}{minutes // 60}:{minutes % 60:02}:{rest:02}"


@click.command("critical-path")
@click.argument("job", shell_complete=complete_job)
@json_option
def critical_path(job: str, as_json: bool) -> None:
    """Show the runs that decide when a job ends, first to last."""
    steps: list[PathStep] = Api.current(patience=300).get("critical-path", job=job)
    if as_json:
        print_json(steps)
    elif not steps:
        click.echo(printable(f"{job} has no run to come within a day. See `nightrun why`."))
    else:
        lines = ([s["job"], moment(s["start"]), moment(s["end"]), _length(s), s["waits_for"]] for s in steps)
        print_table(["job", "start", "end", "takes", "waits for"], lines)


def _length(step: PathStep) -> str | None:
    start, end = moment(step["start"]), moment(step["end"])
    if not (start and end):
        return None
    return f"{timedelta(seconds=round((end - start).total_seconds()))}{' (guessed)' if step['guessed'] else ''}"
