"""Events that are raised, and the jobs that wait for them."""

from nightrun.model.status import Cause
from nightrun_dependencies.rules import circles
from nightrun_dependencies.rules.state import Night


def raise_event(state: Night, event: str) -> list[str]:
    """Returns the jobs that stored the raise. One on ice discards it."""
    listeners = [name for name in state.in_order(state.listeners.get(event, set())) if not state.jobs[name].iced]
    for name in listeners:
        state.jobs.put(state.jobs[name]).raises += 1
        circles.blame(state, state.jobs[name], state.agenda.caller)
        state.agenda.jobs.setdefault(name, Cause.EVENT)
    return listeners
