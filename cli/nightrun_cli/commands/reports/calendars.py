"""Draws the months of a calendar, a job or a standing order."""

from __future__ import annotations

import os
from datetime import UTC, date, datetime
from itertools import groupby, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nightrun.errors import NightrunError
from nightrun_cli.api import Api, complete_job
from nightrun_cli.display.output import json_option, print_json, print_table
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.reports.as_json import CalendarReport, DayReport, MonthsReport


_CELL, _WIDTH = 5, 35
_MONTHS_ACROSS = 2


@click.command()
@click.argument("name", required=False, shell_complete=complete_job)
@click.option(
    "--from", "first", type=click.DateTime(["%Y-%m", "%Y-%m-%d"]), metavar="YYYY-MM", help="Default: this month."
)
@click.option("--months", type=click.IntRange(1, 120), default=3, show_default=True, help="How many to draw.")
@click.option(
    "--file",
    "paths",
    multiple=True,
    metavar="PATH",
    type=click.Path(path_type=Path, readable=False),
    help="Read these files or folders, and need no scheduler. May be repeated.",
)
@json_option
def calendar(name: str | None, first: datetime | None, months: int, paths: tuple[Path, ...], as_json: bool) -> None:
    """Draw the run days of a calendar, job or standing order, or list the calendars."""
    if first and not 1970 <= first.year <= 2999:
        raise click.BadParameter("a year is from 1970 to 2999", param_hint="--from")
    day = first.date() if first else None
    if paths:
        report = _from_files(paths, name, day, months)
    elif name is None:
        report = Api.current().get("calendars")
    else:
        report = Api.current().get("calendar", name=name, first=day, months=months)
    if as_json:
        print_json(report)
    elif name is None:
        _list(report)
    else:
        _draw(report)


def _from_files(paths: tuple[Path, ...], name: str | None, first: date | None, months: int) -> Any:
    from pydantic_core import to_jsonable_python

    from nightrun.formats.load import check
    from nightrun_calendar.rules.months import listing, months_of

    load, problems = check(paths)
    if errors := [str(problem) for problem in problems if problem.severity == "error"]:
        raise NightrunError("\n".join(errors))
    if name is None:
        return to_jsonable_python(listing(load.definitions.calendars, own_zone(), datetime.now(UTC)))
    return to_jsonable_python(months_of(name, load.definitions, own_zone(), datetime.now(UTC), first, months))


def own_zone() -> str:
    import tzlocal

    from nightrun.model.values import zone_name

    try:
        return zone_name(os.environ.get("NIGHTRUN_ZONE") or tzlocal.get_localzone_name() or "UTC")
    except (ValueError, LookupError) as error:
        raise NightrunError(f"Set NIGHTRUN_ZONE to a time zone: {error}") from None


def _list(rows: list[CalendarReport]) -> None:
    if not rows:
        click.echo("No calendar is defined.")
        return
    lines = ([row["name"], row["next_day"], row["runs_out"], row["description"]] for row in rows)
    print_table(["calendar", "next day", "runs out", "description"], lines)
    _warn([warning for row in rows for warning in row["warnings"]])


def _draw(report: MonthsReport) -> None:
    click.secho(printable("{kind} {name}, in {zone}".format_map(report)), bold=True)
    months = [_month([*days]) for _, days in groupby(report["days"], key=lambda day: day["date"][:7])]
    for index in range(0, len(months), _MONTHS_ACROSS):
        click.echo()
        for lines in zip_longest(*months[index : index + _MONTHS_ACROSS], fillvalue=" " * _WIDTH):
            click.echo("   ".join(lines).rstrip())
    chosen = "in the calendar" if report["kind"] == "calendar" else "run day"
    click.echo(f"\n[ 1] {chosen}   h holiday   ~ clock change")
    for day in report["days"]:
        if minutes := day["clock_change"]:
            click.echo(f"{day['date']}: the clocks go {'forward' if minutes > 0 else 'back'} {abs(minutes)} minutes")
    _warn(report["warnings"])


def _month(days: list[DayReport]) -> list[str]:
    first = date.fromisoformat(days[0]["date"])
    cells = [" " * _CELL] * first.weekday() + [_cell(day) for day in days]
    cells += [" " * _CELL] * (-len(cells) % 7)
    weeks = ["".join(cells[index : index + 7]) for index in range(0, len(cells), 7)]
    return [f"{first:%B %Y}".center(_WIDTH), " Mo   Tu   We   Th   Fr   Sa   Su  ", *weeks]


def _cell(day: DayReport) -> str:
    number = f"{int(day['date'][-2:]):2}"
    marks = "h" * day["holiday"] + "~" * bool(day["clock_change"])
    # A run day has room for one mark, and clock changes are also listed below.
    text = (f"[{number}]{marks[:1]}" if day["runs"] else f" {number}{marks}").ljust(_CELL)
    return click.style(text, fg="green" if day["runs"] else "red") if day["runs"] or day["holiday"] else text


def _warn(warnings: list[str]) -> None:
    for warning in dict.fromkeys(warnings):
        click.secho(f"warning: {printable(warning)}", fg="yellow")
