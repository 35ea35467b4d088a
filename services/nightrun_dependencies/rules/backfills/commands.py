"""`backfill`, `resume-backfill` and `cancel-backfill`. Each raises Refused before it changes anything."""

from datetime import date, timedelta

from nightrun import topics
from nightrun.errors import Refused
from nightrun.messages.commands import MOST_BACKFILLED_DAYS, StartBackfill
from nightrun.messages.services import CheckDates, DatesChecked, DueDates, Perform
from nightrun.model.deadlines import BusinessDays
from nightrun.model.parameters import refuse_unless_variables
from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules.backfills import progress
from nightrun_dependencies.rules.backfills.lookup import backfill_of
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.state.backfills import Backfill
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Mark

MOST_UNFINISHED = 1000


def ask(state: Night, request: Perform) -> bool:
    """Asks the calendar for the dates, unless the command will be refused without them."""
    command = request.action
    if not isinstance(command, StartBackfill) or command.job not in state.jobs:
        return False
    try:
        first, last = _range(state, command)
    except Refused:
        return False
    days, inside = _days(state, command.job), map(state.job, state.boxes.contents(command.job))
    question = CheckDates(
        request=request.id,
        jobs=(command.job, *state.boxes.around(command.job)),
        first=first,
        last=last,
        zone=days.zone.key,
        rollover=days.rollover,
        every_day=command.every_day,
        calendars=tuple(sorted({job.skip_on for job in inside if job.skip_on})),
    )
    state.send(topics.CALENDAR, question)
    return True


def checked(state: Night, answer: DatesChecked) -> None:
    if (request := state.requests.get(answer.request)) and (perform := request.perform):
        state.requests.put(request).perform = perform.model_copy(update={"due_dates": answer.found})


def _days(state: Night, name: str) -> BusinessDays:
    """A member's run has the date of its outermost box."""
    return BusinessDays.of(state.job([name, *state.boxes.around(name)][-1]), state.zone)


def _range(state: Night, command: StartBackfill) -> tuple[date, date]:
    today = _days(state, command.job).date_at(state.now)
    first, last = (day if isinstance(day, date) else today - timedelta(days=1) for day in (command.since, command.to))
    if first > last:
        raise Refused(f"--from {first} is after --to {last}: give the older date first")
    if last >= today:
        hint = "use `--to yesterday`, and `start` for the current date"
        raise Refused(f"{last} is not before the current business date of {command.job}, {today}: {hint}")
    if (length := (last - first).days + 1) > MOST_BACKFILLED_DAYS:
        raise Refused(f"{first} to {last} is {length:,} days, and a backfill covers at most {MOST_BACKFILLED_DAYS:,}")
    if not (
        command.every_day or any(state.job(each).schedule for each in (command.job, *state.boxes.around(command.job)))
    ):
        raise Refused(f"{command.job} has no schedule to tell its dates by: give --every-day to run each of them")
    return first, last


def begin(state: Night, job: JobState, command: StartBackfill, found: DueDates | None, mark: Mark) -> Done:
    first, last = _range(state, command)
    if other := backfill_of(state, job.name):
        cure = "resume-backfill or cancel-backfill" if other.is_stopped else "let it end, or use cancel-backfill"
        raise Refused(f"{job.name} has backfill {other.id}, which is {other.status} at {other.place}: {cure}")
    if len(state.backfills) >= MOST_UNFINISHED:
        raise Refused(f"{MOST_UNFINISHED:,} backfills are unfinished, which is the most: see `nightrun backfills`")
    if state.job(job.name).dialect == "nightrun":
        refuse_unless_variables(command.params)
    if not (found and found.dates):
        raise Refused(f"{job.name} would not have been due on any date from {first} to {last}")
    in_hand = _in_hand(state, job).intersection(found.dates)
    notes = [f"{day} is left out, as its ordinary run is due or under way" for day in sorted(in_hand)[:5]]
    if not (dates := [day for day in found.dates if day not in in_hand]):
        raise Refused(f"no date is left to run: {notes[0]}")
    if state.job(job.name).condition:
        notes.append("of its condition, only n() is tested")
    span = f"{len(dates):,} dates, from {dates[0]} to {dates[-1]}" if dates[1:] else f"1 date, {dates[0]}"
    what = "; ".join([f"{job.name} for {span}", *notes])
    if command.dry_run:
        lines = (f"{day:%Y-%m-%d %a}" for day in dates)
        return Done("\n".join([f"Dry run, so nothing was started. It would run {what}", *lines]))
    holidays = {name: list(days) for name, days in found.holidays.items()}
    number = state.jobs.put(job).backfill = state.count("backfill")
    state.backfills.put(Backfill(number, job.name, mark, dates, command.params, holidays))
    return Done(f"backfill {number} runs {what}", backfill=number)


def _in_hand(state: Night, job: JobState) -> set[date]:
    """The dates that the schedule is about to serve, which would else run twice."""
    outermost = state.jobs[[job.name, *state.boxes.around(job.name)][-1]]
    running = {run.date for run in state.runs.of_job(outermost.name) if run.date and not outermost.ordinary}
    return running | set(map(_days(state, job.name).date_at, outermost.due))


def _unfinished(state: Night, job: JobState) -> Backfill:
    if (backfill := backfill_of(state, job.name)) is None:
        raise Refused(f"{job.name} has no unfinished backfill")
    return backfill


def resume(state: Night, job: JobState, *, skip: bool) -> Done:
    backfill = _unfinished(state, job)
    if not backfill.is_stopped:
        raise Refused(f"backfill {backfill.id} of {job.name} has not stopped: it is {backfill.status}")
    if skip and backfill.run:
        raise Refused(
            f"run {backfill.run}, for {backfill.dates[backfill.done]}, is unfinished, so it cannot be skipped"
        )
    state.backfills.put(backfill).status = OrderStatus.RUNNING if backfill.run else OrderStatus.WAITING
    backfill.message, skipped = None, f"skips {backfill.dates[backfill.done]}, and " * skip
    if backfill.is_mended:
        skipped = f"leaves {backfill.dates[backfill.done]}, which has succeeded, and "
        progress.advance(state, backfill)
    elif skip:
        backfill.skipped += 1
        progress.advance(state, backfill)
    rest = "has no date left" if backfill.ended_at else f"goes on with {backfill.place}"
    return Done(f"backfill {backfill.id} of {job.name} {skipped}{rest}", backfill=backfill.id)


def cancel(state: Night, job: JobState, mark: Mark) -> Done:
    backfill = _unfinished(state, job)
    message = f"canceled backfill {backfill.id} of {job.name} at {backfill.place}"
    state.backfills.put(backfill).canceled = mark
    if backfill.run:
        message += f"; its run {backfill.run} goes on, unless you kill or cancel that"
        backfill.message = f"it was canceled {mark}, and ends with run {backfill.run}"
    else:
        progress.end(state, backfill, OrderStatus.CANCELED, f"canceled {mark}")
    return Done(message, backfill=backfill.id)
