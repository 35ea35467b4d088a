"""Keeps the open spans of the windows in use. They are the calendar's to work out."""

from datetime import timedelta

from nightrun import topics
from nightrun.core import Counter
from nightrun.messages.services import Revised
from nightrun.messages.spans import WINDOWS_REVISION, Spans, WantSpans, names_changed
from nightrun.rel import is_expression
from nightrun.windows.common import Use
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.rows import Opening, SpansRunLow, Timeline, key_of, name_of, of_queues
from nightrun_locks.rules.windows import openings


def want(state: Ledger, use: Use) -> str:
    """Returns the name of its opening."""
    key, name = key_of(use), name_of(use)
    if (timeline := state.timelines.get(key)) is None:
        _ask(state, Timeline(key, use.window, use.zone))
    elif not timeline.used:
        state.timelines.put(timeline).used = True
    if name not in state.openings:
        state.openings_of.setdefault(key, set()).add(name)
        openings.update(state, state.openings.put(Opening(name, key, use.min_open)))
    return name


def receive(state: Ledger, answer: Spans) -> None:
    if (timeline := state.timelines.get(answer.key)) is None or timeline.question != answer.number:
        return
    state.timelines.put(timeline).question = None
    timeline.spans, timeline.until = answer.spans, answer.until
    timeline.names, timeline.uses_calendars = answer.names, answer.uses_calendars
    halfway = state.now + max(answer.until - state.now, timedelta(0)) / 2
    state.set_timer(f"spans {timeline.key}", halfway, SpansRunLow(key=timeline.key))
    _update_openings(state, timeline)


def renew(state: Ledger, timeline: Timeline) -> None:
    names = state.openings_of[timeline.key]
    if timeline.used or any(name in state.runs_behind or name in state.queues_behind for name in names):
        timeline.used = False
        _ask(state, timeline)
        return
    state.timelines.delete(timeline.key)
    for name in state.openings_of.pop(timeline.key):
        state.openings.delete(name)
        state.timers.delete(openings.timer_of(name))


def revise(state: Ledger, message: Revised) -> None:
    """Spans that a revision may have changed count for nothing from here on, which is before it is answered."""
    revision = message.content
    if changed := names_changed(revision):
        state.counters.put(Counter(WINDOWS_REVISION, message.revision))
        has_calendars = bool(names_changed(revision, ("calendars",)))
        for timeline in list(state.timelines.values()):
            is_stale = not changed.isdisjoint(timeline.names) or (has_calendars and timeline.uses_calendars)
            if is_stale:
                timeline.spans, timeline.until, timeline.changed_at = (), None, state.now
                _update_openings(state, timeline)
            if is_stale or timeline.question:
                _ask(state, timeline)
    for _, use in of_queues(revision.put.queues):
        want(state, use)
    # So that a job's first run is not passed by others while it waits for the answer. The service reads no other jobs.
    for window, zone in dict.fromkeys((job.window, job.zone) for job in revision.put.jobs.values() if job.window):
        if isinstance(window, str) and not is_expression(window):
            want(state, Use(window, zone))


def _ask(state: Ledger, timeline: Timeline) -> None:
    state.timelines.put(timeline).question = number = state.count("question")
    state.timers.delete(f"spans {timeline.key}")
    revision = state.counted(WINDOWS_REVISION)
    question = WantSpans(key=timeline.key, number=number, window=timeline.window, zone=timeline.zone, revision=revision)
    state.send(topics.CALENDAR, question)


def _update_openings(state: Ledger, timeline: Timeline) -> None:
    for name in sorted(state.openings_of[timeline.key]):
        openings.update(state, state.openings[name])
