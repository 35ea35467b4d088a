"""A job's past runs, and what its operators should read."""

from datetime import date as Day
from typing import Annotated

from pydantic import AwareDatetime

from nightrun.messages.events import TryNumber
from nightrun.model.status import Status
from nightrun.model.values import Frozen


class HistoryLine(Frozen):
    """A try, or a run that has none."""

    run: int
    try_number: Annotated[int | None, TryNumber]
    date: Day | None
    status: Status
    start: AwareDatetime | None
    end: AwareDatetime | None
    exit_code: int | None
    agent: str | None
    message: str | None
    has_log: bool
    """Whether it started a process."""
    has_failed: bool
    whole: int | None = None
    """If the try is of an item of a list: the job's run."""
    item: str | None = None
    item_number: int | None = None


class HistoryPage(Frozen):
    lines: list[HistoryLine]
    """Runs that go on, and then the others, the last to end first."""
    has_more: bool


class Runbook(Frozen):
    runbook: str | None
    runbook_from: str | None
    """The job itself, or the box around it that has the key. So is `notes_from`."""
    notes: str | None
    notes_from: str | None
