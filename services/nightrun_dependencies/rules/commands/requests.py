"""Takes commands in order, and answers each once the locks service and the calendar have committed their part."""

from collections.abc import Callable
from functools import partial

from nightrun import topics
from nightrun.errors import Expired, Refused
from nightrun.messages.base import Undecidable
from nightrun.messages.commands import ImportState, WaitingRuns
from nightrun.messages.locks import Withdraw
from nightrun.messages.replies import Reply
from nightrun.messages.services import Answer, DueDates, Effects, Perform, Probe, Propose, Request, Sync, Synced
from nightrun.model.status import Cause
from nightrun_dependencies.rules.backfills import commands as backfills
from nightrun_dependencies.rules.commands import dispatch, permissions, previews
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.cutover import start_times
from nightrun_dependencies.rules.definitions import revisions
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.runs import tries
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import OpenRequest, Stage


def enqueue(state: Night, perform: Perform) -> None:
    state.requests.put(OpenRequest(perform.id, state.count("request"), perform))
    state.undecided.append(perform.id)
    _take_in_order(state)


def revise(state: Night, proposal: Propose) -> None:
    request = OpenRequest(proposal.id, state.count("request"))
    prepared, state.prepared = state.prepared, None

    def accept() -> Done:
        done = revisions.accept(state, proposal, prepared)
        request.starts = settle(state)
        request.moves_later = revisions.later_moves(state, proposal.content)
        return done

    _decide(state, request, proposal, accept)


def note_starts(state: Night, names: list[str]) -> None:
    """Of the change of definitions that is being decided. Some follow only from what the calendar says of it."""
    for request in state.requests.values() if names else ():
        if request.starts is not None:
            request.starts += names
            state.requests.put(request)


def probe(state: Night, message: Probe) -> None:
    request = OpenRequest(message.id, state.count("request"))
    request.reply = Reply(id=message.id, accepted=True, message="dependencies, locks and calendar answered")
    _sync(state, request, [topics.CALENDAR, topics.LOCKS])


def synced(state: Night, message: Synced) -> None:
    if (request := state.requests.get(message.id)) is None:
        return
    state.requests.put(request).awaits.remove(message.service)
    request.synced = True
    if request.reply and not request.awaits:
        _answer(state, _with_wait(state, request.reply))
    _take_in_order(state)


def _with_wait(state: Night, reply: Reply) -> Reply:
    """So that a mistyped queue or window does not pass unnoticed."""
    if (run := state.runs.get(reply.run or 0)) and run.stage is Stage.IN_LINE and not state.pause:
        return reply.model_copy(update={"message": f"{reply.message}; it waits: see `nightrun why {run.job}`"})
    return reply


def operated(state: Night, reply: Reply) -> None:
    if request := state.requests.get(reply.id):
        state.requests.put(request).reply = reply


def give_up(state: Night, failure: Undecidable) -> None:
    if isinstance(failure.message, Request | Synced):
        request = failure.message.id
        if request in state.undecided:
            state.undecided.remove(request)
        message = f"a fault in Nightrun stopped it: {failure.error}"
        _answer(state, Reply(id=request, accepted=False, message=message, code="fault"))
        _put_back_withdrawn(state)
        _take_in_order(state)


def _take_in_order(state: Night) -> None:
    while state.undecided and not (request := state.requests[state.undecided[0]]).awaits:
        perform = request.perform
        assert perform, "a request stays undecided only while it has its command"
        if isinstance(perform.action, ImportState) and perform.served is None:
            request.perform = perform.model_copy(update={"served": {}})
            start_times.ask(state, request.id, perform.action)
            _sync(state, request, [topics.CALENDAR])
            return
        if perform.due_dates is None and backfills.ask(state, perform):
            request.perform = perform.model_copy(update={"due_dates": DueDates()})
            _sync(state, request, [topics.CALENDAR])
            return
        in_line = dispatch.runs_in_line(state, perform) if _may_act(state, perform) else []
        only_listens = perform.action.waiting_runs() is WaitingRuns.CHECK
        if in_line and not (only_listens and request.synced):
            for run in () if only_listens else in_line:
                state.send(topics.LOCKS, Withdraw(run=run.id))
            _sync(state, request, [topics.LOCKS])
        else:
            state.undecided.popleft()
            _decide(state, request, perform, partial(previews.perform_as_previewed, state, perform))


def _may_act(state: Night, perform: Perform) -> bool:
    """A command that will be refused whatever the line holds must take no run out of it."""
    try:
        if perform.as_run:
            permissions.run_behind(state, perform.as_run, perform.action)
    except Refused:
        return False
    return not _has_expired(state, perform)


def _decide(state: Night, request: OpenRequest, asked: Request, rule: Callable[[], Done]) -> None:
    sent_before = len(state.outgoing)
    try:
        if asked.expires and _has_expired(state, asked):
            raise Expired(f"it expired at {clock(state, asked.expires)}, and nothing was done")
        done = rule()
        reply = Reply(
            id=asked.id, accepted=True, message=done.message, run=done.run, order=done.order, backfill=done.backfill
        )
    except Refused as refusal:
        reply = Reply.refusing(asked.id, refusal)
    if not state.undecided or not state.requests[state.undecided[0]].awaits:
        _put_back_withdrawn(state)
    settle(state)
    request.perform, request.reply = None, reply
    if involved := sorted({peer for peer, _ in state.outgoing[sent_before:]}):
        _sync(state, request, involved)
    else:
        _answer(state, reply)


def _has_expired(state: Night, request: Request) -> bool:
    return request.expires is not None and request.expires < state.now


def _put_back_withdrawn(state: Night) -> None:
    """Runs that were withdrawn for a command that then left them alone return to their places."""
    withdrawn, state.runs.withdrawn = state.runs.withdrawn, set()
    for run in [state.runs[number] for number in sorted(withdrawn)]:
        if run.stage is Stage.PARKED and not state.jobs[run.job].held:
            tries.join_line(state, run, Cause.WAITS)


def _sync(state: Night, request: OpenRequest, services: list[str]) -> None:
    state.requests.put(request).awaits = services
    for service in services:
        state.send(service, Sync(id=request.id))


def _answer(state: Night, reply: Reply) -> None:
    effects = None
    if (request := state.requests.get(reply.id)) and request.starts is not None:
        starts, later = tuple(dict.fromkeys(request.starts)), tuple(request.moves_later)
        effects = Effects(starts=starts[: Effects.most], moves_later=later[: Effects.most])
    state.requests.delete(reply.id)
    state.send(topics.GATEWAY, Answer(reply=reply, effects=effects))
