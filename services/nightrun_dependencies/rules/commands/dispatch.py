"""Finds the jobs that a command names, and the rule that it asks for."""

from typing import assert_never

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.commands import (
    CancelBackfill,
    CancelDeferred,
    CancelOrder,
    Complete,
    ConfirmOrder,
    Defer,
    DeleteNotice,
    Each,
    EndRun,
    ForceStart,
    ImportState,
    InstanceStatus,
    LocksAction,
    MarkJobs,
    OffHold,
    OnJob,
    OnLatestRun,
    OnOrder,
    Override,
    Pause,
    PostNotice,
    RaiseEvent,
    Remark,
    Rerun,
    Resume,
    ResumeBackfill,
    ResumeOrder,
    SendOrder,
    SendSignal,
    SetGlobal,
    SetPriority,
    SetStatus,
    StartBackfill,
    StartJob,
    SuspendOrder,
    UnsetGlobal,
    WaitingRuns,
)
from nightrun.messages.locks import Operate
from nightrun.messages.services import Perform
from nightrun.model.patterns import is_pattern, matching, no_such_job
from nightrun_dependencies.rules.backfills import commands as backfills
from nightrun_dependencies.rules.commands import (
    actions,
    deferring,
    failed_items,
    marks,
    notice_commands,
    order_commands,
    pausing,
    permissions,
    reruns,
    start,
)
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.cutover import importing, instances
from nightrun_dependencies.rules.jobs.overrides import set_override
from nightrun_dependencies.rules.state.drafts import draft_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Mark, Run, Stage

_NAMED_IN_A_REPLY = 20
_MARK_CLEARED_BY = {"off-hold": "held", "off-ice": "iced", "off-noexec": "noexec"}


def runs_in_line(state: Night, request: Perform) -> list[Run]:
    """The submitted runs that a command acts on. Only the locks service knows whether they still wait."""
    action = request.action
    if action.waiting_runs() is WaitingRuns.IGNORE:
        return []
    if isinstance(action, Each):
        return list({run.id: run for one in _one_by_one(request, action) for run in runs_in_line(state, one)}.values())
    if isinstance(action, Resume):
        if state.restore and (action.confirm is None or action.confirm != state.restore.code):
            return []
        return [run for run in pausing.runs_to_skip(state, action.skip) if run.stage is Stage.IN_LINE]
    if isinstance(action, ImportState):
        served = importing.runs_served(state, {each.job: each for each in action.jobs})
        return [run for run in served if run.stage is Stage.IN_LINE]
    if isinstance(action, Complete):
        named = filter(None, [state.runs.get(action.run or request.as_run or 0)])
        runs = state.at_work(state.runs.of_job(action.job)) if action.job else named
        return [run for run in runs if run.stage is Stage.IN_LINE]
    if isinstance(action, OnOrder):
        return [run for run in order_commands.runs_of_order(state, action) if run.stage is Stage.IN_LINE]
    assert isinstance(action, OnJob), f"runs_in_line must say which waiting runs {action.command} acts on"
    names = matching(action.job, state.jobs) if isinstance(action, MarkJobs) else [action.job]
    names = [name for name in names if name in state.jobs]
    if action.waiting_runs() is WaitingRuns.WITHDRAW_WITH_MEMBERS:
        names += [member for name in names for member in state.boxes.contents(name)]
    in_line = [run for name in dict.fromkeys(names) for run in state.runs.of_job(name) if run.stage is Stage.IN_LINE]
    # A run that is being dropped with its box cannot be promoted: a forced start waits until it is gone.
    return [run for run in in_line if run.leaving or not isinstance(action, ForceStart)]


def perform(state: Night, request: Perform) -> Done:
    action, mark = request.action, Mark(request.by, state.now, request.action.comment)
    caller = permissions.run_behind(state, request.as_run, action) if request.as_run else None
    state.agenda.caller = caller.job if caller else None
    if isinstance(action, LocksAction):
        state.send(topics.LOCKS, Operate(id=request.id, by=request.by, action=action))
        return Done("passed to the locks service, whose reply replaces this one")
    if isinstance(action, OnLatestRun) and action.run:
        _refuse_unless_latest(state, action, request)
    match action:
        case Each():
            return _for_each(state, request, action)
        case SendOrder():
            return order_commands.send_order(state, action, caller)
        case SuspendOrder():
            return order_commands.suspend_order(state, action, mark)
        case ResumeOrder():
            return order_commands.resume_order(state, action)
        case CancelOrder():
            return order_commands.cancel_order(state, action, mark)
        case ConfirmOrder():
            return order_commands.confirm_order(state, action, mark)
        case PostNotice():
            return notice_commands.post_notice(state, action, mark)
        case DeleteNotice():
            return notice_commands.delete_notice(state, action)
        case Defer():
            return deferring.defer(state, action, mark, request.sender)
        case CancelDeferred():
            return deferring.cancel(state, action.number)
        case Remark():
            return actions.remark(state, action, mark)
        case SetPriority():
            return actions.set_priority(state, _job(state, action), action)
        case SendSignal():
            return actions.send_signal(state, _job(state, action), action, request.id)
        case Pause():
            return pausing.pause(state, mark)
        case Resume():
            return pausing.resume(state, action.skip, action.confirm)
        case Complete():
            return actions.complete(state, action, mark, caller)
        case RaiseEvent():
            return actions.raise_event(state, action, request.own_listeners)
        case SetGlobal():
            return actions.set_global(state, action.name, action.value, mark)
        case UnsetGlobal():
            return actions.unset_global(state, action.name)
        case ImportState(dry_run=True) | InstanceStatus(dry_run=True):
            in_earnest = request.model_copy(update={"action": action.model_copy(update={"dry_run": False})})
            return Done(f"Dry run, so nothing was changed: {perform(draft_of(state), in_earnest).message}")
        case ImportState():
            return importing.import_state(state, action, mark, request.served or {})
        case InstanceStatus():
            return instances.take_statuses(state, action)
        case StartJob():
            return start.start(state, _job(state, action), action, caller, mark)
        case StartBackfill():
            return backfills.begin(state, _job(state, action), action, request.due_dates, mark)
        case ResumeBackfill():
            return backfills.resume(state, _job(state, action), skip=action.skip_date)
        case CancelBackfill():
            return backfills.cancel(state, _job(state, action), mark)
        case ForceStart():
            return start.force_start(state, _job(state, action), action)
        case Override():
            keys = {str(key): value for key, value in action.keys.items()}
            return Done(set_override(state, _job(state, action), keys))
        case Rerun(failed_items=True):
            return failed_items.rerun(state, _job(state, action), action, request.past_run)
        case Rerun():
            return reruns.rerun(state, _job(state, action), action, request.past_run)
        case EndRun():
            end = {"kill": actions.kill, "cancel": actions.cancel, "abandon": actions.abandon}[action.command]
            return end(state, _job(state, action), action.run, mark)
        case SetStatus():
            return actions.set_status(state, _job(state, action), action.status, mark)
        case MarkJobs() | OffHold() if is_pattern(action.job):
            return _mark_all(state, action, mark)
        case MarkJobs() | OffHold():
            _mark(state, _job(state, action), action, mark)
            return Done(f"{action.job} is {_in_words(action)}")
        case _:
            assert_never(action)  # If mypy stops here, the verb that it names needs a case above.


