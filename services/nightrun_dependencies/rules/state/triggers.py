"""Which jobs wait for which job, global or event."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Condition, GlobalTest, JobTest, foreign_name, tests
from nightrun.model.job import Job


def foreign_in(*conditions: str | None) -> set[str]:
    """The jobs of other instances that they name."""
    found: set[str] = set()
    for text in conditions:
        if text and "^" in text:
            named = tests(parse_condition(text).condition)
            found.update(test.subject for test in named if isinstance(test, JobTest) and test.instance)
    return found


class Triggers:
    def __init__(self) -> None:
        self.conditions: dict[str, Condition] = {}
        self.job_tests: defaultdict[str, dict[str, list[JobTest]]] = defaultdict(dict)
        """By the job that they name, then by the job whose condition they are in. So are `global_tests`."""
        self.global_tests: defaultdict[str, dict[str, list[GlobalTest]]] = defaultdict(dict)
        self.listeners: defaultdict[str, set[str]] = defaultdict(set)
        """Jobs, by their `on_event`."""
        self.foreign_endings: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """Boxes, by the other instances' jobs that their `box_success` or `box_failure` names."""

    def index(self, name: str, condition: str | None, event: str | None) -> None:
        if event:
            self.listeners[event].add(name)
        if condition:
            self.conditions[name] = parse_condition(condition).condition
            for test in tests(self.conditions[name]):
                if not isinstance(test, JobTest):
                    self.global_tests[test.name].setdefault(name, []).append(test)
                else:
                    self.job_tests[test.subject].setdefault(name, []).append(test)

    def unindex(self, name: str, event: str | None) -> None:
        if event:
            self.listeners[event].discard(name)
        for test in tests(self.conditions.pop(name)) if name in self.conditions else ():
            (self.job_tests[test.subject] if isinstance(test, JobTest) else self.global_tests[test.name]).pop(
                name, None
            )

    def absorb(self, other: "Triggers") -> None:
        self.conditions.update(other.conditions)
        for name in ("job_tests", "global_tests", "listeners", "foreign_endings"):
            own = getattr(self, name)
            for subject, jobs in getattr(other, name).items():
                if (had := own.setdefault(subject, jobs)) is not jobs:
                    had.update(jobs)

    def index_endings(self, name: str, job: Job) -> None:
        for subject in foreign_in(job.box_success, job.box_failure) if job.is_box else ():
            self.foreign_endings[subject][name] = None

    def unindex_endings(self, name: str, job: Job) -> None:
        for subject in foreign_in(job.box_success, job.box_failure) if job.is_box else ():
            self.foreign_endings[subject].pop(name, None)

    def forget(self, names: set[str]) -> None:
        """Unlike `unindex`, it relies neither on their rows nor on the indexes' agreeing about them."""
        for name in names:
            self.conditions.pop(name, None)
        for jobs in self.listeners.values():
            jobs -= jobs & names
        for by_job in self._with_any(names):
            for name in by_job.keys() & names:
                del by_job[name]

    def put_in_order(self, names: set[str], in_order: Callable[[Iterable[str]], list[str]]) -> None:
        """Jobs are woken in the order in which they were indexed, and these have been indexed out of turn."""
        for by_job in self._with_any(names):
            for name in in_order(by_job):
                by_job[name] = by_job.pop(name)

    def _with_any(self, names: set[str]) -> list[dict[str, Any]]:
        indexes: tuple[dict[str, Any], ...] = (self.job_tests, self.global_tests, self.foreign_endings)
        return [by_job for index in indexes if names for by_job in index.values() if not names.isdisjoint(by_job)]

    def named_of(self, instance: str) -> list[str]:
        """That instance's jobs that any condition names."""
        suffix, indexes = foreign_name("", instance), (self.job_tests, self.foreign_endings)
        named = {subject for index in indexes for subject in index if subject.endswith(suffix) and index[subject]}
        return sorted(subject.removesuffix(suffix) for subject in named)
