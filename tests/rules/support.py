"""Drives the services' rules as an operator would, on a virtual clock.

A time is UTC: "HH:MM[:SS]" on the first day, or "+N HH:MM[:SS]" N days later.
"""

from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from textwrap import dedent

import pytest

import nightrun_cli.main  # noqa: F401 (it registers the verbs)
from nightrun.errors import NightrunError
from nightrun.messages.commands import Command, parse_command
from nightrun_cli.commands.verbs import fields_of
from nightrun_queries.why import explain
from nightrun_simulator.agents import Agents, Behaviour, Execution
from nightrun_simulator.scenario import take_step
from nightrun_simulator.world import World

A_MONDAY = "2028-05-08"


def parse(line: str) -> Command:
    return parse_command({"id": "test"} | fields_of(line))[1]


class Batch:
    def __init__(self, folder: Path, day: str = A_MONDAY, zone: str = "UTC") -> None:
        self.folder, self._midnight = folder, datetime.fromisoformat(day).replace(tzinfo=UTC)
        self._behaviour: dict[str, list[Behaviour]] = {}
        self.world = World(zone, self._midnight, Agents(self._behaviour))

    def define(self, text: str, options: str = "", file: str = "jobs") -> None:
        """Applies JIL or YAML."""
        self.do(f"apply {self.write(text, file)} {options}")

    def jobs(self, **jobs: str) -> None:
        """Applies jobs, each given as the inside of a YAML flow mapping. `command` may be left out."""
        lines = [
            f"  {name}: {{{'' if 'type: box' in keys or 'command:' in keys else 'command: work, '}{keys}}}"
            for name, keys in jobs.items()
        ]
        self.define("\n".join(["jobs:", *lines]))

    def write(self, text: str, file: str = "jobs") -> Path:
        path = self.folder / f"{file}.{'jil' if '_job:' in text or '_box:' in text else 'yaml'}"
        path.write_text(dedent(text))
        return path

    def behave(self, job: str, *tries: str) -> None:
        """Each try is "DURATION [EXIT]", and the last repeats. Other jobs take a minute and exit 0."""
        self._behaviour[job] = [Behaviour(**dict(zip(("takes", "exit"), each.split(), strict=False))) for each in tries]

    def at(self, when: str, *lines: str) -> None:
        """Lets time pass, then gives commands, all of which must be accepted."""
        days, _, clock = when.rpartition(" ")
        moment = datetime.combine(self._midnight + timedelta(days=int(days or 0)), time.fromisoformat(clock), UTC)
        assert moment >= self.world.now, "time does not run backwards"
        self.world.advance_to(moment)
        self.do(*lines)

    def do(self, *lines: str) -> None:
        for line in lines:
            take_step(self.world, line, parse)

    def refusal(self, line: str) -> str:
        with pytest.raises(NightrunError) as refused:
            self.do(line)
        return str(refused.value)

    def executions(self, job: str) -> list[Execution]:
        return [each for each in self.world.agents.executions if each.job == job]

    def starts(self, job: str) -> list[str]:
        return [self._clock(each.start) for each in self.executions(job)]

    def ends(self, job: str) -> list[str]:
        return [self._clock(each.end) for each in self.executions(job) if each.end]

    def status(self, *jobs: str) -> str:
        """Their statuses, with blanks between."""
        return " ".join(self.world.night.jobs[job].status for job in jobs)

    def notices(self, job: str) -> list[str]:
        return [f"{self._clock(n.time)} {n.type} {n.reason}" for n in self.world.notifications if n.job == job]

    def why(self, job: str) -> list[str]:
        """Each reason as "KIND: MESSAGE"."""
        return [f"{reason.kind}: {reason.message}" for reason in explain(self.world.snapshot(), job).reasons]

    def _clock(self, moment: datetime) -> str:
        days = (moment - self._midnight).days
        return (f"+{days} " if days else "") + f"{moment:%H:%M:%S}".removesuffix(":00")


def daily(clock: str, more: str = "") -> str:
    """The `schedule` key of a job that is due each day at "HH:MM"."""
    hour, minute = clock.split(":")
    return f"schedule: {{cron: '{int(minute)} {int(hour)} * * *', {more}}}"


def hourly(more: str = "") -> str:
    return f"schedule: {{cron: '0 * * * *', {more}}}"
