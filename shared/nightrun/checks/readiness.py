"""What an estate needs before its first night, and how many of its jobs can run once it has that."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import get_args

from nightrun.calendars.calendar_set import built_on
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Condition, GlobalTest, JobTest, Join
from nightrun.model.estate import Definitions, Load, Problem
from nightrun.model.grants import CommonGrants, Grant
from nightrun.model.job import Job
from nightrun.model.placement import machines_of
from nightrun.model.sendevents import COMMANDS_ON_JOBS
from nightrun.model.status import Status
from nightrun.model.values import Frozen

_SENDEVENT = re.compile(r"(?<![\w.-])sendevent(?![\w./-])([^\n;|&]*)")
_EVENT = re.compile(r"""\s-E\s*["']?(\w+)""")
_UNSETS = re.compile(r"=DELETE\b")
_COMMANDS = {event: verb for event, verb in COMMANDS_ON_JOBS.items() if verb in get_args(Grant)} | {"SET_GLOBAL": "set"}
_EXAMPLES = 3
UNKNOWN_EVENT = "(the event is not written out)"


class Need(Frozen):
    name: str
    jobs: int
    """How many need it."""
    examples: tuple[str, ...]


class Readiness(Frozen):
    needs: dict[str, list[Need]]
    """By kind, with the most needed first."""
    jobs: int
    can_run: int
    faulty: int
    unsupported: int
    behind: int
    """Sound in themselves, but their box or their condition needs a job that cannot run or is not there."""


def readiness(load: Load, problems: Iterable[Problem]) -> Readiness:
    jobs, named = load.definitions.jobs, load.origins.get("jobs", {})
    users: dict[str, defaultdict[str, list[str]]] = {
        kind: defaultdict(list) for kind in ("agents", "owners", "globals", "calendars", "instances", "grants", "jobs")
    }
    unsupported = set()
    for name, job in jobs.items():
        if job.unsupported:
            unsupported.add(name)
        for kind, needed in dict.fromkeys(_needs(job, load.definitions, named)):
            users[kind][needed].append(name)
    blamed = {p.message[4:].partition(": ")[0] for p in problems if p.severity == "error" and p.message[:4] == "job "}
    faulty = (named.keys() - jobs.keys()) | (blamed & named.keys())
    unsupported -= faulty
    behind = _Blockage(jobs, faulty | users["jobs"].keys(), unsupported).spread() - faulty - unsupported
    return Readiness(
        needs={kind: _ranked(needed) for kind, needed in users.items()},
        jobs=len(named),
        can_run=len(named) - len(faulty) - len(unsupported) - len(behind),
        faulty=len(faulty),
        unsupported=len(unsupported),
        behind=len(behind),
    )


def _ranked(users: Mapping[str, list[str]]) -> list[Need]:
    ranked = sorted(users.items(), key=lambda each: (-len(each[1]), each[0]))
    return [Need(name=name, jobs=len(jobs), examples=tuple(jobs[:_EXAMPLES])) for name, jobs in ranked]


def _needs(job: Job, estate: Definitions, named: Container[str]) -> Iterator[tuple[str, str]]:
    if job.box and job.box not in named:
        yield "jobs", job.box
    for test in job.all_tests():
        if isinstance(test, GlobalTest):
            yield "globals", test.name
        elif test.instance:
            yield "instances", test.instance
        elif test.job not in named:
            yield "jobs", test.job
    if job.schedule or job.skip_on:
        used = [*(job.schedule.calendars if job.schedule else ()), *filter(None, [job.skip_on])]
        needed = (each for name in used for each in built_on(name, estate.calendars))
        yield from (("calendars", name) for name in needed if name not in estate.calendars)
    if job.is_box:
        return
    for agent in machines_of(job, estate):
        yield "agents", agent
    if job.owner:
        yield "owners", job.owner
    for name in job.globals_used():
        yield "globals", name
    if job.command and "sendevent" in job.command:
        common = estate.installation.get("grants")
        granted = {*job.grants, *(common.commands if isinstance(common, CommonGrants) else ())}
        yield from (("grants", grant) for grant in _grants(job.command) if grant not in granted)


def _grants(command: str) -> Iterator[str]:
    for flags in _SENDEVENT.findall(command):
        if not (event := _EVENT.search(flags)):
            yield UNKNOWN_EVENT
        elif (grant := _COMMANDS.get(event[1].upper())) and grant != "start":  # That one starts a child.
            yield "unset" if grant == "set" and _UNSETS.search(flags) else grant


class _Blockage:
    """Follows what cannot run to all that waits for it. Any other result is taken to be possible."""

    def __init__(self, jobs: Mapping[str, Job], absent: set[str], unsupported: set[str]) -> None:
        self._jobs = jobs
        self._never_start = set(absent)
        self._never_succeed = absent | {name for name in unsupported if not self._is_bypassed(name)}
        self._never_end = set(absent)

    def spread(self) -> set[str]:
        """Returns the defined jobs that never start."""
        pending = list(self._never_succeed)
        dependants = self._dependants() if pending else {}
        unsound, endless = set[str](), set[str]()
        while pending:
            changed = pending.pop()
            affected = list(dependants.get(changed, ()))
            if (job := self._jobs.get(changed)) and job.box and not self._is_bypassed(changed):
                unsound.add(job.box)
                if changed in self._never_end:
                    endless.add(job.box)
                affected.append(job.box)
            pending += [name for name in affected if self._worsens(name, name in unsound, name in endless)]
        return self._never_start & self._jobs.keys()

    def _dependants(self) -> dict[str, list[str]]:
        found: defaultdict[str, list[str]] = defaultdict(list)
        for name, job in self._jobs.items():
            if job.box:
                found[job.box].append(name)
            for test in job.all_tests():
                if isinstance(test, JobTest) and not test.instance:
                    found[test.job].append(name)
        return found

    def _worsens(self, name: str, has_unsound_member: bool, has_endless_member: bool) -> bool:
        if name in self._never_start or (job := self._jobs.get(name)) is None:
            return False
        box = self._jobs.get(job.box or "")
        if job.box in self._never_start or (box and box.unsupported) or not self._can_hold(job.condition):
            marks = [self._never_start, self._never_succeed, self._never_end]
        elif job.box_success:
            marks = [] if self._can_hold(job.box_success) else [self._never_succeed]
        else:
            marks = [self._never_succeed] * has_unsound_member
            marks += [self._never_end] * (has_endless_member and not job.box_failure and not job.terminate_after)
        fresh = [names for names in marks if name not in names]
        for names in fresh:
            names.add(name)
        return bool(fresh)

    def _can_hold(self, text: str | None) -> bool:
        return text is None or self._is_possible(parse_condition(text).condition)

    def _is_possible(self, condition: Condition) -> bool:
        if isinstance(condition, Join):
            return (all if condition.operator == "&" else any)(map(self._is_possible, condition.parts))
        if not isinstance(condition, JobTest) or condition.instance or condition.kind == "n":
            return True
        ruled_out = self._never_succeed if condition.kind in "se" else self._never_end
        return condition.job not in ruled_out or self._is_bypassed(condition.job)

    def _is_bypassed(self, name: str) -> bool:
        return name in self._jobs and self._jobs[name].initial_status in (Status.ON_ICE, Status.ON_NOEXEC)
