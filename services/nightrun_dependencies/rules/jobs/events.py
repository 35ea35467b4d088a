"""Records events, with all that the notifier needs to know: it reads no definitions of jobs."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Literal, TypedDict

from nightrun.messages.agent import DiskLow, OutputMissing
from nightrun.messages.events import Event
from nightrun.messages.locks import AgentMissed
from nightrun.model.chain import chain_and_id, order_name
from nightrun.model.conditions import foreign_name
from nightrun.model.job import Job
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun.model.warnings import DeadlineKind, DeadlineTime, Warn
from nightrun_dependencies.rules.runs.items import run_to_warn_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Order, Run

_AFTER_A_TRY = (Status.RESTART, Status.WAITING)


class _InChain(TypedDict, total=False):
    chain: str
    order: str
    step: str


class FixedDeadlines(TypedDict, total=False):
    """What a due event says of deadlines that are times of day."""

    warn: Warn | None
    business_date: date
    """Runs for earlier dates do not meet them."""
    started_at: datetime | None
    """If the deadline to start by has been met already. `ended_at` is the same for the other."""
    ended_at: datetime | None


def _in_chain(state: Night, order: Order) -> _InChain:
    return {"chain": order.chain, "order": state.orders.lineage(order)[-1].id, "step": order.step}


def _order_of(state: Night, run: Run | None) -> _InChain:
    order = state.orders.get(run.order) if run and run.order else None
    return _in_chain(state, order) if order else {}


def is_backdated(state: Night, run: Run) -> bool:
    """A job may serve orders for several dates at once."""
    order = state.orders.get(run.order or 0)
    return order.backdated if order else state.jobs[run.job].ordinary is not None


def wants_alarm(job: Job, status: Status) -> bool:
    wanted = {
        Status.FAILURE: job.alarm_if_fail,
        Status.TERMINATED: job.alarm_if_terminated,
        Status.SUCCESS: job.alarm_if_success,
    }
    return wanted.get(status, False)


def record_status(
    state: Night, name: str, status: Status, previous: Status, cause: Cause, message: str | None, run: Run | None
) -> None:
    job = run.definition if run else state.job(name)
    # A result that the end of a hold uncovers has had its alarm.
    is_result = run is not None or cause in (Cause.SET_STATUS, Cause.MEMBERS)
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="status",
        job=name,
        status=status,
        previous=previous,
        cause=cause,
        run=run.id if run else None,
        try_number=run.try_number if run else None,
        agent=run.agent if run else None,
        exit_code=run.exit_code if run else None,
        message=message,
        alarm=is_result and wants_alarm(job, status),
        business_date=run.date if run else _date_set_apart(state, name),
        backdated=is_backdated(state, run) if run else state.jobs[name].ordinary is not None,
        started_at=_timed_from(state, run, status) if run else None,
        ended_at=(run.ended_at or (run.try_ended_at if status in _AFTER_A_TRY else None)) if run else None,
        due_at=next(iter(state.jobs[name].due), None) if job.schedule and job.schedule.missed == "all" else None,
        stderr=run.stderr if run else None,
        warn=job.warn,
        mail=job.mail,
        **_order_of(state, run),
    )
    state.events.archive(event)


def _date_set_apart(state: Night, name: str) -> date | None:
    ordinary = state.jobs[name].ordinary
    return state.jobs[ordinary.scope].date if ordinary else None


def _timed_from(state: Night, run: Run, status: Status) -> datetime | None:
    if run.reopened:
        # A part of a box can be too long, but is neither short nor a measure for the mean.
        return state.now if status is Status.RUNNING else None
    return run.started_at if run.definition.is_box else run.try_started_at


def record_skip(
    state: Night,
    name: str,
    status: Status,
    cause: Cause,
    message: str,
    *,
    alarm: bool = False,
    kind: Literal["skipped", "late", "overdue"] = "skipped",
) -> None:
    """A start that did not happen, or not on time. `name` may be a standing order's."""
    run = state.runs.get(next(iter(state.runs.by_job.get(name, ())), 0))
    chain, order = chain_and_id(name)
    in_chain: _InChain = {"chain": chain, "order": order} if order and name not in state.jobs else {}
    event = Event(
        id=state.count("event"),
        time=state.now,
        type=kind,
        job=name,
        status=status,
        cause=cause,
        run=run.id if run else None,
        message=message,
        alarm=alarm,
        mail=state.job(name).mail if name in state.jobs else (),
        **(_order_of(state, run) if kind == "overdue" else in_chain),
    )
    state.events.archive(event)


def record_order(
    state: Night, order: Order, previous: OrderStatus | None, cause: Cause, *, alarm: bool = False
) -> None:
    """A branch's alarm is in the name of the order that was sent, which is the one that operators know."""
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="order",
        job=order_name(order.chain, (state.orders.lineage(order)[-1] if alarm else order).id),
        status=order.status,
        previous=previous,
        cause=cause,
        message=order.suspended.comment if order.suspended else order.wait.text if order.wait else order.message,
        alarm=alarm,
        business_date=order.date,
        backdated=order.backdated,
        started_at=order.submitted_at,
        ended_at=order.ended_at,
        **_in_chain(state, order),
    )
    state.events.archive(event)


