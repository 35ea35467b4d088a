"""Schedules that can never start a run. The search is the calendar service's own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from nightrun.calendars.calendar_set import CalendarSet, built_on
from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around, zone_of
from nightrun.model.times.schedule import DAY, Schedule
from nightrun.schedules.terms import Term, excluded_until, first_from, first_kept, terms_in
from nightrun.windows.run_window import late_until

_MOST_FOUND = 200
"""Different schedules. Finding a start is quick, but showing that there is none takes a search of years."""

Subject = tuple[str, str]
"""A definition's kind and name."""


class _Timing(NamedTuple):
    """All that a job's starts follow from. Many jobs share few of these."""

    schedule: Schedule
    zone: str
    skip_on: str | None = None
    run_window: str | None = None
    member_zone: str | None = None
    """If the schedule is that of a box around the job: the zone of the job's own `skip_on` and `run_window`."""


def check_schedules(
    definitions: Definitions,
    origins: Mapping[str, Mapping[str, Origin]],
    special: Mapping[str, Job],
    *,
    now: datetime,
    zone: str,
) -> Iterator[Problem]:
    """Every calendar among `definitions` must be valid."""
    check, found = _Check(definitions, origins, now, zone), 0
    verdicts: dict[_Timing, str | None] = {}
    for subject, timing in check.timings(special):
        if not (at := check.blamed(subject, timing)):
            continue
        if found < _MOST_FOUND and timing not in verdicts:
            verdicts[timing] = check.judge(timing)
            found += verdicts[timing] is not None
            if found == _MOST_FOUND:
                message = f"{_MOST_FOUND} different schedules never fire, and no more were searched: mend these first"
                yield Problem(file=at.file, line=at.line, severity="warning", code="never-runs", message=message)
        if verdict := verdicts.get(timing):
            message = f"{subject[0].removesuffix('s')} {subject[1]}: {verdict}"
            yield Problem(file=at.file, line=at.line, severity="warning", code="never-runs", message=message)


