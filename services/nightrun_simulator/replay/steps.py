"""What the history says of one job, as steps in time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from nightrun.formats.history.records import EventRow, JobRow
from nightrun.formats.history.statuses import STATUSES
from nightrun.model.status import MARKED, RESULTS, STATUS_OF_MARK, Status

ALWAYS = datetime(1900, 1, 1, tzinfo=UTC)
FOR_EVER = datetime(9000, 1, 1, tzinfo=UTC)

_VERBS = {
    "STARTJOB": "start",
    "FORCE_STARTJOB": "force-start",
    "KILLJOB": "kill",
    **{f"JOB_{status}": mark for mark, status in STATUS_OF_MARK.items()},
    **{f"JOB_OFF_{mark.upper()}": f"off-{mark}" for mark in STATUS_OF_MARK},
}
_MARK_OF = {status: mark for mark, status in STATUS_OF_MARK.items()}
_SETTABLE = RESULTS | {Status.INACTIVE}


@dataclass(slots=True)
class RecordedTry:
    start: datetime
    place: str
    end: datetime | None = None
    status: Status | None = None
    """None if a later status, such as a hold, hides the result."""
    exit_code: int | None = None
    number: int | None = None
    """CSV does not say."""
    in_detail: bool = False
    is_retried: bool = False
    last_until: datetime = FOR_EVER
    """Up to when it is known to be the job's latest. A summary hides all that follows, until the job's next row."""
    next_start: datetime | None = None
    run: int | None = None
    """The other scheduler's number for the run, if that is given only to this run of this job and to its members."""

    @property
    def hides_tries(self) -> bool:
        """A summary has one start for all tries of a run."""
        return not self.in_detail and (self.number or 1) > 1


class Kind(Enum):
    START = auto()
    END = auto()
    COMMAND = auto()
    """An operator's event. The word is Nightrun's verb for it."""
    STATUS = auto()
    """Set by hand. The word is the status."""
    MARK = auto()
    """A hold, ice or noexec, which began at some time from now on."""
    UNMARK = auto()
    DOUBT = auto()
    """From now on the job's state is unknown. The word says why; without one, the doubt is over."""
    GLOBAL = auto()


class Step(NamedTuple):
    at: datetime
    name: str
    kind: Kind
    word: str = ""
    recorded: RecordedTry | None = None


class Sighting(NamedTuple):
    """What one row says."""

    status: Status
    tries: list[RecordedTry]
    others: list[Step]

    @property
    def times(self) -> list[datetime]:
        return [*(each.end or each.start for each in self.tries), *(step.at for step in self.others)]


@dataclass(slots=True)
class Outline:
    """What must be known of a job before its first step."""

    first_start: datetime | None = None
    idle_until: datetime = ALWAYS
    """Up to when it is known to have had no start before that."""
    never_ran: bool = False


def sighting_of(row: JobRow, *, is_member: bool) -> Sighting:
    tries, others = _from_events(row.job, [event for event in row.events or () if event.processed])
    result = row.status if row.status in RESULTS else None
    if tries:
        tries[-1].exit_code = row.exit_code
        if tries[-1].end is None and row.end and row.end >= tries[-1].start:
            tries[-1].end, tries[-1].status = row.end, result
    elif row.start:
        end = None if row.status is Status.RESTART else row.end
        number = None if row.heading is None else max(row.tries, 1)
        tries = [RecordedTry(row.start, str(row.place), end, result, row.exit_code, number)]
    elif row.end and result and not others:
        others = [Step(row.end, row.job, Kind.STATUS, result)]
    if row.status is Status.RESTART and tries and tries[-1].in_detail:
        tries[-1].is_retried = True
    for each in tries:
        each.run = None if is_member else row.run
    return Sighting(Status.ON_NOEXEC if row.noexec else row.status, tries, others)


def _from_events(job: str, events: Sequence[EventRow]) -> tuple[list[RecordedTry], list[Step]]:
    tries: list[RecordedTry] = []
    others: list[Step] = []
    is_starting = False
    for event in events:
        running = tries[-1] if tries and tries[-1].end is None else None
        if event.status is Status.RUNNING and running and is_starting:
            running.start, running.place, is_starting = event.at, str(event.place), False
        elif event.status in (Status.STARTING, Status.RUNNING) and not running:
            if tries and event.try_number > (tries[-1].number or 0) and not _started_by_hand(others, tries[-1]):
                tries[-1].is_retried = tries[-1].status is Status.FAILURE
            tries.append(RecordedTry(event.at, str(event.place), number=max(event.try_number, 1), in_detail=True))
            is_starting = event.status is Status.STARTING
        elif event.status in RESULTS and running:
            running.end, running.status = max(event.at, running.start), event.status
        elif (step := _other_step(job, event)) and step not in others:
            others.append(step)
    return tries, others


