"""What one message has left to look at. It is empty between messages."""

from collections import Counter, OrderedDict, deque
from dataclasses import dataclass, field
from typing import Protocol

from nightrun.model.status import Cause
from nightrun_dependencies.rules.state.rows import (
    Ending,
    Run,
)


@dataclass(slots=True)
class OrderAgenda:
    ended_steps: deque[tuple[int, Ending | None]] = field(default_factory=deque)
    woken: OrderedDict[int, None] = field(default_factory=OrderedDict)
    """Orders whose wait may be over."""
    exits: deque[tuple[Run, Ending, int | None, bool]] = field(default_factory=deque)
    """Processes whose end may send orders, each with the order that it served, and whether it is backdated."""
    steering: deque[int] = field(default_factory=deque)
    """Orders at a step that runs no job."""
    forks: OrderedDict[int, None] = field(default_factory=OrderedDict)
    standing: OrderedDict[str, None] = field(default_factory=OrderedDict)
    chains: OrderedDict[str, None] = field(default_factory=OrderedDict)
    awaited_jobs: OrderedDict[str, None] = field(default_factory=OrderedDict)
    passes: Counter[int] = field(default_factory=Counter)
    """How many steps each order has taken without a process."""


@dataclass(slots=True)
class BoxAgenda:
    running: OrderedDict[str, None] = field(default_factory=OrderedDict)
    idle: OrderedDict[str, None] = field(default_factory=OrderedDict)
    turns: OrderedDict[str, None] = field(default_factory=OrderedDict)
    """Members that are owed a turn, or wait to change their box."""


@dataclass(slots=True)
class Agenda:
    jobs: OrderedDict[str, Cause] = field(default_factory=OrderedDict)
    """Those that may be ready to start."""
    boxes: BoxAgenda = field(default_factory=BoxAgenda)
    orders: OrderAgenda = field(default_factory=OrderAgenda)
    earlier_dates: OrderedDict[str, None] = field(default_factory=OrderedDict)
    """Jobs whose run for an earlier date has ended."""
    stops: OrderedDict[str, None] = field(default_factory=OrderedDict)
    """Jobs that have failed, and have `stop_on_error`."""
    parents: OrderedDict[int, None] = field(default_factory=OrderedDict)
    """Runs of which a child has ended."""
    backfilled: deque[Run] = field(default_factory=deque)
    """Runs that have ended, of jobs that have a backfill."""
    lists: OrderedDict[int, None] = field(default_factory=OrderedDict)
    """Runs whose items have changed."""

    triggered: dict[str, str | None] = field(default_factory=dict)
    """Jobs for which a test has come true anew, each with the job that did it."""
    caller: str | None = None
    """The job whose token gave the command."""
    started: set[str] = field(default_factory=set)
    submitted: list[str] = field(default_factory=list)
    came_due: set[str] = field(default_factory=set)


class Referee(Protocol):
    """A replay, which asks the rules about the jobs and boxes on the agenda, and itself decides what happens."""

    def consider(self, name: str, cause: Cause) -> None: ...

    def review(self, box: str) -> None: ...
