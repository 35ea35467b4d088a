"""Finds the jobs that use each global and each calendar."""

from collections import defaultdict
from collections.abc import Collection

from nightrun.calendars.calendar_set import built_on
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import GlobalTest, tests
from nightrun.reports.uses import CalendarUse, GlobalPage, GlobalUse, Users
from nightrun.rights.ownership import Scope
from nightrun_calendar.rules.state import Calendar, Key
from nightrun_dependencies.rules.state.night import Night
from nightrun_queries.snapshot import Snapshot


def global_uses(
    snapshot: Snapshot, *, scope: Scope, search: str, name: str, limit: int, offset: int, users: int
) -> GlobalPage:
    """With those that jobs use and nobody has set. `search` is a part of the name or the value, in any case."""
    night, wanted = snapshot.night, search.strip().casefold()
    jobs = _jobs_by_global(night)
    values = dict.fromkeys(jobs, "") | {each: row.value for each, row in night.globals.items()}
    found = sorted(
        each
        for each, value in values.items()
        if name in ("", each)
        and scope.may_read("globals", each)
        and (wanted in each.casefold() or wanted in value.casefold())
    )

    def use(each: str) -> GlobalUse:
        row = night.globals.get(each)
        value, at, by = (row.value, row.set_at, row.set_by) if row else (None, None, None)
        return GlobalUse(name=each, value=value, set_at=at, set_by=by, jobs=_first(jobs.get(each, ()), users))

    return GlobalPage(total=len(found), globals=[use(each) for each in found[offset : offset + limit]])


def _jobs_by_global(night: Night) -> dict[str, set[str]]:
    found = defaultdict(set, {name: set(jobs) for name, jobs in night.triggers.global_tests.items() if jobs})
    for name, definition in night.definitions.items():
        job = definition.job
        for used in job.globals_used():
            found[used].add(name)
        for text in filter(None, (job.box_success, job.box_failure)):
            for test in tests(parse_condition(text).condition):
                if isinstance(test, GlobalTest):
                    found[test.name].add(name)
    return found


def calendar_uses(snapshot: Snapshot, *, name: str, users: int) -> list[CalendarUse]:
    """Whoever uses a calendar also uses those that it builds on."""
    state = snapshot.calendar
    found: defaultdict[str, set[Key]] = defaultdict(set)
    for named, keys in _naming(state).items():
        for each in built_on(named, state.calendars):
            found[each] |= keys

    def of_kind(calendar: str, kind: str) -> Users:
        return _first([user for its_kind, user in found[calendar] if its_kind == kind], users)

    return [
        CalendarUse(name=each, jobs=of_kind(each, "jobs"), orders=of_kind(each, "orders"))
        for each in sorted(state.calendars)
        if name in ("", each)
    ]


def _naming(state: Calendar) -> dict[str, set[Key]]:
    """In their schedule, in a shared one or its substitutes, or in `skip_on`."""
    found = defaultdict(set, {name: set(keys) for name, keys in state.calendar_users.items()})
    for name, shared in state.shared.items():
        for calendar in shared.schedule.calendars:
            found[calendar].update(state.users.get(name, ()), state.users.get(shared.schedule.replaces or "", ()))
    for calendar, jobs in state.skipping.items():
        found[calendar].update(("jobs", job) for job in jobs)
    return found


def _first(names: Collection[str], most: int) -> Users:
    return Users(total=len(names), names=sorted(names)[:most])
