"""Divides the estate into parts that can be played one without another, and says which parts follow which.

A part is a top-level job with all that is inside it, or a chain with its jobs. Jobs that act on each other both ways,
such as those that `n()` keeps apart, are in one part. A condition leads from one part to another, except
that a short row of jobs is kept together, as a plan for each would cost more than it saves.
"""

from collections import defaultdict
from collections.abc import Iterator

from nightrun.closure import closure
from nightrun.model.chain import chain_and_id
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, Test, tests
from nightrun_dependencies.rules.state.night import Night

_SHORT_ROW = 32


class Parts:
    """Each has the name of its first job."""

    def __init__(self, night: Night) -> None:
        self.of: dict[str, str] = {}
        """By job or chain."""
        self.members: dict[str, list[str]] = {}
        self.inputs: defaultdict[str, set[str]] = defaultdict(set)
        """The jobs outside a part that its conditions and deadlines depend on."""
        self.outputs: defaultdict[str, set[str]] = defaultdict(set)
        """A part's jobs that are inputs of others."""
        self.after: defaultdict[str, set[str]] = defaultdict(set)
        self.by_global: defaultdict[str, set[str]] = defaultdict(set)
        self.foreign: defaultdict[str, set[str]] = defaultdict(set)
        """The jobs of other instances that a part's conditions name."""
        self.of_board: dict[str, str] = {}
        """The chains that use a board are in one part, as are those that send each other orders."""
        self.kept_resources: set[str] = set()
        self.origins = {name: night.origins.of(name) for name in night.origins.timed}
        self.gates = {name: gates for name in self.origins if (gates := night.origins.gates_of(name))}
        names = [*night.in_order(night.definitions.rows), *night.chains]
        named = {name: list(_tests_of(night, name)) for name in night.definitions.rows}
        ties: defaultdict[str, list[str]] = defaultdict(list)
        for one, other in _ties(night, named):
            ties[one].append(other)
            ties[other].append(one)
        for name in dict.fromkeys(names):
            if name not in self.of:
                self.of |= dict.fromkeys(closure([name], lambda each: ties.get(each, ())), name)
            self.members.setdefault(self.of[name], []).append(name)
        self._join_rows(named)
        self.of_board |= {board: self.of[chain] for chain, board in _uses_of_boards(night)}
        for name, its_tests in named.items():
            self._link(night, name, its_tests)

    def find(self, name: str) -> str | None:
        """The name may be an order's."""
        return self.of.get(name) or self.of.get(chain_and_id(name)[0])

    def before(self, part: str) -> Iterator[str]:
        return (self.of[job] for job in self.inputs.get(part, ()))

    def shape(self, part: str) -> int | None:
        """A plan that was made for a part of another shape is of no use."""
        members = self.members.get(part)
        return hash((tuple(members), frozenset(self.outputs.get(part, ())))) if members else None

    def _join_rows(self, named: dict[str, list[Test]]) -> None:
        for part, members in list(self.members.items()):
            if len(members) >= _SHORT_ROW:
                continue
            before = {
                self.of.get(t.subject, part) for name in members for t in named.get(name, ()) if isinstance(t, JobTest)
            } - {part}
            if len(before) == 1 and len(row := self.members[first := before.pop()]) + len(members) <= _SHORT_ROW:
                row += self.members.pop(part)
                self.of |= dict.fromkeys(members, first)

    def _link(self, night: Night, name: str, its_tests: list[Test]) -> None:
        part, job = self.of[name], night.job(name)
        tested = (test.subject for test in its_tests if isinstance(test, JobTest))
        for other in (*tested, *self.origins.get(name, ()), *self.gates.get(name, ())):
            if other in night.jobs.rows and (source := self.of[other]) != part:
                self.inputs[part].add(other)
                self.outputs[source].add(other)
                self.after[source].add(part)
        for used in (*(test.name for test in its_tests if not isinstance(test, JobTest)), *job.globals_used()):
            self.by_global[used].add(part)
        for test in its_tests:
            if isinstance(test, JobTest) and test.instance:
                self.foreign[part].add(test.subject)
        self.kept_resources.update(job.keep_resources)


def _tests_of(night: Night, name: str) -> Iterator[Test]:
    row = night.definitions.rows[name]
    yield from row.job.all_tests()
    for text in filter(None, (night.jobs.rows[name].override.get("condition"), row.move and row.move.condition)):
        yield from tests(parse_condition(text).condition)


def _ties(night: Night, named: dict[str, list[Test]]) -> Iterator[tuple[str, str]]:
    jobs = night.jobs.rows
    for name, row in night.definitions.rows.items():
        guarded = (test.subject for test in named[name] if isinstance(test, JobTest) and test.kind == "n")
        listeners = night.triggers.listeners.get(row.job.overdue_event or "", ())
        yield from ((name, other) for other in (*row.boxes, *guarded, *listeners) if other in jobs)
        yield from ((name, new.chain) for new in row.job.on_exit if new.chain in night.chains)
    for name, defined in night.chains.items():
        yield from ((name, step.job) for step in defined.chain.steps.values() if step.job and step.job in jobs)
    for target, senders in night.chains.sending.items():
        yield from ((target, sender) for sender, _ in senders if target in night.chains)
    first_users: dict[str, str] = {}
    yield from ((chain, first_users.setdefault(board, chain)) for chain, board in _uses_of_boards(night))


def _uses_of_boards(night: Night) -> Iterator[tuple[str, str]]:
    for name, defined in night.chains.items():
        yield from ((name, board) for step in defined.chain.steps.values() for board in step.boards)
