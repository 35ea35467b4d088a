"""Commands that show what is going on."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from nightrun.garbage_collection import uncollected
from nightrun_cli.api import Api, complete_job
from nightrun_cli.commands.definitions.folders import hint_at_errors
from nightrun_cli.commands.pausing import hint_at_pause
from nightrun_cli.display.output import cell, coloured, json_option, moment, print_json, print_table, took
from nightrun_cli.display.text import printable
from nightrun_cli.display.tree import as_tree

if TYPE_CHECKING:
    from nightrun.reports.as_json import GlobalReport, JobReport, TryReport, Why


pattern_argument = click.argument("pattern", required=False, shell_complete=complete_job)
last_option = click.option("--last", type=click.IntRange(1), metavar="N", help="Only the latest N.")


@click.command()
@pattern_argument
@click.option("--monitored", is_flag=True, help="Only jobs with `monitor: true`.")
@json_option
@uncollected()
def status(pattern: str | None, monitored: bool, as_json: bool) -> None:
    """Show each job's status and latest run. The table shows a box with its contents."""
    api = Api.current()
    chosen = {"pattern": pattern, "monitored": monitored or None}
    rows: list[JobReport] = api.get("jobs", **chosen)
    if as_json:
        print_json(rows)
    elif not rows and monitored:
        click.echo(f"No job {f'that matches {pattern} ' if pattern else ''}has `monitor: true`.")
    elif not rows:
        click.echo(f"No job matches {pattern}." if pattern else "No jobs are defined. Load some with `nightrun apply`.")
    else:
        has_box = (pattern or monitored) and any(row["type"] == "box" for row in rows)
        print_status(api.get("jobs", **chosen, contents=True) if has_box else rows, {row["job"] for row in rows})
    hint_at_pause(api, err=as_json)
    hint_at_errors(api)


def print_status(rows: list[JobReport], wanted: set[str]) -> None:
    lines = [
        [
            "  " * depth
            + row["job"]
            + (" (noexec)" if row["noexec"] and row["status"] != "ON_NOEXEC" else "")
            + " (override)" * bool(row["override"]),
            row["status"],
            row["run"],
            row["try"] if row["type"] != "box" else None,
            moment(row["start"]),
            took(row),
            row["exit_code"],
            _next_start(row),
        ]
        for depth, row in as_tree(rows, wanted)
    ]
    print_table(["job", "status", "run", "try", "start", "took", "exit", "next start"], lines)


def _next_start(row: JobReport) -> str:
    if delayed := row["delayed_start"]:
        return f"due {cell(moment(delayed))}, waits for the run for {row['date']}"
    upcoming = moment(row["next_start"])
    if not row["booked"]:
        return cell(upcoming)
    booked = [moment(booking["at"]) for booking in row["booked"]]
    more = f" and {len(booked) - 1} more" if booked[1:] else ""
    return ("" if upcoming == booked[0] else f"{cell(upcoming)}; ") + f"booked {cell(booked[0])}{more}"


@click.command()
@pattern_argument
@last_option
@click.option("--date", metavar="DAY", help="Only those for this business date.")
@json_option
def runs(pattern: str | None, last: int | None, date: str | None, as_json: bool) -> None:
    """Show the history, one row for each try, oldest first."""
    rows: list[TryReport] = Api.current().get("runs", pattern=pattern, limit=last, date=date)
    if as_json:
        print_json(rows)
    elif not rows and date:
        click.echo(printable(f"No {'such ' if pattern else ''}job has run a process for {date}."))
    elif not rows:
        click.echo("No process has run yet." if pattern is None else f"No job matching {pattern} has run a process.")
    else:
        has_items = any(r.get("item_number") for r in rows)
        lines = (
            [
                r["job"],
                r["run"],
                *[_item(r)] * has_items,
                f"{r['try']} ({r['again']})" if r["again"] else r["try"],
                r["date"],
                r["agent"],
                moment(r["start"]),
                took(r),
                r["exit_code"],
                r["status"],
                _cause(r),
            ]
            for r in rows
        )
        print_table(
            ["job", "run", *["item"] * has_items, "try", "date", "agent", "start", "took", "exit", "status", "cause"],
            lines,
        )


def _item(row: TryReport) -> str | None:
    return f"{row['item_number']}: {(row['item'] or '')[:40]}" if row["item_number"] else None


def _cause(row: TryReport) -> str | None:
    lead = f"{row['cause']}: "
    return None if row["cause"] in (None, "exit") else lead + str(row["message"]).removeprefix(lead)


@click.command()
@click.argument("job", shell_complete=complete_job)
@json_option
def why(job: str, as_json: bool) -> None:
    """Say all that keeps a job from starting, traced to the root."""
    answer = Api.current().get("why", job=job)
    if as_json:
        print_json(answer)
    else:
        print_why(answer)


def print_why(answer: Why) -> None:
    click.echo(f"{answer['job']} is {coloured(answer['status'])}")
    root = answer["root"] if answer["reasons"][1:] else None
    if root:
        click.echo(f"Root cause: {printable(root['message'])}")
        if root["cure"]:
            click.secho(f"  $ {printable(root['cure'])}", bold=True)
        click.echo("All reasons:")
    for reason in answer["reasons"]:
        click.echo(f"{'  ' * min(reason['depth'] + 1, 20)}- {printable(reason['message'])}")
        if reason["cure"] and not (root and root["cure"] == reason["cure"]):
            click.secho(f"{'  ' * min(reason['depth'] + 2, 21)}$ {printable(reason['cure'])}", bold=True)


@click.command("globals")
@json_option
def global_values(as_json: bool) -> None:
    """Show the globals."""
    rows: list[GlobalReport] = Api.current().get("globals")
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("No global is set. Set one with `nightrun set NAME=VALUE`.")
    else:
        print_table(
            ["name", "value", "set", "by"], ([r["name"], r["value"], moment(r["set_at"]), r["set_by"]] for r in rows)
        )


COMMANDS = [status, runs, why, global_values]
