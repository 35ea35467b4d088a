"""Lays out the days of a calendar, a job or a standing order, from definitions alone."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from nightrun.calendars.calendar_set import CalendarSet, built_on
from nightrun.calendars.expiry import end_of, notice_of
from nightrun.clock import instant, wall_time
from nightrun.errors import Refused, did_you_mean
from nightrun.model.estate import MAX_BOX_DEPTH, Definitions, Revision
from nightrun.model.job import Job
from nightrun.model.times import calendar as model
from nightrun.model.times.schedule import DAY
from nightrun.reports.calendars import CalendarReport, DayReport, MonthsReport
from nightrun.schedules.run_days import YEARS_SEARCHED
from nightrun.schedules.terms import TICK, first_from
from nightrun_calendar.rules import schedules
from nightrun_calendar.rules.state import Calendar
from nightrun_calendar.rules.substitutes import terms_of

MAX_MONTHS = 120


def listing(calendars: Mapping[str, model.Calendar], zone: str, now: datetime) -> list[CalendarReport]:
    calendar_set, today, reports = CalendarSet(calendars), wall_time(now, ZoneInfo(zone)).date(), []
    for name, calendar in sorted(calendars.items()):
        years = range(today.year, today.year + YEARS_SEARCHED + 1) if calendar_set.knows(name) else ()
        coming = (day for year in years for day in sorted(calendar_set.year(name, year)) if day >= today)
        end = end_of(name, calendars)
        report = CalendarReport(
            name=name,
            description=calendar.description,
            next_day=next(coming, None),
            runs_out=end if end != date.min else None,
            warnings=_warnings([name], calendars, today),
        )
        reports.append(report)
    return reports


def months_of(
    name: str, definitions: Definitions, zone: str, now: datetime, first: date | None, months: int
) -> MonthsReport:
    """A calendar comes before a job of the same name. Of the jobs, it needs only this one and its boxes."""
    today = wall_time(now, ZoneInfo(zone)).date()
    first = (first or today).replace(day=1)
    years, month = divmod(first.month - 1 + months, 12)
    days = [first + timedelta(step) for step in range((date(first.year + years, month + 1, 1) - first).days)]
    if name in definitions.calendars:
        calendar_set, holidays = CalendarSet(definitions.calendars), definitions.calendars[name].holidays
        own, off = (_among(calendar_set, [each], days) for each in (name, holidays))
        reports = [_day(day, ZoneInfo(zone), day in own, day in off) for day in days]
        warnings = _warnings([name], definitions.calendars, today)
        return MonthsReport(name=name, kind="calendar", zone=zone, days=reports, warnings=warnings)
    if name not in definitions.jobs and name not in definitions.orders:
        hint = did_you_mean(name, [*definitions.calendars, *definitions.jobs, *definitions.orders])
        raise Refused(f"there is no calendar, job or standing order named {name}{hint}")
    state = Calendar(zone, 0)
    state.now = now
    return _run_days(state, name, definitions, days, today)


def _run_days(state: Calendar, name: str, definitions: Definitions, days: list[date], today: date) -> MonthsReport:
    jobs = dict(islice(_outwards(name, definitions.jobs), MAX_BOX_DEPTH + 1))
    orders = {} if jobs else {name: definitions.orders[name]}
    schedules.revise(state, Revision(put=definitions.model_copy(update={"jobs": jobs, "orders": orders})))
    scheduled = next(filter(None, map(state.schedules.get, jobs)), None) or state.orders.get(name)
    terms = terms_of(state, scheduled) if scheduled else []
    zone = ZoneInfo(terms[0].zone if terms else state.zone)
    skip_on = [job.skip_on for job in jobs.values() if job.skip_on]
    excluded = [*skip_on, *(each for term in terms for each in term.schedule.exclude)]
    run_calendars = [name for term in terms for name in term.schedule.calendars if name not in term.schedule.exclude]
    their_holidays = [state.calendars[each].holidays for each in run_calendars if each in state.calendars]
    holidays = _among(state.calendar_set, [*excluded, *their_holidays], days)
    skipped = _among(state.calendar_set, skip_on, days) if all(map(state.calendar_set.knows, skip_on)) else set(days)
    starts: dict[date, datetime] = {}
    day = days[0]
    while day <= days[-1] and (start := first_from(terms, _midnight(day, zone))):
        if (day := wall_time(start, zone).date()) not in skipped:
            starts[day] = start.astimezone(zone)
        day += DAY
    warnings = _warnings([*run_calendars, *excluded], state.calendars, today)
    if scheduled is None:
        warnings.append("it has no schedule")
    elif scheduled.job != name:
        warnings.append(f"it has no schedule, so these are the starts of its box {scheduled.job}")
    reports = [_day(day, zone, day in starts, day in holidays, starts.get(day)) for day in days]
    return MonthsReport(name=name, kind="job" if jobs else "order", zone=zone.key, days=reports, warnings=warnings)


def _outwards(name: str | None, jobs: Mapping[str, Job]) -> Iterable[tuple[str, Job]]:
    while name and name in jobs:
        yield name, jobs[name]
        name = jobs[name].box


def _among(calendar_set: CalendarSet, names: Iterable[str | None], days: list[date]) -> set[date]:
    return {
        day
        for name in names
        if name and calendar_set.knows(name)
        for day in calendar_set.between(name, days[0], days[-1])
    }


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return instant(datetime.combine(day, time()), zone)


def _day(day: date, zone: ZoneInfo, runs: bool, holiday: bool, start: datetime | None = None) -> DayReport:
    before, after = (
        (_midnight(each, zone) - TICK).astimezone(zone).utcoffset() or timedelta(0) for each in (day, day + DAY)
    )
    change = (after - before) // timedelta(minutes=1)
    return DayReport(date=day, runs=runs, first_start=start, holiday=holiday, clock_change=change)


def _warnings(names: Iterable[str], calendars: Mapping[str, model.Calendar], today: date) -> list[str]:
    used = dict.fromkeys(each for name in names for each in built_on(name, calendars))
    notices = {name: notice_of(calendars[name], today) if name in calendars else "is not defined" for name in used}
    return [f"the calendar {name} {notice}" for name, notice in notices.items() if notice]