def record_missed_agent(state: Night, missed: AgentMissed) -> None:
    run = state.runs.of_try(missed.try_id) if missed.try_id else None
    run = run and run_to_warn_of(state, run, f"agent {missed.agent}")
    if missed.try_id and run is None:
        return
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="agent",
        job=run.job if run else "",
        status=Status.PEND_MACH if run else Status.UNKNOWN,
        cause=Cause.AGENT_SILENT,
        run=run.id if run else None,
        agent=missed.agent,
        message=missed.reason,
        alarm=True,
        mail=run.definition.mail if run else (),
        **_order_of(state, run),
    )
    state.events.archive(event)


def record_missing_output(state: Night, missing: OutputMissing) -> None:
    """What a try left in the background may print after its run has ended. Only the agent then says whose it is."""
    run = state.runs.of_try(missing.try_id)
    run = run if run and run.agent in (None, missing.agent) else None
    if run and (run := run_to_warn_of(state, run, "output")) is None:
        return
    whose = "Output" if run else f"On agent {missing.agent}, output of what {missing.job} left running"
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="output",
        job=run.job if run else "",
        status=run.status if run else Status.INACTIVE,
        cause=Cause.BAD_OUTPUT,
        run=run.id if run else None,
        try_number=run.try_number if run else None,
        agent=missing.agent,
        message=f"{whose} is being left out: {missing.reason}",
        alarm=True,
        mail=run.definition.mail if run else (),
        **_order_of(state, run),
    )
    state.events.archive(event)


def record_notice(state: Night, kind: Literal["alarm", "deferred"], name: str, cause: Cause, message: str) -> None:
    """What an operator must hear of, about a job or, with an empty name, about none."""
    job = state.jobs.get(name)
    status, run = (job.status, job.run) if job else (Status.INACTIVE, None)
    event = Event(
        id=state.count("event"),
        time=state.now,
        type=kind,
        job=name,
        status=status,
        cause=cause,
        run=run,
        message=message,
        alarm=True,
    )
    state.events.archive(event)


def record_low_disk(state: Night, low: DiskLow) -> None:
    free, reserve = (f"{size / 2**20:,.0f} MiB" for size in (low.free, low.reserve))
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="disk",
        job="",
        status=Status.INACTIVE,
        cause=Cause.BAD_OUTPUT,
        agent=low.agent,
        message=(
            f"The disk of agent {low.agent} has {free} free. Below {reserve}, jobs' output is not kept. "
            "Near that point, a job that adds much to an output file of its own on that disk is stopped, and fails"
        ),
        alarm=True,
    )
    state.events.archive(event)


def record_calendar(state: Night, notice: str) -> None:
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="calendar",
        job="",
        status=Status.INACTIVE,
        cause=Cause.CALENDAR,
        message=notice,
        alarm=True,
    )
    state.events.archive(event)


def record_bridge(state: Night, instance: str, status: Status, message: str) -> None:
    """UNKNOWN once it is stale, and SUCCESS once it is fresh again."""
    number, name = state.count("event"), foreign_name("", instance)
    event = Event(
        id=number, time=state.now, type="bridge", job=name, status=status, cause=Cause.BRIDGE, message=message
    )
    state.events.archive(event)


def record_import(state: Night, job: JobState, previous: Status) -> None:
    """It names only a run that goes on, so it is no result to the notifier: the other scheduler gave the alarm."""
    run = state.unfinished_run(job.name)
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="status",
        job=job.name,
        status=job.status,
        previous=previous,
        cause=Cause.IMPORT_STATE,
        run=run.id if run else None,
        warn=run.definition.warn if run else None,
        mail=run.definition.mail if run else (),
        exit_code=job.exit_code,
        message=job.message,
        business_date=job.date,
        started_at=job.started_at,
        ended_at=job.ended_at,
    )
    state.events.archive(event)


def record_end_of_watch(state: Night, run: Run) -> None:
    """For a run that has ended in the other scheduler, so that it can no longer run too long."""
    if run.definition.warn and run.definition.warn.longer_than is not None:
        event = Event(
            id=state.count("event"),
            time=state.now,
            type="called_off",
            job=run.job,
            status=state.jobs[run.job].status,
            cause=Cause.IMPORT_STATE,
            run=run.id,
            warn=run.definition.warn.model_copy(update={"must_start": None, "must_complete": None}),
        )
        state.events.archive(event)


def record_due(
    state: Night,
    name: str,
    cause: Cause,
    due: datetime,
    deadlines: Mapping[DeadlineKind, datetime | None],
    fixed: FixedDeadlines | None = None,
) -> None:
    event = Event(
        id=state.count("event"),
        time=state.now,
        type="due",
        job=name,
        status=state.jobs[name].status,
        cause=cause,
        due_at=due,
        must_start=deadlines.get("must_start"),
        must_complete=deadlines.get("must_complete"),
        mail=state.job(name).mail,
        **(fixed or {}),
    )
    state.events.archive(event)


def record_call_off(state: Night, name: str, cause: Cause, deadlines: Mapping[DeadlineKind, DeadlineTime]) -> None:
    """The event's `warn` has the keys whose deadlines no longer stand."""
    if deadlines:
        status, warn = state.jobs[name].status, Warn.model_validate(deadlines)
        number = state.count("event")
        event = Event(id=number, time=state.now, type="called_off", job=name, status=status, cause=cause, warn=warn)
        state.events.archive(event)
