"""Which jobs wait for which job, global or event."""

from collections import defaultdict

from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Condition, GlobalTest, JobTest, tests


class Triggers:
    def __init__(self) -> None:
        self.conditions: dict[str, Condition] = {}
        self.job_tests: defaultdict[str, dict[str, list[JobTest]]] = defaultdict(dict)
        """By the job that they name, then by the job whose condition they are in. So are `global_tests`."""
        self.global_tests: defaultdict[str, dict[str, list[GlobalTest]]] = defaultdict(dict)
        self.listeners: defaultdict[str, set[str]] = defaultdict(set)
        """Jobs, by their `on_event`."""

    def index(self, name: str, condition: str | None, event: str | None) -> None:
        if event:
            self.listeners[event].add(name)
        if condition:
            self.conditions[name] = parse_condition(condition).condition
            for test in tests(self.conditions[name]):
                if not isinstance(test, JobTest):
                    self.global_tests[test.name].setdefault(name, []).append(test)
                elif not test.instance:
                    self.job_tests[test.job].setdefault(name, []).append(test)

    def unindex(self, name: str, event: str | None) -> None:
        if event:
            self.listeners[event].discard(name)
        for test in tests(self.conditions.pop(name)) if name in self.conditions else ():
            (self.job_tests[test.job] if isinstance(test, JobTest) else self.global_tests[test.name]).pop(name, None)
