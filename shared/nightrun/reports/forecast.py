"""What a forecast reports."""

from datetime import timedelta

from pydantic import AwareDatetime

from nightrun.messages.commands import Preview
from nightrun.model.status import Status
from nightrun.model.values import Frozen

MAX_FORECAST = timedelta(days=400)


class ForecastRun(Frozen):
    job: str
    type: str
    box: str | None
    agent: str | None
    """None if it may go to any of several."""
    start: AwareDatetime | None
    end: AwareDatetime | None
    status: Status
    """At the end of the forecast."""
    guessed: bool
    """The job has no history and no `expected_duration`, so it is taken to last a minute."""


class Moved(Frozen):
    job: str
    was: AwareDatetime
    becomes: AwareDatetime


class Missed(Frozen):
    job: str
    reason: str
    time: AwareDatetime
    message: str


class GlobalChange(Frozen):
    name: str
    was: str | None
    """None if the global is new."""
    set_by: str | None
    """Who gave it the value that it has."""
    becomes: str | None
    """None if it would be removed."""


class WhatIf(Frozen):
    """How things would go with an action, where that differs from how they go without it."""

    accepted: bool
    message: str
    """The reply that the action would get."""
    until: AwareDatetime
    starts: tuple[str, ...] = ()
    """At once. So do `ends`."""
    ends: tuple[str, ...] = ()
    queued: tuple[str, ...] = ()
    """Jobs that would be submitted at once, and start as soon as their locks, windows and agents let them."""
    dropped: tuple[str, ...] = ()
    """Jobs that would lose their turn in a box, a waiting run or a booked start, at once."""
    global_change: GlobalChange | None = None
    expect: Preview | None = None
    """Give it with the command, which is then refused if it would no longer do this."""
    once_resumed: bool = False
    """The scheduler is paused, and what follows supposes a `resume` right after the action."""
    approximate: bool = False
    """The action reaches too many jobs to play them all quickly. Times are rough, and rivals' are left out."""
    blocked: tuple[str, ...] = ()
    """Jobs that would start less often by `until`."""
    released: tuple[str, ...] = ()
    """Jobs that would start more often, but not at once."""
    moved: tuple[Moved, ...] = ()
    missed: tuple[Missed, ...] = ()
    worsened: tuple[Missed, ...] = ()
    """Deadlines that would be missed anyway, but then by more."""
    saved: tuple[Missed, ...] = ()
