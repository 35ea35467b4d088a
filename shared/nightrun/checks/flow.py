"""Conditions that are valid, and cost a night all the same."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta

from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Condition, JobTest, Join, as_text
from nightrun.model.estate import Origin, Problem
from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around

_NAMED = 8


def check_flow(jobs: Mapping[str, Job], loaded: Mapping[str, Origin]) -> list[Problem]:
    needs, awaited = _needs_upstream(jobs, loaded)
    found = list(_cycles(needs, awaited, loaded))
    for name in filter(needs.get, loaded):
        tests = needs[name]
        if len(tests) > 1:
            found += _fires_twice(jobs, name, tests)
        for test in tests:
            if test.kind in "ft":
                found += _keeps_box_open(jobs, name, test)
                break
    return [
        Problem(
            file=loaded[name].file, line=loaded[name].line, severity="warning", code=code, message=f"job {name}: {text}"
        )
        for name, code, text in found
    ]


def _needs_upstream(
    jobs: Mapping[str, Job], loaded: Mapping[str, Origin]
) -> tuple[dict[str, list[JobTest]], dict[str, list[str]]]:
    """Of the loaded jobs and of all that they wait for, which in a small load is little of the estate.

    It also gives whom each job awaits, unless that job is known to be free to start.
    """
    needs: dict[str, list[JobTest]] = {}
    awaited: dict[str, list[str]] = {}
    names = list(loaded)
    for name in names:
        if name not in needs and (job := jobs.get(name)):
            tests = _necessary(parse_condition(job.condition).condition) if job.condition else []
            others = [test.job for test in tests] if tests else []
            if job.box:
                others.append(job.box)
            for other in others:
                if other in awaited or (other not in needs and other in jobs):
                    awaited[name] = others
                    names += others
                    break
            needs[name] = tests
    return needs, awaited


def _necessary(condition: Condition) -> list[JobTest]:
    """The results without which it cannot hold. `n` asks for none."""
    if isinstance(condition, JobTest):
        return [] if condition.kind == "n" or condition.instance else [condition]
    if isinstance(condition, Join) and condition.operator == "&":
        return [test for part in condition.parts for test in _necessary(part)]
    return []


def _cycles(
    needs: Mapping[str, list[JobTest]], awaited: Mapping[str, list[str]], loaded: Mapping[str, Origin]
) -> Iterator[tuple[str, str, str]]:
    """Takes away every job that could start. Each that is left waits for another that is left."""
    awaits = {name: {other: None for other in others if other in awaited} for name, others in awaited.items()}
    awaited_by = defaultdict(list)
    for name, others in awaits.items():
        for other in others:
            awaited_by[other].append(name)
    free = [name for name, others in awaits.items() if not others]
    while free:
        for name in awaited_by[gone := free.pop()]:
            del awaits[name][gone]
            if not awaits[name]:
                free.append(name)
    seen: set[str] = set()
    for name in filter(awaits.get, awaits):
        trail: list[str] = []
        while name not in seen:
            seen.add(name)
            trail.append(name)
            name = next(iter(awaits[name]))
        cycle = trail[trail.index(name) :] if name in trail else []
        # One made of boxes alone is reported as that.
        if blamed := next((each for each in cycle if each in loaded and needs.get(each)), None):
            at = cycle.index(blamed)
            path = " -> ".join([*(cycle[at:] + cycle[:at])[:_NAMED], "..." if len(cycle) > _NAMED else blamed])
            yield blamed, "cycle", f"it waits for itself ({path}), so only an operator can start it the first time"


def _fires_twice(jobs: Mapping[str, Job], name: str, tests: list[JobTest]) -> Iterator[tuple[str, str, str]]:
    job = jobs[name]
    # A box resets its members together, so none of their results outlasts another's.
    if job.box or job.schedule or job.on_event:
        return
    lasting = {test.job: test for test in tests if test.kind in "sd" and test.look_back is None and test.job in jobs}
    if len({_outermost(jobs, other) for other in lasting}) < 2:
        return
    cure = " & ".join(as_text(JobTest(test.kind, test.job, timedelta(0))) for test in list(lasting.values())[:_NAMED])
    yield (
        name,
        "fires-twice",
        f"old successes still count, so it will start after each of its predecessors: write {cure}",
    )


def _keeps_box_open(jobs: Mapping[str, Job], name: str, failure: JobTest) -> Iterator[tuple[str, str, str]]:
    box = jobs[name].box
    if box and box in jobs and not jobs[box].box_success:
        cure = f"give {box} a box_success, or move this job out of it"
        yield (
            name,
            "keeps-box-open",
            f"on a night without {as_text(failure)} it never runs, and {box} never ends: {cure}",
        )


def _outermost(jobs: Mapping[str, Job], name: str) -> str:
    return [name, *boxes_around(jobs[name], jobs.get)][-1]
