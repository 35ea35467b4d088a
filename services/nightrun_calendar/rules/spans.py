"""Tells the locks service when windows are open."""

from datetime import datetime, timedelta

from nightrun import topics
from nightrun.core import Counter
from nightrun.messages.services import Revised
from nightrun.messages.spans import WINDOWS_REVISION, Spans, WantSpans, names_changed
from nightrun.windows.algebra import Unusable, Windows
from nightrun.windows.spans import Span
from nightrun_calendar.rules.state import Calendar, NamedWindow

HORIZON = timedelta(days=14)
_MARGINS = (timedelta(days=2), timedelta(days=40), timedelta(days=400))
"""How far to look back for the last closing, and past the horizon for the closing of what is open there."""
_MAX_SPANS = 2000


def windows_of(state: Calendar) -> Windows:
    return Windows(lambda name: row.window if (row := state.windows.get(name)) else None, state.calendars, state.zone)


def revise(state: Calendar, message: Revised) -> None:
    """After the revision's calendars are in place."""
    if not names_changed(message.content):
        return
    for name in message.content.removed.get("windows", ()):
        state.windows.delete(name)
    for name, window in message.content.put.windows.items():
        state.windows.put(NamedWindow(name, window))
    state.counters.put(Counter(WINDOWS_REVISION, message.revision))
    for question in list(state.questions.values()):
        answer(state, question)


def answer(state: Calendar, question: WantSpans) -> None:
    if question.revision > state.counted(WINDOWS_REVISION):
        state.questions.put(question)
        return
    state.questions.delete(question.key)
    windows, until = windows_of(state), state.now + HORIZON
    try:
        closed, coming = _around(windows, question, state.now, until)
    except Unusable:
        closed, coming = [], []
    spans = Spans(
        key=question.key,
        number=question.number,
        spans=(*closed[-1:], *coming[:_MAX_SPANS]),
        until=coming[_MAX_SPANS][0] if len(coming) > _MAX_SPANS else until,
        names=tuple(sorted(windows.names_read)),
        uses_calendars=windows.has_read_a_calendar,
    )
    state.send(topics.LOCKS, spans)


def _around(windows: Windows, question: WantSpans, now: datetime, until: datetime) -> tuple[list[Span], list[Span]]:
    for margin in _MARGINS:
        spans = windows.spans(question.window, question.zone, (now - margin, until + margin))
        closed = [span for span in spans if span[1] <= now]
        coming = [span for span in spans if span[1] > now and span[0] < until]
        if closed and not (coming and coming[-1][1] == until + margin):
            break
    return closed, coming
