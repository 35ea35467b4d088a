"""What a scenario expects of its night, and where the night differs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Annotated, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nightrun.model.status import Status
from nightrun.model.times.days import in_range
from nightrun.model.times.schedule import DAY, parse_time_of_day
from nightrun.model.values import Frozen
from nightrun.model.warnings import DEADLINE_KINDS
from nightrun.wording import counted
from nightrun_simulator.world import World

Keys = tuple[str | int, ...]
_ON_THE_CLOCK = re.compile(r"(?:\+([0-9]{1,4}) +)?([0-9]{1,2}:[0-9:]+)")
_TIMES_SHOWN = 10


@dataclass(frozen=True)
class Clock:
    start: datetime
    zone: ZoneInfo

    def instant(self, text: str, since: datetime | None = None) -> datetime:
        """A bare time of day is the first at or after `since`, by default the start. `+N` counts days from that."""
        if not (found := _ON_THE_CLOCK.fullmatch(text)):
            moment = datetime.fromisoformat(text)
            in_range(moment.year)
            return moment.replace(tzinfo=moment.tzinfo or self.zone).astimezone(UTC)
        since = self.start if found[1] or since is None else since
        midnight = datetime.combine(since.astimezone(self.zone), time(), self.zone)
        moment = midnight + DAY * int(found[1] or 0) + parse_time_of_day(found[2])
        return (moment + DAY if not found[1] and moment < since else moment).astimezone(UTC)

    def text(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M:%S}"


def _time(text: str) -> str:
    try:
        Clock(datetime(2000, 1, 1, tzinfo=UTC), ZoneInfo("UTC")).instant(text := text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a time: write 20:00, +1 02:30 or 2030-12-31 20:00") from None
    return text


_Time = Annotated[str, AfterValidator(_time)]


class Span(Frozen):
    """Includes both ends. One time alone stands for both."""

    first: _Time | None = Field(default=None, alias="from")
    until: _Time | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_time(cls, value: object) -> object:
        return dict.fromkeys(("from", "until"), _time(value)) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if not (self.first or self.until):
            raise ValueError("needs from, until or both")
        return self

    def fault(self, moment: datetime, clock: Clock) -> str | None:
        first = clock.instant(self.first) if self.first else None
        last = clock.instant(self.until, first) if self.until else None
        if (first or moment) <= moment.replace(microsecond=0) <= (last or moment):
            return None
        if first and last:
            return f"at {clock.text(first)}" if first == last else f"from {clock.text(first)} to {clock.text(last)}"
        return f"at {clock.text(first)} or later" if first else f"by {clock.text(last or moment)}"


def _listed(value: object) -> object:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


_Spans = Annotated[tuple[Span, ...], BeforeValidator(_listed)]


class Expect(Frozen):
    starts: dict[str, _Spans] = Field(default_factory=dict)
    """Every start of each job, in order. An empty list says that it does not run."""
    ends: dict[str, _Spans] = Field(default_factory=dict)
    """Every end of each job, in order."""
    count: dict[str, Annotated[int, Field(ge=0)]] = Field(default_factory=dict)
    """How often each job starts."""
    status: dict[str, Annotated[Status, BeforeValidator(lambda word: str(word).upper())]] = Field(default_factory=dict)
    """Each job's status at the end."""
    deadlines: Literal["met"] | None = None
    """No job misses its must_start or must_complete."""
    refused: tuple[str, ...] = ()
    """The `do` of each step that is refused. By default, none is."""

    def jobs(self) -> Iterator[tuple[str, str]]:
        """Each key, with each job that it names."""
        return ((key, job) for key in ("starts", "ends", "count", "status") for job in getattr(self, key))


class Unmet(NamedTuple):
    keys: Keys
    """Within `expect`."""
    message: str


def unmet(
    expect: Expect, world: World, refused: dict[str, str], clock: Clock, name_of: Callable[[str], str]
) -> Iterator[Unmet]:
    """`refused` has the reason for each refused step. `name_of` gives the name under which a job was loaded."""
    times = _times(world)
    for key, verb in (("starts", "start"), ("ends", "end")):
        for job, spans in getattr(expect, key).items():
            seen = times[key][name := name_of(job)]
            if len(seen) != len(spans):
                yield Unmet((key, job), _miscounted(name, verb, len(spans), seen, clock))
                continue
            for number, (span, moment) in enumerate(zip(spans, seen, strict=True)):
                if wanted := span.fault(moment, clock):
                    yield Unmet((key, job, number), f"{name} should {verb} {wanted}, but {key} at {clock.text(moment)}")
    for job, count in expect.count.items():
        if len(seen := times["starts"][name := name_of(job)]) != count:
            yield Unmet(("count", job), _miscounted(name, "start", count, seen, clock))
    for job, status in expect.status.items():
        row = world.night.jobs.get(name := name_of(job))
        if row is None or row.status is not status:
            yield Unmet(("status", job), f"{name} should be {status}, but is {row.status if row else 'deleted'}")
    for each in world.notifications if expect.deadlines else ():
        if each.reason in DEADLINE_KINDS:
            yield Unmet(("deadlines",), f"{each.job} misses its {each.reason}: {each.message}")
    for line, why in refused.items():
        if line not in expect.refused:
            yield Unmet(("refused",), f"the step `{line}` is refused: {why}")
    for number, line in enumerate(expect.refused):
        if line not in refused:
            yield Unmet(("refused", number), f"no step `{line}` is refused")


def _times(world: World) -> dict[str, defaultdict[str, list[datetime]]]:
    """Of each process, and of each run of a box."""
    spans = [(each.job, each.start, each.end) for each in world.agents.executions]
    spans += [
        (run.job, run.started_at, run.ended_at)
        for run in world.runs.values()
        if run.definition.is_box and run.started_at
    ]
    starts, ends = defaultdict[str, list[datetime]](list), defaultdict[str, list[datetime]](list)
    for job, start, end in spans:
        starts[job].append(start)
        ends[job] += [end] if end else []
    for listed in (*starts.values(), *ends.values()):
        listed.sort()
    return {"starts": starts, "ends": ends}


def _miscounted(job: str, verb: str, wanted: int, seen: list[datetime], clock: Clock) -> str:
    should = f"{verb} {counted(wanted, 'time')}" if wanted else f"not {verb}"
    at = ", ".join(map(clock.text, seen[:_TIMES_SHOWN])) + ", ..." * (len(seen) > _TIMES_SHOWN)
    return f"{job} should {should}, but " + (
        f"{verb}s {counted(len(seen), 'time')}: {at}" if seen else f"never {verb}s"
    )
