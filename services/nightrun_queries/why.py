"""Says why a job is not starting, by the checks that the services decide by, and follows each reason to its root."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from nightrun.calendars.calendar_set import built_on
from nightrun.errors import Forbidden
from nightrun.model.chain import order_name
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, tests
from nightrun.model.lists import quoted
from nightrun.model.patterns import no_such_job
from nightrun.model.status import FAILED, FINAL, OrderStatus, Status
from nightrun.model.values import format_duration
from nightrun.reports.jobs import Reason, Why
from nightrun.rights.ownership import Scope
from nightrun.windows.algebra import Unusable, Windows
from nightrun.windows.common import YEARS_SEARCHED, Use, next_opening, of_site
from nightrun_calendar.rules.spans import windows_of
from nightrun_calendar.rules.state import Calendar, Scheduled
from nightrun_calendar.rules.substitutes import terms_of
from nightrun_dependencies.rules.backfills import mending, standstills
from nightrun_dependencies.rules.backfills.lookup import backfill_of, borrower_of
from nightrun_dependencies.rules.jobs.conditions import unmet
from nightrun_dependencies.rules.jobs.obstacles import clock, foreign_fact, obstacles, unmet_reasons
from nightrun_dependencies.rules.jobs.statuses import timer_of
from nightrun_dependencies.rules.orders.ahead import jobs_before, orders_bound_for, stopped_part, waiting_parts
from nightrun_dependencies.rules.runs.lists import failures
from nightrun_dependencies.rules.runs.tries import next_try_allowed_at
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order, Run, Stage, Wait
from nightrun_locks.rules.ledger import Demand
from nightrun_locks.rules.queueing.line import likeness
from nightrun_locks.rules.queueing.routes import common_windows, sites_of, title
from nightrun_locks.rules.queueing.waits import assess, fits
from nightrun_locks.rules.rows import EXCLUSIVE, Claim, name_of
from nightrun_locks.rules.state import LocksState
from nightrun_queries.cures import Cures
from nightrun_queries.snapshot import Snapshot

MAX_REASONS = 2000
_MEMBERS_NAMED = 10


def explain(snapshot: Snapshot, name: str, scope: Scope | None = None) -> Why:
    """Of a job, or else of a chain, which must be within `scope`."""
    night = snapshot.night
    if name in night.jobs:
        status, own = night.jobs[name].status, own_reasons(snapshot, name)
    elif name not in night.chains:
        raise no_such_job(name, night.jobs)
    elif scope and not scope.has("chains", name):
        raise Forbidden(scope.lacks("chains", name))
    else:
        orders = [order for order in night.orders.values() if order.chain == name]
        status, own = Status.RUNNING if orders else Status.INACTIVE, _of_chain(snapshot, name, orders)
    trail, cures = list(_trail(snapshot, name, own)), Cures(night)
    root = cures.root_of(name, trail)
    reasons = tuple(map(cures.added_to, trail[:MAX_REASONS]))
    return Why(job=name, status=status, root=root, reasons=reasons)


def first_reasons(snapshot: Snapshot, job: str, most: int) -> tuple[Reason, ...]:
    """As `explain` begins, without a pause. It follows the trail no further, so it finds no root."""
    trail = (reason for reason in _trail(snapshot, job, own_reasons(snapshot, job)) if reason.kind != "pause")
    return tuple(map(Cures(snapshot.night).added_to, islice(trail, most)))


def _trail(snapshot: Snapshot, name: str, own: Iterator[Reason]) -> Iterator[Reason]:
    if pause := snapshot.night.pause:
        message = f"the scheduler was paused at {clock(snapshot.night, pause.at)} {pause}"
        yield Reason(job=name, kind="pause", message=message)
    seen, trail = {name}, [(0, own)]
    while trail:
        depth, remaining = trail[-1]
        if (reason := next(remaining, None)) is None:
            trail.pop()
            continue
        yield reason.model_copy(update={"depth": depth})
        unseen = [job for job in reason.waits_for if job not in seen and job in snapshot.night.jobs]
        seen.update(unseen)
        trail += [(depth + 1, own_reasons(snapshot, job)) for job in reversed(unseen)]


def own_reasons(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    night = snapshot.night
    job, definition, run = night.jobs[name], night.job(name), night.unfinished_run(name)
    if job.status in FAILED:
        message = f"{name} ended as {job.status}: {job.message or 'so it was defined'}"
        failed = night.in_order(night.boxes.members[name].failed) if definition.is_box else []
        yield Reason(job=name, kind="failed", message=message, waits_for=tuple(failed[:_MEMBERS_NAMED]))
    yield from (coming := list(_of_coming_orders(snapshot, name)))
    if job.override:
        undo = f"`override_job: {name} delete`, given to `jil`, drops it"
        message = f"the next run of {name} has an override of {', '.join(sorted(job.override))}; {undo}"
        yield Reason(job=name, kind="override", message=message)
    yield from _of_bookings(snapshot, name)
    yield from _of_deferred(snapshot, name)
    yield from _of_other_date(night, name)
    yield from _of_backfill(snapshot, name)
    yield from _of_membership(snapshot, name)
    if job.sits_out and run is None and night.boxes.is_running(definition.box):
        return
    if (
        run is None
        and definition.box
        and night.boxes.is_running(definition.box)
        and job.status in (*FINAL, Status.INACTIVE)
    ):
        yield Reason(job=name, kind="box", message=f"{name} has had its turn in this run of box {definition.box}")
        return
    found = [reason for reason in obstacles(night, name) if reason.kind != "run"]
    yield from found
    yield from () if run else _of_other_instances(snapshot, name)
    for each in night.runs.of_job(name):
        yield from _of_run(snapshot, each)
        yield from _of_step(snapshot, each)
    yield from (orders := list(_of_orders(snapshot, name)))
    if definition.on_event and (job.raises or not (run or orders)):
        yield _of_event(name, definition.on_event, job.raises)
    if run or orders:
        return
    if definition.schedule:
        yield _of_time(snapshot, name)
    elif job.condition_came:
        yield Reason(job=name, kind="remembered", message=f"{name} starts once nothing keeps it back any more")
    elif chains := night.chains.by_job.get(name):
        if not coming:
            message = f"{name} is a step of chain {_some(chains)}, and starts when an order reaches it"
            yield Reason(job=name, kind="step", message=message)
    elif not (found or definition.on_event or night.bookings.by_job.get(name)):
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


def _of_other_instances(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    """Of the tests that are no obstacle, since a job that waits for a new result waits for the bridge."""
    night = snapshot.night
    if condition := night.triggers.conditions.get(name):
        shown = unmet(night, condition, name)
        for test in dict.fromkeys(tests(condition)):
            if isinstance(test, JobTest) and test.instance and test not in shown:
                yield Reason(job=name, kind="instance", message=foreign_fact(night, test))


def _of_bookings(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    for booking in snapshot.night.bookings.of_job(name)[:_MEMBERS_NAMED]:
        when = f"{clock(snapshot.night, booking.at)} {booking.mark}"
        undo = f"`nightrun cancel {name} --run {booking.id}` drops it"
        yield Reason(job=name, kind="booked", message=f"{name} has a start booked for {when}; {undo}")


def _of_other_date(night: Night, name: str) -> Iterator[Reason]:
    """A run of the job, or of a box around it, that keeps tonight's out."""
    ordinary = night.jobs[name].ordinary
    run = night.unfinished_run(ordinary.scope) if ordinary else None
    if run and not run.order and standstills.keeps_tonight_waiting(night, run.job):
        message = f"tonight's start of {run.job} waits until run {run.id}, for {run.date}, ends or is killed"
        yield Reason(job=name, kind="other_date", message=message)


