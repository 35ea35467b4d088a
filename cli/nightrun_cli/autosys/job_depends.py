"""Reports on conditions, dependants, resources and coming starts."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from nightrun_cli.api import Api
from nightrun_cli.autosys import choosing, statuses
from nightrun_cli.autosys.layout import clock, heading, row
from nightrun_cli.autosys.program import Flags, Program, moment, one_of, refuse
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.reports.as_json import Depends, ForecastRun, JobCondition, JobReport


_CURRENT = {"Job Name": 64, "Status": 15, "Date Cond?": 20, "Start Cond?": 11, "Dependent Jobs?": 15}
_TESTS = {"Atomic Condition": 61, "Current Status": 15, "T/F": 3}
_DEPENDANTS = {"Dependent Job Name": 61, "Condition": 30}
_NESTED = {"Job Name": 64, "Condition": 30}
_RESOURCES = {"Job Name": 64, "Resource": 30, "Quantity": 8}
_TIMES = {"Job Name": 64, "Next Start": 20}
_MAX_NESTING = 100
_WITHHELD = "(not your team's)"


def _report(flags: Flags) -> None:
    form = one_of(flags, "cdrt")
    if form != "t":
        refuse(flags, "FTes", f"-{form}")
    api = Api.current()
    jobs = choosing.tree(api, flags)
    lines = _times(api, jobs, flags) if form == "t" else {"c": _current, "d": _nested, "r": _resources}[form](api, jobs)
    print("\n".join(lines))


def _current(api: Api, jobs: list[tuple[int, JobReport]]) -> Iterator[str]:
    for depth, job in jobs:
        found: Depends = api.get("job/depends", job=job["job"])
        due = clock(job["next_start"]) if found["scheduled"] else "No"
        has = ["Yes" if each else "No" for each in (found["condition"], found["dependants"])]
        has[0] = "-----" if found["withheld"] else has[0]
        yield heading(_CURRENT)
        yield row(_CURRENT, " " * depth + job["job"], statuses.word(job["status"], job["noexec"]), due, *has)
        if found["withheld"]:
            yield f"\n   Condition: {_WITHHELD}"
        if found["condition"]:
            yield f"\n   Condition: {printable(found['condition'])}"
            yield heading(_TESTS).replace("\n", "\n   ")
        for test in found["tests"]:
            current = statuses.nearest(test["current"]) if test["job"] and test["current"] else test["current"]
            yield "   " + row(_TESTS, test["text"], "-----" if current is None else current, "FT"[test["holds"]])
        if found["dependants"]:
            yield heading(_DEPENDANTS).replace("\n", "\n   ")
        for name, tests in found["dependants"].items():
            yield "   " + row(_DEPENDANTS, name, ", ".join(tests) or _WITHHELD)


def _nested(api: Api, jobs: list[tuple[int, JobReport]]) -> Iterator[str]:
    """A job that several conditions name is opened once, which also ends a cycle."""
    known: dict[str, JobCondition] = {}

    def above(name: str, depth: int, seen: set[str]) -> Iterator[str]:
        if name not in known:
            rows: list[JobCondition] = api.get("job/conditions", job=name, depth=_MAX_NESTING - depth)
            known.update((each["job"], each) for each in rows)
        found = known[name]
        yield row(_NESTED, " " * depth + name, _WITHHELD if found["withheld"] else found["condition"])
        if name not in seen and depth < _MAX_NESTING:
            seen.add(name)
            for other in found["names"]:
                yield from above(other, depth + 1, seen)

    yield heading(_NESTED)
    for _, job in jobs:
        yield from above(job["job"], 0, set())


def _resources(api: Api, jobs: list[tuple[int, JobReport]]) -> Iterator[str]:
    yield heading(_RESOURCES)
    for _, job in jobs:
        found: Depends = api.get("job/depends", job=job["job"])
        for resource, amount in found["resources"].items():
            yield row(_RESOURCES, job["job"], resource, amount)


def _times(api: Api, jobs: list[tuple[int, JobReport]], flags: Flags) -> Iterator[str]:
    since = moment(flags, "F") if "F" in flags else datetime.now(UTC)
    until = moment(flags, "T").isoformat() if "T" in flags else None
    starts: dict[str, list[datetime]] = {job["job"]: [] for _, job in jobs}
    runs: list[ForecastRun] = api.get("forecast", pattern=choosing.glob(flags.get("J", "ALL")), until=until)
    for run in runs:
        if run["job"] in starts and run["start"] and (start := datetime.fromisoformat(run["start"])) >= since:
            starts[run["job"]].append(start)
    due = [(start, name) for name, own in starts.items() for start in sorted(own)[: None if "e" in flags else 1]]
    yield heading(_TIMES)
    for start, name in sorted(due) if "s" in flags else due:
        yield row(_TIMES, name, clock(start.isoformat()))


main = Program(
    "job_depends",
    """job_depends -c | -d | -r  -J JOB|ALL [-B GROUP] [-I APPLICATION] [-L DEPTH] [-w]
       job_depends -t -J JOB|ALL [-F "MM/DD/YYYY hh:mm"] [-T "MM/DD/YYYY hh:mm"] [-e] [-s]""",
    "cdrtJ:B:I:L:wF:T:es",
    _report,
    {"-j": "-J"},
)
