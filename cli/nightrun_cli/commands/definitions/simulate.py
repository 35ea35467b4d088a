"""Plays a scenario, and draws what happened."""

import shutil
import sys
from collections import defaultdict
from contextlib import chdir
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from nightrun.garbage_collection import freeze_long_lived
from nightrun_cli.commands.definitions.files import map_option
from nightrun_cli.commands.verbs import fields_of
from nightrun_cli.display.output import cell, counted, json_option, print_json, print_table
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.formats.maps.names import NameMap
    from nightrun.messages.commands import Command
    from nightrun_simulator.agents import Execution
    from nightrun_simulator.scenario import Result


@click.command()
@click.argument("path", metavar="SCENARIO", type=click.Path(path_type=Path, readable=False))
@map_option
@json_option
def simulate(path: Path, names: "NameMap | None", as_json: bool) -> None:
    """Play definitions on a virtual clock. It starts no process and needs no scheduler.

    Exits with 1 if the night is not as the scenario expects.
    """
    from nightrun.formats.yaml.document import read_document
    from nightrun.messages.commands import parse_command
    from nightrun_simulator.scenario import Scenario, play

    def parse(line: str) -> "Command":
        with chdir(path.parent):
            return parse_command({"id": "step"} | fields_of(line))[1]

    freeze_long_lived()
    scenario = read_document(path, Scenario)
    result = play(scenario, path, parse, names)
    if as_json:
        print_json(result)
    else:
        _draw(result, scenario.instant(scenario.until), ZoneInfo(scenario.zone))
    for problem in result.unmet:
        click.secho(printable(str(problem)), fg="red", err=True)
    if result.unmet:
        sys.exit(1)


def _draw(result: "Result", until: datetime, zone: tzinfo) -> None:
    def clock(instant: datetime) -> str:
        return f"{instant.astimezone(zone):%Y-%m-%d %H:%M:%S}"

    by_job: defaultdict[str, list[Execution]] = defaultdict(list)
    for execution in result.executions:
        by_job[execution.job].append(execution)
    first = min((execution.start for execution in result.executions), default=until)
    last = max((execution.end or until for execution in result.executions), default=until)
    width = max(30, shutil.get_terminal_size().columns - max(map(len, result.status), default=0) - 46)
    step = max(last - first, timedelta(seconds=1)) / width

    def bar(executions: "list[Execution]") -> str:
        cells = ["·"] * width
        for each in executions:
            begin = min(int((each.start - first) / step), width - 1)
            for column in range(begin, max(begin + 1, round(((each.end or until) - first) / step))):
                cells[column] = "x" if each.exit_code or cells[column] == "x" else "█"
        return "".join(cells) if executions else ""

    click.echo(f"{counted(len(result.executions), 'execution')} from {clock(first)} to {clock(last)} {zone}")
    click.echo(f"A column is {cell(step)}; x marks an exit code other than 0.\n")
    print_table(
        ["job", "status", "tries", "first start", "timeline"],
        (
            [
                job,
                status,
                len(by_job[job]) or None,
                clock(by_job[job][0].start) if by_job[job] else None,
                bar(by_job[job]),
            ]
            for job, status in result.status.items()
        ),
    )
    if result.notifications:
        click.echo()
        print_table(
            ["time", "type", "job", "message"],
            ([clock(n.time), n.type, n.job, n.message] for n in result.notifications),
        )
    if result.refused:
        click.echo()
        print_table(["time", "refused", "why"], ([clock(r.at), r.do, r.why] for r in result.refused))
