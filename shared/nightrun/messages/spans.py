"""What locks and the calendar say to each other."""

from pydantic import AwareDatetime

from nightrun.messages.base import Message
from nightrun.model.estate import Revision
from nightrun.model.times.window import WindowReference

WINDOWS_REVISION = "windows revision"
"""Both services keep a counter of this name: the last revision in which `names_changed` found any."""


def names_changed(revision: Revision, kinds: tuple[str, ...] = ("windows", "calendars")) -> set[str]:
    return {name for kind in kinds for name in (*revision.put.of_kind(kind), *revision.removed.get(kind, ()))}


class WantSpans(Message):
    key: str
    number: int
    """The locks service heeds only the answer to its latest question."""
    window: WindowReference
    zone: str | None = None
    revision: int
    """The calendar hears of revisions by another link, so it may have to wait for this one."""


class Spans(Message):
    key: str
    number: int
    spans: tuple[tuple[AwareDatetime, AwareDatetime], ...]
    """The last that has closed, and all that open before `until`, each with its true closing."""
    until: AwareDatetime
    names: tuple[str, ...]
    """Of the windows and calendars that they follow from, defined or not."""
    uses_calendars: bool
    """Calendars name each other, so a change to any may matter."""
