"""Running a job for a range of earlier dates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from nightrun.errors import NightrunError, Refused
from nightrun_cli.api import Api, complete_job
from nightrun_cli.commands import actions
from nightrun_cli.commands.actions import job_argument, param_option, verb, wait_option
from nightrun_cli.commands.verbs import Fields
from nightrun_cli.display.output import coloured, json_option, print_json, print_table
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.reports.as_json import BackfillReport


def _send(fields: Fields, options: dict[str, Any]) -> None:
    if options["what_if"] or not options["wait"] or fields.get("dry_run"):
        actions.send(fields, options | {"wait": False})
        return
    api, as_json = Api.current(), options["as_json"]
    reply = api.command(fields)
    if not reply["accepted"]:
        if as_json:
            print_json(actions.shown_of(reply))
        raise Refused(reply["message"])
    if not as_json:
        click.echo(printable(reply["message"]))
    last = _follow(api, reply["backfill"], is_quiet=as_json)
    if as_json:
        print_json(actions.shown_of(reply) | last)
    what = f"backfill {last['number']} of {last['job']}"
    if not last["end"]:
        cure = "it waits for resume-backfill or cancel-backfill"
        raise NightrunError(f"{what} has stopped at {last['date']}, as {last['message']}; {cure}")
    if last["status"] != "SUCCESS":
        raise NightrunError(f"{what} ended as {last['status']} at {last['date']}: {last['message']}")
    if not as_json:
        click.echo(f"{printable(what)} ended as {coloured('SUCCESS')}")


def _follow(api: Api, number: int, *, is_quiet: bool) -> BackfillReport:
    """Until it has ended or stopped. Progress goes to standard error."""
    told, watched = None, api.watch(f"backfills/{number}")
    seen: BackfillReport = next(watched)
    while seen["status"] in ("WAITING", "RUNNING"):
        line = f"{seen['date']}, date {seen['done'] + 1} of {seen['total']}"
        line += f", waits: {seen['message']}" if seen["message"] else ""
        if line != told and not is_quiet:
            click.echo(printable(told := line), err=True)
        seen = next(watched)
    return seen


@click.command()
@click.argument("job", required=False, shell_complete=complete_job)
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="Of those that have ended. Default: 20.")
@json_option
def backfills(job: str | None, limit: int, as_json: bool) -> None:
    """Show how far each backfill has come."""
    rows: list[BackfillReport] = Api.current().get("backfills", job=job, limit=limit)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("There is no backfill.")
    else:
        lines = [
            [
                *(row["number"], row["job"], row["first"], row["last"]),
                f"{row['done']}/{row['total']}" + (f" ({row['skipped']} skipped)" if row["skipped"] else ""),
                *(row["date"], row["status"], row["by"], row["message"]),
            ]
            for row in rows
        ]
        print_table(["number", "job", "from", "to", "done", "at", "status", "by", "message"], lines)


COMMANDS = [
    verb(
        "backfill",
        "Run the earlier dates on which a job was due, oldest first, and stop at a failure.",
        job_argument,
        click.option("--from", "from", required=True, metavar="DAY", help="The first business date, or yesterday."),
        click.option("--to", required=True, metavar="DAY", help="The last business date, or yesterday."),
        click.option("--every-day", is_flag=True, help="Run each date, whatever the schedule. skip_on still counts."),
        param_option,
        click.option("--dry-run", is_flag=True, help="List the dates, and start nothing."),
        wait_option,
        send=_send,
    ),
    backfills,
    verb(
        "resume-backfill",
        "Let a backfill that has stopped go on, from the date at which it stopped.",
        job_argument,
        click.option("--skip-date", is_flag=True, help="Pass over that date."),
        wait_option,
        send=_send,
    ),
    verb("cancel-backfill", "End a backfill. The date that is running ends by itself.", job_argument),
]
