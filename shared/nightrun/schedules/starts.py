"""Works out a schedule's next start as an instant."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim

from nightrun.calendars.calendar_set import CalendarSet
from nightrun.clock import instant, instants, wall_time
from nightrun.model.times.days import Days
from nightrun.model.times.schedule import DAY, Schedule, Times
from nightrun.schedules.run_days import RunDays

_SECOND = timedelta(seconds=1)
_NO_CALENDARS = CalendarSet({})


def next_start(
    schedule: Schedule, default_zone: str, after: datetime, calendar_set: CalendarSet = _NO_CALENDARS
) -> datetime | None:
    search = _Search(schedule, default_zone, after, calendar_set)
    starts = [search.next_of_line(line) for line in schedule.cron]
    for times in schedule.times or ():
        if times.at:
            starts.append(search.next_time_of_day(times))
        elif times.every:
            starts.append(_next_on_grid(times.every, search.periods(times), after))
    if schedule.calendar and not schedule.cron and schedule.times is None:
        starts.append(search.next_of_calendar(schedule.calendar))
    return min(filter(None, starts), default=None)


def next_after_pause(
    schedule: Schedule,
    default_zone: str,
    end: datetime,
    calendar_set: CalendarSet = _NO_CALENDARS,
    *,
    fresh: bool = False,
) -> datetime | None:
    """A period that joins the one before it carries on its rhythm, unless the schedule is `fresh` and has none."""
    search, starts = _Search(schedule, default_zone, end, calendar_set), []
    for times in schedule.times or ():
        if times.pause:
            rested, last_closing = end + times.pause, None
            for opening, closing in search.periods(times):
                if opening > end and (fresh or opening != last_closing):
                    starts.append(opening)
                    break
                if rested < closing:
                    starts.append(rested)
                    break
                last_closing = closing
    return min(starts, default=None)


class _Search:
    def __init__(self, schedule: Schedule, default_zone: str, after: datetime, calendar_set: CalendarSet) -> None:
        self._schedule, self._after, self._calendar_set = schedule, after, calendar_set
        self._zone, self._run_days = ZoneInfo(schedule.zone or default_zone), RunDays(schedule, calendar_set)
        self._yesterday = (wall_time(after, self._zone) - DAY).date()
        """Where a search begins, as a period may run over midnight."""

    def next_time_of_day(self, times: Times) -> datetime | None:
        return self._first([midnight + at for at in times.at] for midnight in self._midnights(times))

    def next_of_calendar(self, name: str) -> datetime | None:
        def walls(day: date) -> list[datetime]:
            rows, midnight = self._calendar_set.calendars[name].dates, datetime.combine(day, time())
            return [*rows[bisect_left(rows, midnight) : bisect_left(rows, midnight + DAY)]] or [midnight]

        return self._first(map(walls, self._run_days.of(name, Days().since, self._yesterday)))

    def periods(self, times: Times) -> Iterator[tuple[datetime, datetime]]:
        end = times.end if times.end > times.begin else times.end + DAY
        for midnight in self._midnights(times):
            opening, closing = instant(midnight + times.begin, self._zone), instant(midnight + end, self._zone)
            if closing > max(self._after, opening):
                yield opening, closing

    def next_of_line(self, line: str) -> datetime | None:
        schedule, zone, after = self._schedule, self._zone, self._after
        # Just before the clocks go back, a later instant has an earlier wall time.
        since = min(wall_time(after, zone), wall_time(after + DAY, zone) - DAY) - _SECOND
        cron = CronSim(line, since)
        if not any(schedule.allows(time(hour, minute)) for hour in cron.hours for minute in cron.minutes):
            return None
        every_hour = len(cron.hours) == 24
        best: datetime | None = None
        for wall in self._on_run_days(line, since) if schedule.calendars else cron:
            passes = instants(wall, zone)
            if best is not None and passes and passes[0] >= best:
                break
            if not (schedule.allows(wall.time()) or (passes and self._is_before_moved_closing(passes[0]))):
                continue
            if not every_hour:
                passes = [instant(wall, zone, schedule.repeated)]
            best = min(filter(None, [best, *(start for start in passes if start > after)]), default=None)
        return best and best.astimezone(UTC)

    def _is_before_moved_closing(self, start: datetime) -> bool:
        """AutoSys moves a closing that the clocks skip later, by the length of the gap."""
        if self._schedule.between is None or self._schedule.repeated == "first":
            return False
        wall = wall_time(start, self._zone)
        closing = datetime.combine(wall.date(), time()) + self._schedule.between[1]
        is_skipped = closing < wall and not instants(closing, self._zone)
        return is_skipped and start <= closing.replace(tzinfo=self._zone).astimezone(UTC)

    def _on_run_days(self, line: str, since: datetime) -> Iterator[datetime]:
        clock, *fields = line.rsplit(" ", 3)
        days = " ".join(fields)
        for day in self._run_days.of(days, partial(_cron_days, days), since.date()):
            midnight = datetime.combine(day, time())
            yield from takewhile((midnight + DAY).__gt__, CronSim(f"{clock} * * *", max(since, midnight - _SECOND)))

    def _midnights(self, times: Times) -> Iterator[datetime]:
        key = times.days, times.month_days, times.nth_weekdays, times.dates, times.months
        days = self._run_days.of(key, times.since, self._yesterday, times)
        return (datetime.combine(day, time()) for day in days)

    def _first(self, days: Iterator[list[datetime]]) -> datetime | None:
        for walls in days:
            starts = (instant(wall, self._zone, self._schedule.repeated) for wall in walls)
            if start := min((start for start in starts if start > self._after), default=None):
                return start
        return None


def _cron_days(fields: str, first: date) -> Iterator[date]:
    return (wall.date() for wall in CronSim(f"0 0 {fields}", datetime.combine(first, time()) - _SECOND))


def _next_on_grid(step: timedelta, periods: Iterator[tuple[datetime, datetime]], after: datetime) -> datetime | None:
    for opening, closing in periods:
        start = opening if opening > after else opening + ((after - opening) // step + 1) * step
        if start < closing:
            return start
    return None
