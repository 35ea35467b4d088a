"""Says why a job is not starting, by the checks that the services decide by, and follows each reason to its root."""

from collections.abc import Iterator

from nightrun.calendars.almanac import built_on
from nightrun.messages.reports import Reason, Why
from nightrun.model.condition_parser import parse_condition
from nightrun.model.patterns import no_such_job
from nightrun.model.status import FAILED, FINAL, Status
from nightrun_calendar.rules.state import Calendar, Scheduled
from nightrun_calendar.rules.substitutes import terms_of
from nightrun_dependencies.rules.obstacles import clock, obstacles, unmet_reasons
from nightrun_dependencies.rules.rows import Run, Stage
from nightrun_dependencies.rules.statuses import timer_of
from nightrun_simulator import why_orders, why_waiting, why_windows
from nightrun_simulator.cures import cure_for
from nightrun_simulator.snapshot import Snapshot

MAX_REASONS = 2000
_MEMBERS_NAMED = 10


def explain(snapshot: Snapshot, name: str) -> Why:
    if name not in snapshot.night.jobs:
        raise no_such_job(name, snapshot.night.jobs)
    reasons: list[Reason] = []
    if pause := snapshot.night.pause:
        message = f"the scheduler was paused at {clock(snapshot.night, pause.at)} {pause}"
        reasons.append(Reason(job=name, kind="pause", message=message))
    seen, trail = {name}, [(0, _reasons(snapshot, name))]
    while trail and len(reasons) < MAX_REASONS:
        depth, remaining = trail[-1]
        if (reason := next(remaining, None)) is None:
            trail.pop()
            continue
        reasons.append(reason.model_copy(update={"depth": depth}))
        unseen = [job for job in reason.waits_for if job not in seen and job in snapshot.night.jobs]
        seen.update(unseen)
        trail += [(depth + 1, _reasons(snapshot, job)) for job in reversed(unseen)]
    reasons = [reason.model_copy(update={"cure": cure_for(snapshot.night, reason)}) for reason in reasons]
    return Why(job=name, status=snapshot.night.jobs[name].status, reasons=tuple(reasons))


