"""Refuses a command that would no longer do what its preview said.

The command is tried on a draft of the state, so only a change that alters its outcome can refuse it.
"""

from collections.abc import Iterator
from hashlib import sha256

from nightrun.errors import Refused
from nightrun.messages.commands import Action, Complete, Each, OnGlobal, OnJob, OnOrder, Preview, Rerun, Submits
from nightrun.messages.services import Perform
from nightrun.model.chain import order_name
from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.commands import dispatch
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.orders.ahead import orders_bound_for
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.drafts import draft_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Stage

_NAMED = 5
_QUOTED = 100


def perform_as_previewed(state: Night, request: Perform) -> Done:
    expected = request.action.expect
    if (expected or state.previews is not None) and (found := preview(state, request)):
        if state.previews is not None:
            state.previews.append(found)
        if expected and expected.digest != found.digest:
            # A job may be granted `set` without being allowed to read globals.
            what = "" if request.as_run and isinstance(request.action, OnGlobal) else f" {_change(expected, found)}"
            raise Refused(f"things have changed since the preview, so nothing was done.{what}")
    return dispatch.perform(state, request)


def preview(state: Night, request: Perform) -> Preview | None:
    """None if the command's own rule refuses it."""
    draft = draft_of(state)
    try:
        done = dispatch.perform(draft, request)
    except Refused:
        return None
    settle(draft)
    # What waits for a killed job starts only when the agent reports the end, but it is the kill that starts it.
    for run in list(draft.runs.written.values()):
        if run.stopping and run.stage is Stage.GRANTED and not state.runs[run.id].stopping:
            tries.end_last_try(draft, run, Ending(Status.TERMINATED, Cause.KILL))
            settle(draft)
    facts = [
        *_subjects(state, request.action),
        *(f"it leaves {job} alone" for job in done.left_alone),
        *sorted(_effects(state, draft)),
    ]
    return Preview(facts=tuple(facts[: Preview.most]), digest=_digest("\n".join(facts)))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def _subjects(state: Night, action: Action) -> Iterator[str]:
    """A start that looks the same is another matter if somebody else has run the job meanwhile."""
    if isinstance(action, OnOrder):
        order = state.orders[state.orders.by_name[order_name(action.chain, action.order)]]
        yield f"order {order.id} (number {order.number}) is at step {order.step}" + (
            ", and is being canceled" if order.canceled else ""
        )
    if isinstance(action, OnGlobal):
        found = state.globals.get(action.name)
        yield f"the global {action.name} is {_quoted(found.value) if found else 'not set'}"
    if isinstance(action, Submits) and orders_bound_for(state, action.job):
        yield f"an order would still run {action.job}"
    names: list[str | None] = list(action.jobs) if isinstance(action, Each) else []
    if isinstance(action, OnJob | Complete):
        names = [(action.first if isinstance(action, Rerun) else None) or action.job]
    for job in (state.jobs[name] for name in names if name and name in state.jobs):
        if numbers := state.runs.by_job.get(job.name):
            yield f"{job.name} is in run {', '.join(map(str, list(numbers)[:_NAMED]))}"
        else:
            yield f"{job.name} is {job.status}" + (f" after run {job.run}" if job.run else "")
        if isinstance(action, OnJob | Each) and action.drops_bookings:
            yield from (f"run {each.id} of {job.name} is booked" for each in state.bookings.of_job(job.name))


def _quoted(value: str) -> str:
    return repr(value[:_QUOTED]) + (f"… (digest {_digest(value)})" if value[_QUOTED:] else "")


def _effects(state: Night, draft: Night) -> Iterator[str]:
    """A new run is not named by its number, which any other job may take first."""
    for run in draft.runs.written.values():
        before = state.runs.get(run.id)
        if run.whole:
            continue  # Items come and go, and their job speaks for them.
        if before is None:
            yield f"it starts {run.job} for {run.date}"
        elif run.stage is Stage.OVER:
            yield f"it ends run {run.id} of {run.job}"
        elif before.stage is Stage.PARKED and run.stage is not Stage.PARKED:
            yield f"it lets run {run.id} of {run.job} start"
    for job in draft.jobs.written.values():
        if (was := state.jobs[job.name]).awaits_turn and job.has_lost_turn(was.run):
            yield f"{job.name} loses its turn"
    for booking in draft.bookings.written.values():
        if booking.id not in state.bookings:
            yield f"it books a start of {booking.job}"


def _change(expected: Preview, found: Preview) -> str:
    def only_in(one: Preview, other: Preview) -> str:
        facts = [fact for fact in one.facts if fact not in other.facts]
        return "; ".join(facts[:_NAMED]) + (" and more" if facts[_NAMED:] else "")

    sides = {"Now": only_in(found, expected), "No longer true": only_in(expected, found)}
    return " ".join(f"{title}: {facts}." for title, facts in sides.items() if facts) or "It starts or ends other runs."
