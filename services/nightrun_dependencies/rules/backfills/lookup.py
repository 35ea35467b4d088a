"""What the other rules ask about backfills, so that tonight's work loses nothing to them."""

from nightrun_dependencies.rules.state.backfills import Backfill
from nightrun_dependencies.rules.state.night import Night


def backfill_of(state: Night, name: str) -> Backfill | None:
    return state.backfills.get(state.jobs[name].backfill or 0)


def borrower_of(state: Night, name: str) -> Backfill | None:
    """The backfill that is running this job now, by itself or in a box."""
    ordinary = state.jobs[name].ordinary
    found = backfill_of(state, ordinary.scope) if ordinary and ordinary.scope in state.jobs else None
    return found if found and found.has_the_job else None


def is_delayed(state: Night, name: str) -> bool:
    """Whether a backfill is running this job or, of a box, one that is inside it."""
    running = (each.job for each in state.backfills.values() if each.has_the_job)
    return any(name == job or name in state.boxes.around(job) for job in running)