def _of_backfill(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    if (backfill := backfill_of(snapshot.night, name) or borrower_of(snapshot.night, name)) is None:
        return
    night, what = snapshot.night, f"backfill {backfill.id} of {backfill.job}"
    if backfill.is_stopped:
        message = f"{what} has stopped at {backfill.place}{';' if backfill.is_mended else ', as'} {backfill.message}"
        yield Reason(job=name, kind="stopped_backfill", message=message, clears=mending.cure_of(night, backfill))
    elif backfill.run:
        then = "it has been canceled, and ends with that" if backfill.canceled else "what is due then goes first"
        yield Reason(job=name, kind="backfill", message=f"{what} is running {backfill.place}; {then}")
    else:
        yield Reason(job=name, kind="backfill", message=f"{what} waits at {backfill.place}, as {backfill.message}")


def _of_deferred(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    own = (row for row in snapshot.night.deferred.values() if row.job == name)
    for row in sorted(own, key=lambda row: (row.at, row.id))[:_MEMBERS_NAMED]:
        what = f"{row.action.command} deferred until {clock(snapshot.night, row.at)} {row.mark}"
        yield Reason(
            job=name, kind="deferred", message=f"{name} has {what}; `nightrun cancel-deferred {row.id}` drops it"
        )


def _of_membership(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    night = snapshot.night
    job, box, move = night.jobs[name], night.job(name).box, night.definitions[name].move
    if job.owed_by and night.boxes.is_live(box):
        message = f"run {job.run} of {name} began before box {job.owed_by} did; its turn comes when that has ended"
        yield Reason(job=name, kind="turn", message=message)
    if job.sits_out and night.boxes.is_running(box):
        message = f"{name} was moved into box {box} during its run, and takes part from the next one"
        yield Reason(job=name, kind="moved", message=message)
    if move and move.awaited_by and night.boxes.is_live(move.to):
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
    elif run.stage is Stage.ITEMS:
        yield from _of_items(snapshot, run)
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
    elif (claim := snapshot.locks.claims.get(run.id)) and not claim.granted:
        yield from _of_windows(snapshot, claim)
        yield from of_claim(snapshot.locks, claim)


def _of_items(snapshot: Snapshot, run: Run) -> Iterator[Reason]:
    night, name = snapshot.night, run.job
    tally = night.items.tally(run.id)
    progress = f"{len(tally.begun):,} under way, {len(tally.waiting):,} yet to begin"
    message = f"{name} has done {tally.succeeded:,} of its {tally.total:,} items, with {progress}"
    yield Reason(job=name, kind="items", message=message + ", and is being killed" * bool(run.stopping))
    if tally.failed:
        yield Reason(job=name, kind="items", message=f"so far, {failures(night, tally)}")
    for each in sorted(night.at_work([run]), key=lambda each: each.status is Status.RUNNING)[:_MEMBERS_NAMED]:
        item = night.items[each.id]
        for reason in _of_run(snapshot, each):
            message = f"item {item.number}, {quoted(item.text)} (run {each.id}): {reason.message}"
            yield reason.model_copy(update={"message": message})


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
    if run.definition.completion == "external_wait_children" and (children := night.runs.children.get(run.id)):
        jobs = list(dict.fromkeys((night.runs.get(child) or night.bookings[child]).job for child in sorted(children)))
        message = f"{name} waits for its children: {_some(jobs)}"
        yield Reason(job=name, kind="children", message=message, waits_for=tuple(jobs))
    if run.definition.completion == "external_wait_children" and (sent := night.orders.by_sender.get(run.id)):
        orders = [f"{night.orders[number].id} of {night.orders[number].chain}" for number in sorted(sent)]
        yield Reason(job=name, kind="children", message=f"{name} waits for the orders that it sent: {_some(orders)}")


def _some(jobs: list[str]) -> str:
    more = f" and {len(jobs) - _MEMBERS_NAMED} more" if len(jobs) > _MEMBERS_NAMED else ""
    return ", ".join(jobs[:_MEMBERS_NAMED]) + more


def _of_box(snapshot: Snapshot, run: Run) -> Iterator[Reason]:
    night, box = snapshot.night, run.job
    if members := night.in_order(night.boxes.members[box].open):
        message = f"box {box} is open for {_some(members)}"
        yield Reason(job=box, kind="members", message=message, waits_for=tuple(members))
        return
    for kind, text in (("box_success", run.definition.box_success), ("box_failure", run.definition.box_failure)):
        if text:
            message = f"all members of box {box} have ended, but {kind} did not hold then: {text}"
            yield Reason(job=box, kind=kind, message=message)
            yield from unmet_reasons(night, parse_condition(text).condition, box, kind)


_ORDERS_NAMED = 10


def _of_step(snapshot: Snapshot, run: Run) -> Iterator[Reason]:
    night = snapshot.night
    if run.order:
        order = night.orders[run.order]
        message = f"run {run.id} of {run.job} is step {order.step} of order {order.id} in {order.chain}"
        yield Reason(job=run.job, kind="order", message=message)
    if run.stage in (Stage.PARKED, Stage.RESTING) and (allowed := next_try_allowed_at(night, run)) > night.now:
        tries = run.definition.retry.per_period
        message = f"{run.job} has had its {tries} failed tries in this period, and may queue at {clock(night, allowed)}"
        yield Reason(job=run.job, kind="per_period", message=message)


def _of_coming_orders(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    """Of those that have yet to join the job's line. The ones that have stopped at its own step come first."""
    night = snapshot.night
    coming = [order for order in orders_bound_for(night, name) if order.awaits != name]
    stopped = {part.number: part for order in coming if (part := stopped_part(night, order))}
    here = [order for order in stopped.values() if _job_at(night, order) == name]
    if here or night.unfinished_run(name):
        yield from (_of_stopped_order(name, order, f"which runs {name}") for order in here[:_ORDERS_NAMED])
        return
    for order in list(stopped.values())[:_ORDERS_NAMED]:
        yield _of_stopped_order(name, order, f"before it reaches {name}")
    for order in [each for each in coming if not stopped_part(night, each)][:_ORDERS_NAMED]:
        if waiting := waiting_parts(night, order)[:_ORDERS_NAMED]:
            yield from (_of_waiting_order(night, name, part, wait) for part, wait in waiting)
            continue
        message = f"order {order.id} of chain {order.chain} is at step {order.step}, on its way to {name}"
        job = _job_at(night, order) if order.run or order.awaits else None
        yield Reason(job=name, kind="coming_order", message=message, waits_for=(job,) if job else ())


def _of_chain(snapshot: Snapshot, chain: str, orders: list[Order]) -> Iterator[Reason]:
    """Each reason is about an order, named `CHAIN,ID`. An order that has forked is explained by its branches."""
    night = snapshot.night
    if not orders:
        message = f"chain {chain} has no unfinished order; `nightrun orders {chain}` shows those that are due"
        yield Reason(job=order_name(chain, ""), kind="no_order", message=message)
    for order in sorted(orders, key=lambda order: order.number):
        name, where = order_name(chain, order.id), f"order {order.id} of chain {chain}"
        if order.number in night.orders.branches and not order.suspended:
            continue
        if order.suspended and order.status in (OrderStatus.SUSPENDED, OrderStatus.FAILURE):
            yield _of_stopped_order(name, order, "and needs an operator")
        elif order.wait and order.wait.is_question:
            message = f"{where}, at step {order.step}, {order.wait.text}"
            yield Reason(job=name, kind="prompt", message=message, clears=("confirm-order", chain, order.id))
        else:
            job = _job_at(night, order) if order.run or order.awaits else None
            note = order.wait.text if order.wait else f"waits for {job}" if job else order.message
            if not order.entered:
                note = "waits to enter the chain"
            message = f"{where} is {order.status} at step {order.step}" + (f": {note}" if note else "")
            yield Reason(job=name, kind="waiting_order", message=message, waits_for=(job,) if job else ())
            if order.hold and (claim := snapshot.locks.claims.get(order.hold.claim)) and not claim.granted:
                yield from (reason.model_copy(update={"job": name}) for reason in of_claim(snapshot.locks, claim))


def _of_waiting_order(night: Night, name: str, order: Order, wait: Wait) -> Reason:
    message = f"order {order.id} of chain {order.chain}, at step {order.step} on its way to {name}, {wait.text}"
    if wait.is_question:
        return Reason(job=name, kind="prompt", message=message, clears=("confirm-order", order.chain, order.id))
    boards = [key[0] for key in wait.notices if key not in night.notices]
    posters = (place for board in boards for place in night.chains.posting.get(board, ()))
    jobs = tuple(dict.fromkeys(job for place in posters for job in jobs_before(night, *place) if job in night.jobs))
    return Reason(job=name, kind="notice" if wait.notices else "waiting_order", message=message, waits_for=jobs)


def _job_at(night: Night, order: Order) -> str | None:
    step = night.chain(order.chain).steps.get(order.step)
    return step.job if step else None


def _of_stopped_order(name: str, order: Order, place: str) -> Reason:
    how = "has halted" if order.status is OrderStatus.FAILURE else "is suspended"
    message = f"order {order.id} of chain {order.chain} {how} at step {order.step}, {place}: stopped {order.suspended}"
    return Reason(job=name, kind="stopped_order", message=message, clears=("resume-order", order.chain, order.id))


def _of_orders(snapshot: Snapshot, name: str) -> Iterator[Reason]:
    if line := snapshot.night.orders.at_job.get(name):
        named = [snapshot.night.orders[place[-1]] for place in line[:_ORDERS_NAMED]]
        more = f" and {len(line) - len(named)} more" if len(line) > len(named) else ""
        waiting = ", ".join(f"{order.id} of {order.chain}" for order in named) + more
        yield Reason(job=name, kind="orders", message=f"orders wait for {name}, in this order: {waiting}")


_NAMED = 5


def of_claim(ledger: LocksState, claim: Claim) -> Iterator[Reason]:
    found = assess(ledger, claim)
    for demand in dict.fromkeys(found.blocked):
        yield _of_demand(ledger, claim, demand)
    for closed in found.closed:
        if closed.kind not in ("window", "pause"):  # More is said of those elsewhere.
            kind = {"offer": "resource", "spans": "window"}.get(closed.kind, closed.kind)
            yield Reason(
                job=claim.job, kind=kind, message=f"{claim.job} waits, as {closed.message}", clears=closed.clears
            )


def _of_demand(ledger: LocksState, claim: Claim, demand: Demand) -> Reason:
    semaphore, used = demand.semaphore, ledger.used[demand.semaphore]
    ahead = sorted(
        (stand.demand.amount, place)
        for stand, places in ledger.lines.get(semaphore, {}).items()
        if not (claim.is_child and stand.is_stalled)
        for place in places[: bisect_left(places, claim.place)]
    )
    alike = (ledger.alike[likeness(ledger, ledger.claims[place[2]])] for _, place in ahead)
    number = 1 + sum(bisect_left(places, claim.place) for places in alike)
    holders = sorted({ledger.claims[h].job if isinstance(h, int) else h for h in ledger.holders.get(semaphore, ())})
    named = ", ".join(holders[:_NAMED]) + (f" and {len(holders) - _NAMED:,} more" if len(holders) > _NAMED else "")
    causes, followed = [f"{_taken(demand, used)} by {named}"] if holders else [], holders[:_NAMED]
    if fits(demand, used):
        first = ledger.claims[min(place for amount, place in ahead if not fits(demand, used + amount))[2]].job
        causes.append(f"{first} is ahead of it for {title(semaphore)}")
        followed = [first, *followed]
    message = f"{claim.job} waits, as {', and '.join(causes)}; it is number {number} in line"
    kept_by = next((holder for holder in ledger.holders.get(semaphore, ()) if isinstance(holder, str)), None)
    clears = ("release", kept_by) if kept_by else ()
    return Reason(job=claim.job, kind=semaphore.kind, message=message, clears=clears, waits_for=tuple(followed))


def _taken(demand: Demand, used: int) -> str:
    what = title(demand.semaphore)
    match demand.semaphore.kind:
        case "lock" if used >= EXCLUSIVE:
            return f"{what} is held"
        case "lock":
            return f"{what} is shared" + (f", up to its cap of {demand.limit}," if used >= demand.limit else "")
        case "resource":
            return f"it needs {demand.amount} of {what}, and {used} of {demand.limit} are held"
        case "load":
            return f"its load is {demand.amount}, and {used} of the max_load {demand.limit} of {what} are taken"
        case "slot":
            return f"all {demand.limit} slots of {what} are taken"
        case _:
            return f"{used} of the {demand.limit} places of {what} are taken"


def _of_windows(snapshot: Snapshot, claim: Claim) -> Iterator[Reason]:
    if claim.needs.forced:
        return
    ledger, windows = snapshot.locks, windows_of(snapshot.calendar)
    common = list(common_windows(ledger, claim.needs))
    sites = [] if claim.is_box else sites_of(ledger, claim.needs)
    ways = [[*common, *of_site(site, ledger.queue_named)] for site in sites] or [common]
    openings = {use: ledger.openings[name_of(use)] for way in ways for use in way}
    closed = [use for use, opening in openings.items() if opening.is_known and opening.closes is None]
    if not closed:
        return
    faults = {use: fault for use in openings if (fault := _fault(snapshot, windows, use))}
    causes = [f"{use} counts as closed ({faults[use]})" if use in faults else _closed(use) for use in closed]
    message = f"{claim.job} waits, as {', and '.join(causes)}"
    if usable := [way for way in ways if faults.keys().isdisjoint(way)]:
        opening = "common opening" if len(openings) > 1 else "opening"
        if (found := next_opening(windows, usable, snapshot.night.now)) is None:
            message += f"; there is no {opening} in the coming {YEARS_SEARCHED} years"
        elif found[0] > snapshot.night.now:
            message += f"; the next {opening} is at {clock(snapshot.night, found[0])}"
    yield Reason(job=claim.job, kind="window", message=message)


def _closed(use: Use) -> str:
    too_soon = f" or closes within its min_open of {format_duration(use.min_open)}" if use.min_open else ""
    return f"{use} is closed{too_soon}"


def _fault(snapshot: Snapshot, windows: Windows, use: Use) -> str | None:
    try:
        windows.spans(use.window, use.zone, (snapshot.night.now, snapshot.night.now))
    except Unusable as fault:
        return str(fault)
    return None
