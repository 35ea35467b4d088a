"""Plays a scenario: definitions, how their processes behave, and what operators do."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from nightrun.errors import NightrunError
from nightrun.formats.common.source import Source
from nightrun.formats.load import load_or_refuse
from nightrun.formats.maps.commands import mapped_command
from nightrun.formats.maps.names import NameMap
from nightrun.formats.yaml.document import place_in, root_of
from nightrun.messages.commands import Apply, Command, OnNotifications
from nightrun.messages.events import Notification
from nightrun.model.estate import Problem
from nightrun.model.patterns import no_such_job
from nightrun.model.status import Status
from nightrun.model.values import Frozen, Zone
from nightrun_simulator.agents import Agents, Behaviour, Execution
from nightrun_simulator.expectations import Clock, Expect, Keys, unmet
from nightrun_simulator.world import World


def _plausible(moment: datetime) -> datetime:
    if not 1971 <= moment.year <= 2999:
        raise ValueError("must be in the years 1971 to 2999")
    return moment


Moment = Annotated[datetime, AfterValidator(_plausible)]
"""One without an offset is in the scenario's zone."""
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Step(Frozen):
    at: Moment
    do: str


class Scenario(Frozen):
    definitions: Annotated[tuple[str, ...], OneOrMore]
    zone: Zone = "UTC"
    start: Moment = Field(alias="from")
    until: Moment
    behaviour: dict[str, Annotated[tuple[Behaviour, ...], OneOrMore]] = Field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    expect: Expect | None = None

    def instant(self, moment: datetime) -> datetime:
        return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(self.zone)).astimezone(UTC)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        start, until = self.instant(self.start), self.instant(self.until)
        if until < start:
            raise _invalid(("until",), "it is before `from`")
        for number, step in enumerate(self.steps):
            if not start <= self.instant(step.at) <= until:
                raise _invalid(("steps", number, "at"), f"`{step.do}` is not between `from` and `until`")
        return self


def _invalid(keys: tuple[str | int, ...], cause: str) -> ValidationError:
    """A plain ValueError from a check of the whole would not say which line is at fault."""
    return ValidationError.from_exception_data(
        "Scenario", [{"type": "value_error", "loc": keys, "input": None, "ctx": {"error": ValueError(cause)}}]
    )


def _problems_in(path: Path, code: str, faults: list[tuple[Keys, str]]) -> list[Problem]:
    source, root = Source.at(path), root_of(path) if faults else None
    return [
        Problem(file=source.name, line=place_in(source, root, keys).line, severity="error", code=code, message=cause)
        for keys, cause in faults
    ]


def _fault_at(path: Path, keys: Keys, cause: str) -> NightrunError:
    return NightrunError(str(_problems_in(path, "not-found", [(keys, f"{keys[0]}: {cause}")])[0]))


@dataclass
class Refusal:
    at: datetime
    do: str
    why: str


@dataclass
class Result:
    executions: list[Execution]
    status: dict[str, Status]
    notifications: list[Notification]
    refused: list[Refusal]
    unmet: list[Problem]
    """Where the night is not as the scenario expects."""


def play(scenario: Scenario, path: Path, parse: Callable[[str], Command], names: NameMap | None = None) -> Result:
    """`path` is the scenario's file. `parse` turns a command line into a command, or raises NightrunError.

    A map renames what the scenario names too, so that one scenario serves every environment.
    """

    def name_of(job: str) -> str:
        return names.new_name("jobs", job) if names else job

    def command_of(line: str) -> Command:
        return mapped_command(parse(line), names) if names else parse(line)

    for number, name in enumerate(scenario.definitions):
        if not os.path.lexists(path.parent / name):
            raise _fault_at(path, ("definitions", number), f"there is no file or folder {path.parent / name}")
    load = load_or_refuse([path.parent / name for name in scenario.definitions], names=names)
    start, behaviour = (
        scenario.instant(scenario.start),
        {name_of(job): each for job, each in scenario.behaviour.items()},
    )
    world = World(scenario.zone, start, Agents(behaviour))
    world.head_start = timedelta(microseconds=1)  # So that a job that is due at `from` itself runs.
    if not (loaded := world.perform(Apply(load=load))).accepted:
        raise NightrunError(loaded.message)
    world.head_start = timedelta(0)
    known, refused = set(world.night.jobs), []
    for step in sorted(scenario.steps, key=lambda step: scenario.instant(step.at)):
        world.advance_to(scenario.instant(step.at))
        try:
            take_step(world, step.do, command_of)
        except NightrunError as error:
            refused.append(Refusal(world.now, step.do, str(error)))
        if step.do.split()[:1] == ["apply"]:
            known |= world.night.jobs.keys()
    expected = [("expect", *keys) for keys in scenario.expect.jobs()] if scenario.expect else []
    for keys in [*(("behaviour", job) for job in sorted(scenario.behaviour)), *expected]:
        if (name := name_of(keys[-1])) not in known:
            raise _fault_at(path, keys, str(no_such_job(name, known)))
    world.advance_to(scenario.instant(scenario.until))
    status = {name: job.status for name, job in world.night.jobs.items()}
    clock, reasons = Clock(start, ZoneInfo(scenario.zone)), {each.do: each.why for each in refused}
    found = unmet(scenario.expect, world, reasons, clock, name_of) if scenario.expect else ()
    problems = _problems_in(path, "expect", [(("expect", *keys), message) for keys, message in found])
    return Result(world.agents.executions, status, world.notifications, refused, problems)


def take_step(world: World, line: str, parse: Callable[[str], Command]) -> None:
    match line.split():
        case words if "--what-if" in words:
            parse(line)
        case ["down"]:
            world.go_down()
        case ["up"] | ["up", "--detach"]:
            world.come_up()
        case _:
            if isinstance(command := parse(line), OnNotifications):
                raise NightrunError(f"{command.command} is unsupported in a simulation")
            if not (reply := world.perform(command)).accepted:
                raise NightrunError(reply.message)
