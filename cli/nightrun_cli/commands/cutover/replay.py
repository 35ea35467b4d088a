"""Compares what Nightrun would have started with what another scheduler did."""

from dataclasses import fields
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nightrun.garbage_collection import freeze_long_lived
from nightrun_cli.commands.cutover.options import dates_option, zone_of, zone_option
from nightrun_cli.commands.definitions.files import paths_argument
from nightrun_cli.display.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from nightrun.formats.history.times import DateOrder
    from nightrun_simulator.replay.report import Report

_REMARKS_SHOWN = 20
_LONGEST_TOLERANCE = timedelta(hours=6)


class _TakesSeveralFiles(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """So that `--history nights/*.txt` works: click gives an option one value."""
        spread, option = list[str](), ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option == "--history" and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


def _tolerance(_context: click.Context, _option: click.Parameter, text: str) -> timedelta:
    from nightrun.model.values import parse_duration

    try:
        tolerance = parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if tolerance > _LONGEST_TOLERANCE:
        raise click.BadParameter("it may be 6h at most")
    return tolerance


@click.command(cls=_TakesSeveralFiles)
@paths_argument
@click.option(
    "--history",
    "files",
    metavar="FILE...",
    multiple=True,
    required=True,
    type=click.Path(path_type=Path, readable=False),
    help="Output of autorep -J, with or without -d, and of autorep -G; or CSV.",
)
@zone_option
@dates_option
@click.option(
    "--tolerance",
    metavar="DURATION",
    default="60s",
    show_default=True,
    callback=_tolerance,
    help="How far apart two starts may be, and still be the same.",
)
@click.option("--html", metavar="FILE", type=click.Path(path_type=Path, dir_okay=False), help="Also write a report.")
@click.option("--strict", is_flag=True, help="Also exit with 1 if the history cannot tell about a start.")
@json_option
def replay(
    paths: tuple[Path, ...],
    files: tuple[Path, ...],
    zone: str | None,
    dates: "DateOrder | None",
    tolerance: timedelta,
    html: Path | None,
    strict: bool,
    as_json: bool,
) -> None:
    """Compare each start in AutoSys's history with what Nightrun would have done.

    It starts no process and needs no scheduler. It exits with 1 if there is a difference.
    """
    from nightrun_simulator.replay import page, player

    if html and html.resolve() in {path.resolve() for path in (*paths, *files)}:
        raise click.BadParameter(f"{html} is one of the inputs", param_hint="--html")
    if html and not html.parent.is_dir():
        raise click.BadParameter(f"there is no folder {html.parent}", param_hint="--html")
    freeze_long_lived()
    report = player.replay(paths, files, zone_of(zone).key, tolerance, dates)
    if html:
        html.write_text(page.page_of(report, datetime.now(UTC)), encoding="utf-8")
    if as_json:
        found = {each.name: getattr(report, each.name) for each in fields(report)}
        print_json(found | {"tolerance": tolerance.total_seconds()})
    else:
        _print(report)
        click.echo(page.verdict(report))
    if report.differences or (strict and report.cannot_tell):
        raise SystemExit(1)


def _print(report: "Report") -> None:
    def clock(moment: datetime | None) -> str | None:
        return f"{moment.astimezone(report.start.tzinfo):%Y-%m-%d %H:%M:%S}" if moment else None

    click.echo(f"From {clock(report.start)} to {clock(report.end)} {report.zone}\n")
    if report.differences:
        rows = ([each.job, each.kind, clock(each.theirs), clock(each.ours), each.why] for each in report.differences)
        print_table(["job", "kind", "theirs", "ours", "why"], rows)
        click.echo()
    for title, remarks in (("cannot tell", report.cannot_tell), ("other result", report.other_results)):
        if remarks:
            shown = ([each.job, each.count, clock(each.first), each.why] for each in remarks[:_REMARKS_SHOWN])
            print_table([title, "times", "first", "why"], shown)
            more = len(remarks) - _REMARKS_SHOWN
            click.echo(f"and {more:,} more, which --json and --html list\n" if more > 0 else "")
