"""Windows open and close, and runs miss them."""

from bisect import bisect_right
from datetime import UTC, datetime
from operator import itemgetter
from zoneinfo import ZoneInfo

from nightrun import topics
from nightrun.messages.locks import Overdue
from nightrun.model.values import format_duration
from nightrun.windows.common import Use
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import line
from nightrun_locks.rules.rows import Claim, EdgeHasCome, Opening

_EVER = datetime.min.replace(tzinfo=UTC)


def timer_of(opening: str) -> str:
    return f"edge {opening}"


def update(state: Ledger, opening: Opening) -> None:
    """Brings it up to now. The caller serves the line."""
    before = opening.is_known, opening.closes is None
    opening.is_known, opening.closes, edge = _standing(state, state.openings.put(opening))
    opening.missed = {run: closing for run, closing in opening.missed.items() if closing > state.now}
    if edge:
        state.set_timer(timer_of(opening.name), edge, EdgeHasCome(opening=opening.name))
    else:
        state.timers.delete(timer_of(opening.name))
    groups = set()
    for claim in [state.claims[run] for run in sorted(state.runs_behind.get(opening.name, ()))]:
        if leaves_overdue(state, claim):
            line.leave(state, claim)
            state.claims.delete(claim.run)
        else:
            groups.add(line.likeness(state, claim))
    if before != (opening.is_known, opening.closes is None):
        groups.update(*(state.queueing.get(queue, ()) for queue in state.queues_behind.get(opening.name, ())))
        for group in groups:
            line.assess_again(state, state.alike[group][0])


def leaves_overdue(state: Ledger, claim: Claim) -> bool:
    """Reports the last opening of its own window that the run has missed, unless that has been done."""
    if claim.window is None or not (opening := state.openings[claim.window]).is_known:
        return False
    assert claim.needs.window and claim.since
    timeline, min_open = state.timelines[opening.key], opening.min_open
    missed = bisect_right(timeline.spans, state.now, key=lambda span: max(span[0], span[1] - min_open))
    if not missed or (closing := timeline.spans[missed - 1][1]) <= max(claim.since, timeline.changed_at or _EVER):
        return False
    state.claims.put(claim).since = closing
    if opening.missed.get(claim.run) == closing:
        return False
    if closing > state.now:
        state.openings.put(opening).missed[claim.run] = closing
    how = "closed" if closing <= state.now else f"no longer leaves its min_open of {format_duration(min_open)}, closing"
    reason = f"{Use(claim.needs.window)} {how} at {closing.astimezone(ZoneInfo(state.zone)):%Y-%m-%d %H:%M:%S %Z}"
    state.send(topics.DEPENDENCIES, Overdue(try_id=claim.try_id, reason=reason))
    return not claim.needs.stays_when_overdue


def _standing(state: Ledger, opening: Opening) -> tuple[bool, datetime | None, datetime | None]:
    """Whether it is known, when it closes if it is open, and when to look again."""
    timeline, now = state.timelines[opening.key], state.now
    if timeline.until is None or timeline.until <= now:
        return False, None, None
    at = bisect_right(timeline.spans, now, key=itemgetter(1))
    if at < len(timeline.spans) and timeline.spans[at][0] <= now:
        if now < (closes := timeline.spans[at][1] - opening.min_open):
            return True, closes, min(closes, timeline.until)
        at += 1
    return True, None, timeline.spans[at][0] if at < len(timeline.spans) else timeline.until