def _started_by_hand(others: Sequence[Step], since: RecordedTry) -> bool:
    return any(step.word in ("start", "force-start") and step.at >= (since.end or since.start) for step in others)


def _other_step(job: str, event: EventRow) -> Step | None:
    status = STATUSES.get(event.notes[0]) if event.name == "CHANGE_STATUS" and event.notes else event.status
    if event.name in _VERBS:
        return Step(event.at, job, Kind.COMMAND, _VERBS[event.name])
    if status in _SETTABLE:
        return Step(event.at, job, Kind.STATUS, status)
    if status in MARKED:
        return Step(event.at, job, Kind.COMMAND, _MARK_OF[status])
    if status is Status.PEND_MACH:
        return Step(event.at, job, Kind.DOUBT, f"{job} waited for a machine, and the history does not say how long")
    return None


@dataclass(slots=True)
class _Merged:
    tries: dict[datetime, RecordedTry] = field(default_factory=dict)
    others: dict[Step, None] = field(default_factory=dict)
    shown: list[tuple[datetime, Status]] = field(default_factory=list)
    """Its status at the time of each report."""


def steps_of(
    job: str, sightings: Iterable[tuple[datetime, Sighting]], has_all_runs: Callable[[int, int], bool]
) -> tuple[Outline, list[Step]]:
    """Each sighting comes with the time of its report, which for CSV is FOR_EVER. They may overlap and repeat.

    `has_all_runs` says whether the history shows every run from one number to another, of whatever job.
    """
    outline, merged = Outline(), _Merged()
    for taken, sighting in sightings:
        merged.others.update(dict.fromkeys(sighting.others))
        merged.shown.append((taken, sighting.status))
        for each in sighting.tries:
            each.last_until = taken
            merged.tries[each.start] = _fuller(merged.tries.get(each.start, each), each)
        if not sighting.tries or taken == FOR_EVER:
            outline.idle_until = max(outline.idle_until, taken)
            outline.never_ran |= sighting.status is Status.INACTIVE and not sighting.times and taken != FOR_EVER
    tries = [merged.tries[start] for start in sorted(merged.tries)]
    outline.first_start = tries[0].start if tries else None
    for earlier, later in pairwise(tries):
        earlier.next_start = later.start
        hides_no_try = earlier.end and not earlier.is_retried and later.number == 1
        if hides_no_try and earlier.run and later.run and has_all_runs(earlier.run, later.run):
            earlier.last_until = max(earlier.last_until, later.start)
    steps = [step for each in tries for step in _steps_of_try(job, each)]
    ends = [each.end or each.start for each in tries]
    steps += [*merged.others, *_unseen_marks(job, merged, ends)]
    return outline, sorted(steps, key=lambda step: step.at)


def _fuller(one: RecordedTry, other: RecordedTry) -> RecordedTry:
    best = max(one, other, key=lambda each: (each.end is not None, each.in_detail, each.status is not None, each.end))
    best.last_until = max(one.last_until, other.last_until)
    return best


def _steps_of_try(job: str, recorded: RecordedTry) -> Iterator[Step]:
    yield Step(recorded.start, job, Kind.START, recorded=recorded)
    if recorded.end:
        yield Step(recorded.end, job, Kind.END)
    elif recorded.next_start or recorded.last_until < FOR_EVER:
        seen = recorded.last_until if recorded.last_until < (recorded.next_start or FOR_EVER) else recorded.start
        reason = f"the history does not have the end of a run of {job}"
        yield Step(seen + timedelta(microseconds=1), job, Kind.DOUBT, reason)


def _unseen_marks(job: str, merged: _Merged, ends: Sequence[datetime]) -> Iterator[Step]:
    """Holds, ice and noexec that a report shows, or that an event ends, without the event that began or ended them."""
    if not (merged.others or any(status in MARKED for _, status in merged.shown)):
        return
    commands = [(step.at, step.word, False) for step in merged.others if step.kind is Kind.COMMAND]
    shown = [(taken, _MARK_OF.get(status, ""), True) for taken, status in merged.shown if taken != FOR_EVER]
    mark, known_at = "", ALWAYS
    for at, word, is_report in sorted([*commands, *shown], key=lambda each: (each[0], each[2])):
        held = word if is_report else word[4:] if word.startswith("off-") else mark
        if held != mark:
            if mark:
                yield Step(known_at, job, Kind.UNMARK, mark)
                yield Step(known_at, job, Kind.DOUBT, f"the history does not say when {job} was taken off {mark}")
            if held:
                since = max([known_at, *(end for end in ends if end <= at)])
                yield Step(since, job, Kind.MARK, held)
                yield Step(since, job, Kind.DOUBT, f"the history does not say when {job} was put on {held}")
            yield Step(at, job, Kind.DOUBT)
        if is_report or word in STATUS_OF_MARK:
            mark = word
        elif word.startswith("off-") or (word == "force-start" and mark != "noexec"):
            mark = ""
        known_at = at
