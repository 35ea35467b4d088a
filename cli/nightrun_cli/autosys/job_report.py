"""The lines of `autorep -J`, from plain data. Times are ISO stamps, and are printed in this process's zone."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nightrun_cli.autosys import statuses
from nightrun_cli.autosys.layout import clock, heading, row
from nightrun_cli.display.text import printable

_SUMMARY = {"Job Name": 64, "Last Start": 20, "Last End": 20, "ST/Ex": 5, "Run/Ntry": 8, "Pri/Xit": 7}
_NARROW = _SUMMARY | {"Job Name": 28}
_DETAIL = f"""
  Status/[Event]  Time                 Ntry ES  ProcessTime           Machine
  {"-" * 14}  {"-" * 21} --  --  {"-" * 21} {"-" * 16}"""
_EVENT_WIDTH = 16


class Event(NamedTuple):
    """A line of `-d`."""

    name: str
    """A status, or an operator's event in square brackets."""
    time: str
    try_number: int = 0
    machine: str = ""
    notes: Sequence[str] = ()
    state: str = "PD"
    """Processed, or `UP` while its time has yet to come."""


class Summary(NamedTuple):
    job: str
    status: str
    start: str | None = None
    end: str | None = None
    run: int | None = None
    try_number: int | None = None
    last: int | None = None
    """The priority while it is queued, and the exit code once it has ended."""
    depth: int = 0
    noexec: bool = False
    events: Sequence[Event] | None = None
    """Only for `-d`."""
    zone: str | None = None
    """To print its times in another zone."""
    override: Sequence[str] = ()
    """For `-d`: the keys that are overridden for its next run."""


def lines(jobs: Iterable[Summary], *, narrow: bool = False) -> Iterator[str]:
    columns = _NARROW if narrow else _SUMMARY
    yield heading(columns)
    for job in jobs:
        numbers = f"{job.run}/{job.try_number or 1}" if job.run else "0/0"
        times = clock(job.start, job.zone), clock(job.end, job.zone)
        yield row(columns, " " * job.depth + job.job, *times, statuses.code(job.status, job.noexec), numbers, job.last)
        if job.events is not None:
            yield from _detail(job.events, job.zone)
            if job.override:
                yield f"    <the next run has an override of {', '.join(job.override)}>"
            yield ""


def _detail(events: Sequence[Event], zone: str | None) -> Iterator[str]:
    yield _DETAIL
    for event in events:
        name, time = statuses.nearest(event.name), clock(event.time, zone)
        processed = time if event.state == "PD" else ""
        rest = f"{time}{event.try_number:5d}  {event.state}  {processed:<22}{printable(event.machine)}"
        yield f"  {name + ' ':<{_EVENT_WIDTH}}{rest}".rstrip()
        for note in event.notes:
            yield f"    <{printable(note)}>"