def _job(state: Night, action: OnJob) -> JobState:
    if action.job not in state.jobs:
        raise no_such_job(action.job, state.jobs)
    return state.jobs[action.job]


def _refuse_unless_latest(state: Night, action: OnLatestRun, request: Perform) -> None:
    if is_pattern(action.job):
        raise Refused("--run goes with one job, and not with a pattern")
    job = _job(state, action)
    if isinstance(action, Rerun) and failed_items.earlier_run(state, job, action, request.past_run):
        return
    is_earlier = isinstance(action, Rerun) and action.date not in (None, job.date)
    latest = request.past_run.results[job.name].run if request.past_run and is_earlier else job.run
    if action.run != latest:
        found = f"its latest run is {latest}" if latest else "it has not run"
        raise Refused(f"{job.name} is {job.status}, and {found}: nothing was done about run {action.run}")


def _one_by_one(request: Perform, action: Each) -> list[Perform]:
    return [request.model_copy(update={"action": action.for_job(job)}) for job in action.jobs]


def _for_each(state: Night, request: Perform, action: Each) -> Done:
    """Nothing follows from one job's change until all have had theirs, so icing two in a row starts neither."""
    done, refusals = [], {}
    for job, one in zip(action.jobs, _one_by_one(request, action), strict=True):
        try:
            done.append(perform(state, one).message)
        except Refused as refusal:
            refusals[job] = f"Refused for {job}: {refusal}"
    summary = f"{action.verb}: {len(done)} of {len(action.jobs)} accepted"
    account = "\n".join([summary, *refusals.values(), *done])
    if not done:
        raise Refused(account)
    return Done(account, left_alone=tuple(refusals))


def _mark(state: Night, job: JobState, action: MarkJobs | OffHold, mark: Mark) -> None:
    match action:
        case OffHold():
            marks.off_hold(state, job, start=not action.no_start)
        case MarkJobs(command="hold"):
            marks.hold(state, job, mark)
        case MarkJobs(command="ice"):
            marks.ice(state, job, mark)
        case MarkJobs(command="off-ice"):
            marks.off_ice(state, job)
        case MarkJobs(command="noexec"):
            marks.noexec(state, job, mark)
        case MarkJobs(command="off-noexec"):
            marks.off_noexec(state, job)


def _mark_all(state: Night, action: MarkJobs | OffHold, mark: Mark) -> Done:
    """Marks every job that can be marked, and names those that cannot."""
    jobs = [state.jobs[name] for name in state.in_order(matching(action.job, state.jobs))]
    if cleared := _MARK_CLEARED_BY.get(action.command):
        jobs = [job for job in jobs if getattr(job, cleared)]
    if not jobs:
        raise Refused(
            f"no job {'that is ' + action.command.replace('off-', 'on ') + ' ' if cleared else ''}matches {action.job}"
        )
    done, refusals = [], []
    for job in jobs:
        try:
            if not cleared or getattr(job, cleared):  # Its box may have cleared it by now.
                _mark(state, job, action, mark)
            done.append(job.name)
        except Refused as refusal:
            refusals.append(str(refusal))
    if not done:
        raise Refused(_some(refusals, "; "))
    left = f". Left alone: {_some(refusals, '; ')}" if refusals else ""
    return Done(f"{_in_words(action)}: {_some(done, ', ')}{left}")


def _in_words(action: MarkJobs | OffHold) -> str:
    return action.command.replace("-", " ") if action.command in _MARK_CLEARED_BY else f"on {action.command}"


def _some(items: list[str], separator: str) -> str:
    more = len(items) - _NAMED_IN_A_REPLY
    return separator.join(items[:_NAMED_IN_A_REPLY]) + (f" and {more} more" if more > 0 else "")