def _reasons(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    night = snapshot.night
    job, definition, run = night.jobs[name], night.job(name), night.unfinished_run(name)
    if job.status in FAILED:
        message = f"{name} ended as {job.status}: {job.message or 'so it was defined'}"
        failed = night.in_order(night.members[name].failed) if definition.is_box else []
        yield Reason(job=name, kind="failed", message=message, waits_for=tuple(failed[:_MEMBERS_NAMED]))
    yield from _of_bookings(snapshot, name)
    yield from _of_membership(snapshot, name)
    if job.sits_out and run is None and night.is_running_box(definition.box):
        return
    if (
        run is None
        and definition.box
        and night.is_running_box(definition.box)
        and job.status in (*FINAL, Status.INACTIVE)
    ):
        yield Reason(job=name, kind="box", message=f"{name} has had its turn in this run of box {definition.box}")
        return
    found = [reason for reason in obstacles(night, name) if reason.kind != "run"]
    yield from found
    for each in night.runs_of(name):
        yield from _of_run(snapshot, each)
        yield from why_orders.of_run(snapshot, each)
    yield from (orders := list(why_orders.of_job(snapshot, name)))
    if definition.on_event and (job.raises or not (run or orders)):
        yield _of_event(name, definition.on_event, job.raises)
    if run or orders:
        return
    if definition.schedule:
        yield _of_time(snapshot, name)
    elif job.condition_came:
        yield Reason(job=name, kind="remembered", message=f"{name} starts once nothing keeps it back any more")
    elif not (found or definition.on_event or night.booked.get(name)):
        how = "has no times and no condition: it starts on request"
        if definition.condition or definition.box:
            how = "waits for its condition to occur anew, or for `start`"
        yield Reason(job=name, kind="request", message=f"{name} {how}")
    for what in definition.unsupported:
        yield Reason(job=name, kind="unsupported", message=f"{name} will fail when it is started: {what}")
    for unset in (used for used in definition.globals_used() if used not in night.globals):
        yield Reason(
            job=name,
            kind="global",
            message=f"{name} will fail when it is started: the global {unset} is not set",
            clears=("set", f"{unset}=VALUE"),
        )


def _of_bookings(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    for booking in snapshot.night.bookings_of(name)[:_MEMBERS_NAMED]:
        when = f"{clock(snapshot.night, booking.at)} {booking.mark}"
        undo = f"`nightrun cancel {name} --run {booking.id}` drops it"
        yield Reason(job=name, kind="booked", message=f"{name} has a start booked for {when}; {undo}")


def _of_membership(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    night = snapshot.night
    job, box, move = night.jobs[name], night.job(name).box, night.definitions[name].move
    if job.owed_by and night.is_live_box(box):
        message = f"run {job.run} of {name} began before box {job.owed_by} did; its turn comes when that has ended"
        yield Reason(job=name, kind="turn", message=message)
    if job.sits_out and night.is_running_box(box):
        message = f"{name} was moved into box {box} during its run, and takes part from the next one"
        yield Reason(job=name, kind="moved", message=message)
    if move and move.awaited_by and night.is_live_box(move.to):
        message = f"{name} has been moved to box {move.to}, and gets its turn there once box {box} is done with it"
        yield Reason(job=name, kind="moved", message=message, waits_for=(box,) if box else ())
    elif move:
        place = f"to box {move.to}" if move.to else "out of its box"
        yield Reason(job=name, kind="moved", message=f"{name} has been moved {place}, but stays in this run of {box}")


def _of_event(name: str, event: str, raises: int) -> Reason:
    message = f"{name} waits for the event {event}"
    if raises:
        message = f"{name} has yet to serve {raises:,} stored raise{'' if raises == 1 else 's'} of the event {event}"
    return Reason(job=name, kind="event", message=message)


def _of_time(snapshot: Snapshot, name: str) -> Reason:
    night, scheduled = snapshot.night, snapshot.calendar.schedules.get(name)
    if due := night.jobs[name].due:
        message = f"{name} was due at {clock(night, due[0])}, which is remembered"
    elif scheduled and scheduled.next_run:
        message = f"{name} is next due at {clock(night, scheduled.next_run)}"
    elif scheduled and (missing := _undefined_in(snapshot.calendar, scheduled)):
        message = f"{name} is not due while {missing} is not defined"
    else:
        message = f"{name} is never due again"
    return Reason(job=name, kind="time", message=message)


def _undefined_in(calendar: Calendar, scheduled: Scheduled) -> str | None:
    if (shared := scheduled.schedule.use) and shared not in calendar.shared:
        return f"the schedule {shared}"
    named = (name for term in terms_of(calendar, scheduled) for name in term.schedule.calendars)
    needed = (each for name in named for each in built_on(name, calendar.calendars))
    return next((f"the calendar {name}" for name in needed if name not in calendar.calendars), None)


def _of_run(snapshot: Snapshot, run: Run) -> Iterator[Reason]:
    night, name = snapshot.night, run.job
    if run.stage is Stage.OPEN:
        yield from _of_box(snapshot, run)
    elif run.stage is Stage.RESTING:
        timer = night.timers.get(timer_of(run))
        when = f"at {clock(night, timer.at)}" if timer else "on resume"
        message = f"{name} failed in try {run.try_number}, and tries again {when}"
        yield Reason(job=name, kind="retry", message=message)
    elif run.stage is Stage.WAITING:
        yield from _of_completion(snapshot, run)
    elif run.stage is Stage.PARKED:
        yield from _of_parked(snapshot, run)
    elif run.status is Status.UNKNOWN:
        what = "has not said what became of it since the backup" if night.is_in_doubt(run) else "is silent"
        yield Reason(job=name, kind="agent", message=f"{name} was sent to agent {run.agent}, which {what}")
    elif run.stage is Stage.GRANTED:
        since = f" since {clock(night, run.try_started_at)}" if run.try_started_at else ""
        ending = ", and is being killed" if run.stopping else ""
        yield Reason(job=name, kind="running", message=f"{name} is {run.status} on {run.agent}{since}{ending}")
    elif (claim := snapshot.arbiter.claims.get(run.id)) and not claim.granted:
        yield from why_windows.of_claim(snapshot, claim)
        yield from why_waiting.of_claim(snapshot.arbiter, claim)


def _of_parked(snapshot: Snapshot, run: Run) -> Iterator[Reason]:
    night, name = snapshot.night, run.job
    if (held := night.jobs[name].held) and held.with_run:
        cause = "it has missed its window" if held.by == "overdue" else "each of its runs begins on hold"
        yield Reason(job=name, kind="hold", message=f"{name} waits for `nightrun off-hold {name}`, as {cause}")
    if run.status is Status.OVERDUE:
        cure = f"`nightrun force-start {name}` or `nightrun cancel {name}` settles it"
        yield Reason(job=name, kind="overdue", message=f"{name} is OVERDUE, as it has missed its window: {cure}")


def _of_completion(snapshot: Snapshot, run: Run) -> Iterator[Reason]:
    night, name = snapshot.night, run.job
    if run.completion is None:
        message = f"the process of {name} has ended, and the run waits for `nightrun complete {name} --status STATUS`"
        yield Reason(job=name, kind="completion", message=message)
    if run.definition.completion == "external_wait_children" and (children := night.children.get(run.id)):
        jobs = list(dict.fromkeys((night.runs.get(child) or night.bookings[child]).job for child in sorted(children)))
        message = f"{name} waits for its children: {_some(jobs)}"
        yield Reason(job=name, kind="children", message=message, waits_for=tuple(jobs))
    if run.definition.completion == "external_wait_children" and (sent := night.sent_orders.get(run.id)):
        orders = [f"{night.orders[number].id} of {night.orders[number].chain}" for number in sorted(sent)]
        yield Reason(job=name, kind="children", message=f"{name} waits for the orders that it sent: {_some(orders)}")


def _some(jobs: list[str]) -> str:
    more = f" and {len(jobs) - _MEMBERS_NAMED} more" if len(jobs) > _MEMBERS_NAMED else ""
    return ", ".join(jobs[:_MEMBERS_NAMED]) + more


def _of_box(snapshot: Snapshot, run: Run) -> Iterator[Reason]:
    night, box = snapshot.night, run.job
    if members := night.in_order(night.members[box].open):
        message = f"box {box} is open for {_some(members)}"
        yield Reason(job=box, kind="members", message=message, waits_for=tuple(members))
        return
    for kind, text in (("box_success", run.definition.box_success), ("box_failure", run.definition.box_failure)):
        if text:
            message = f"all members of box {box} have ended, but {kind} did not hold then: {text}"
            yield Reason(job=box, kind=kind, message=message)
            yield from unmet_reasons(night, parse_condition(text).condition, box, kind)