class _Check:
    def __init__(
        self, estate: Definitions, origins: Mapping[str, Mapping[str, Origin]], now: datetime, zone: str
    ) -> None:
        self.estate, self.origins, self.now, self.zone = estate, origins, now, zone
        self.calendar_set = CalendarSet(estate.calendars)
        self.substitutes: defaultdict[str | None, list[str]] = defaultdict(list)
        for name in sorted(estate.schedules):
            self.substitutes[estate.schedules[name].replaces].append(name)

    def timings(self, special: Mapping[str, Job]) -> Iterator[tuple[Subject, _Timing]]:
        jobs, loaded = self.estate.jobs, self.origins
        names = jobs if loaded.get("calendars") or loaded.get("schedules") else special
        for name in names:
            if (job := jobs.get(name)) and job.schedule and (job.skip_on or job.run_window or _may_miss(job.schedule)):
                yield ("jobs", name), _Timing(job.schedule, self._zone_of(job), job.skip_on, job.run_window)
        has_box = any(name in jobs and jobs[name].is_box for name in loaded.get("jobs", ()))
        for name in jobs if has_box else names:
            if (job := jobs.get(name)) and (job.skip_on or job.run_window) and (timing := self._timing_in_box(job)):
                yield ("jobs", name), timing
        for name, order in self.estate.orders.items():
            if order.schedule:
                yield ("orders", name), _Timing(order.schedule, self.zone)
        for name, shared in self.estate.schedules.items():
            # A substitute that has had its time has done no harm.
            if not shared.valid_to or shared.valid_to.date() > (self.now + DAY).date():
                yield ("schedules", name), _Timing(shared, self.zone)

    def _zone_of(self, job: Job) -> str:
        return zone_of(job, self.estate.jobs.get) or self.zone

    def _timing_in_box(self, job: Job) -> _Timing | None:
        """Of a member that is ready as soon as a box starts. What waits for more may be ready at any time."""
        if job.condition or (job.schedule and (job.schedule.use or _means_to_start(job.schedule))):
            return None
        for box in boxes_around(job, self.estate.jobs.get).values():
            if box.condition or box.window or box.run_window:
                return None
            if box.schedule:
                return _Timing(box.schedule, self._zone_of(box), job.skip_on, job.run_window, self._zone_of(job))
        return None

    def blamed(self, subject: Subject, timing: _Timing) -> Origin | None:
        """The definition itself if it was just loaded, or else one that was, and that its starts follow from."""
        if at := self.origins.get(subject[0], {}).get(subject[1]):
            return at
        shared = self._shared(timing.schedule)
        schedules = (timing.schedule, *(self.estate.schedules[name] for name in shared))
        named = (*(name for each in schedules for name in each.calendars), *filter(None, [timing.skip_on]))
        boxes = boxes_around(self.estate.jobs[subject[1]], self.estate.jobs.get) if timing.member_zone else {}
        parts = [*(("jobs", name) for name in boxes), *(("schedules", name) for name in shared)]
        parts += [("calendars", each) for name in named for each in built_on(name, self.estate.calendars)]
        return next(filter(None, (self.origins.get(kind, {}).get(name) for kind, name in parts)), None)

    def judge(self, timing: _Timing) -> str | None:
        shared = [self.estate.schedules[name] for name in self._shared(timing.schedule)]
        terms = terms_in(timing.schedule, shared, timing.zone, self.calendar_set)
        in_force = [term.schedule for term in terms if term.end > self.now]
        if timing.schedule.once or (shared and shared[0].once) or not any(map(_means_to_start, in_force)):
            return None
        # One that is not defined has a warning of its own.
        if not all(self.calendar_set.knows(name) for schedule in in_force for name in schedule.calendars):
            return None
        if start := first_from(terms, self.now):
            return self._all_skipped(timing, terms, start)
        return None if timing.member_zone else f"it is never due: {self._cause(terms[-1], timing)}"

    def _shared(self, schedule: Schedule) -> list[str]:
        use = schedule.use or ""
        return [use, *self.substitutes[use]] if use in self.estate.schedules else []

    def _cause(self, term: Term, timing: _Timing) -> str:
        def is_due(schedule: Schedule) -> bool:
            return first_from([Term(schedule, term.zone, self.calendar_set)], self.now) is not None

        schedule = term.schedule
        if schedule.between and not is_due(schedule.model_copy(update={"calendar": None, "exclude": ()})):
            if timing.run_window:
                return f"none of its times falls in its run_window {timing.run_window}"
            return "none of its times falls within `between`"
        if schedule.exclude and is_due(schedule.model_copy(update={"exclude": ()})):
            return f"all its days are excluded by {', '.join(schedule.exclude[:5])}"
        if schedule.calendar:
            return f"the calendar {schedule.calendar} has none of its days from now on"
        if any(times.dates for times in schedule.times or ()):
            return "none of its dates is still to come"
        return "no year has the days that it names"

    def _all_skipped(self, timing: _Timing, terms: list[Term], first: datetime) -> str | None:
        zone, causes = ZoneInfo(timing.member_zone or timing.zone), dict[str, None]()
        calendar = timing.skip_on if timing.skip_on and self.calendar_set.knows(timing.skip_on) else None

        def skipped_until(start: datetime) -> datetime | None:
            if calendar and (later := excluded_until(self.calendar_set, calendar, zone, start)):
                causes[f"on a day of the calendar {calendar}"] = None
                return later
            if timing.run_window and (later := late_until(timing.run_window, zone, start)):
                causes[f"past its run_window {timing.run_window}"] = None
                return later
            return None

        if first_kept(terms, first, skipped_until):
            return None
        skipped = "it is skipped at every start of its box" if timing.member_zone else "every start in sight is skipped"
        return f"it never runs: {skipped}, as it is {' or '.join(causes)}"


def _may_miss(schedule: Schedule) -> bool:
    """Most schedules are cron lines that only name weekdays, and need no search."""
    is_weekly = any(line.split()[-3:-1] == ["*", "*"] for line in schedule.cron)
    return not is_weekly or bool(schedule.calendars or schedule.between)


def _means_to_start(schedule: Schedule) -> bool:
    """`times: []` says that it is meant never to be due."""
    return bool(schedule.cron or schedule.times or (schedule.calendar and schedule.times is None))
