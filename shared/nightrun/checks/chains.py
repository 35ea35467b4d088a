"""Rules that span chains, orders, schedules and the jobs that they name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Literal

from nightrun.errors import did_you_mean
from nightrun.model.boards import Board
from nightrun.model.chain import Chain, StandingOrder, chain_and_id, steps_named_by
from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.exit_orders import ExitOrder
from nightrun.model.job import Job
from nightrun.model.times.schedule import Schedule

_SUGGESTION_BUDGET = 30_000


def check_chains(
    definitions: Definitions, origins: Mapping[str, Mapping[str, Origin]], special: Mapping[str, Job], *, whole: bool
) -> Iterator[Problem]:
    check = _Check(definitions, origins, whole)
    for name, chain in definitions.chains.items():
        yield from check.steps(name, chain)
        if check.is_loaded("chains", name):
            yield from check.chain(name, chain)
    yield from check.lock_circle()
    for name, job in special.items():
        if job.on_exit:
            yield from check.exit_orders("jobs", name, job.on_exit)
    for name, board in definitions.boards.items():
        if check.is_loaded("boards", name):
            yield from check.board(name, board)
    for name, order in definitions.orders.items():
        if check.is_loaded("orders", name):
            yield from check.order(name, order)
    for kind in ("jobs", "orders"):
        defined = definitions.of_kind(kind)
        for name in special if kind == "jobs" else origins.get(kind, ()):
            if (definition := defined.get(name)) and definition.schedule:
                yield from check.own_schedule(kind, name, definition.schedule)
    for name, schedule in definitions.schedules.items():
        if check.is_loaded("schedules", name):
            yield from check.shared_schedule(name, schedule)


class _Check:
    def __init__(self, definitions: Definitions, origins: Mapping[str, Mapping[str, Origin]], whole: bool) -> None:
        self.definitions, self.origins, self.whole = definitions, origins, whole
        self.budget = _SUGGESTION_BUDGET

    def is_loaded(self, kind: str, name: str) -> bool:
        return name in self.origins.get(kind, ())

    def steps(self, name: str, chain: Chain) -> Iterator[Problem]:
        for label, step in chain.steps.items():
            if not step.job or not (job := self.definitions.jobs.get(step.job)) or not (flaw := _unfit_for_orders(job)):
                continue
            if self.is_loaded("chains", name):
                yield self._problem("chains", name, "error", "bad-step", f"step {label} names {step.job}, which {flaw}")
            elif self.is_loaded("jobs", step.job):
                yield self._problem("jobs", step.job, "error", "bad-step", f"it {flaw}, but chain {name} runs it")

    def chain(self, name: str, chain: Chain) -> Iterator[Problem]:
        for reason in chain.unsupported:
            yield self._problem("chains", name, "warning", "unsupported", f"{reason}; its orders will fail")
        for job in dict.fromkeys(step.job for step in chain.steps.values()):
            yield from self._defined("chains", name, "jobs", job)
        for label, step in chain.steps.items():
            for lock, share in step.locks.items():
                yield from self._defined("chains", name, "locks", lock)
                limit = self.definitions.locks[lock].max_shared if lock in self.definitions.locks else None
                if share != "all" and limit is not None and share > limit:
                    message = f"step {label} takes {share} of lock {lock}, whose limit is {limit}"
                    yield self._problem("chains", name, "error", "bad-value", message)
        for board in dict.fromkeys(board for step in chain.steps.values() for board in step.boards):
            yield from self._defined("chains", name, "boards", board)
        for new in (step.order for step in chain.steps.values() if step.order):
            yield from self._defined("chains", name, "chains", new.chain)
            yield from self._steps_of("chains", name, new.chain, (new.step, *steps_named_by(new)))
        yield from self.exit_orders("chains", name, (new for step in chain.steps.values() for new in step.on_exit))
        for source in chain.files:
            try:
                re.compile(source.regex or "")
            except (re.error, RecursionError, OverflowError) as error:
                message = f"{source.regex!r} is not a regular expression: {error}"
                yield self._problem("chains", name, "error", "bad-value", message)

    def lock_circle(self) -> Iterator[Problem]:
        """Of orders that hold one lock while they wait for another. A step is a pair here, and a lock is a name."""
        graph = TopologicalSorter[str | tuple[str, str]]()
        for name, chain in self.definitions.chains.items():
            for nested in (label for label, step in chain.steps.items() if step.locks and step.within):
                for (_, held), (label, wanted) in list(pairwise(chain.locks_at(nested)))[-1:]:
                    graph.add((name, label), *held)
                    for lock in wanted:
                        graph.add(lock, (name, label))
        try:
            graph.prepare()
        except CycleError as error:
            circle = error.args[1][1:]
            locks = ", ".join(sorted(each for each in circle if isinstance(each, str))[:10])
            for name, label in (each for each in circle if isinstance(each, tuple)):
                if self.is_loaded("chains", name):
                    message = f"step {label} and others take the locks {locks} in opposite orders, and may deadlock"
                    yield self._problem("chains", name, "warning", "deadlock", message)

    def order(self, name: str, order: StandingOrder) -> Iterator[Problem]:
        for reason in order.unsupported:
            yield self._problem("orders", name, "warning", "unsupported", f"{reason}; sending it will fail")
        chain_name, order_id = chain_and_id(name)
        if not (chain_name and order_id):
            yield self._problem("orders", name, "error", "bad-name", "an order is named CHAIN,ID")
            return
        yield from self._defined("orders", name, "chains", chain_name)
        named = order.step, order.end_step, *steps_named_by(order)
        yield from self._steps_of("orders", name, chain_name, named)
        chain = self.definitions.chains.get(chain_name)
        # One that is sent on request may be given the rest then.
        if chain and order.schedule and (fault := chain.fault_in(order.params)):
            yield self._problem("orders", name, "warning", "bad-value", f"{fault}; sending it will fail")

    def exit_orders(self, kind: str, name: str, orders: Iterable[ExitOrder]) -> Iterator[Problem]:
        for chain, step in dict.fromkeys((new.chain, new.step) for new in orders):
            yield from self._defined(kind, name, "chains", chain)
            yield from self._steps_of(kind, name, chain, (step,))

    def board(self, name: str, board: Board) -> Iterator[Problem]:
        for reason in board.unsupported:
            yield self._problem("boards", name, "warning", "unsupported", f"{reason}; steps that use it will fail")

    def _steps_of(self, kind: str, name: str, chain_name: str, steps: tuple[str | None, ...]) -> Iterator[Problem]:
        chain = self.definitions.chains.get(chain_name)
        for step in filter(None, steps):
            if chain and step not in chain.steps:
                message = f"chain {chain_name} has no step {step}{self._hint(step, chain.steps)}"
                yield self._problem(kind, name, "warning", "undefined-step", message)

    def own_schedule(self, kind: str, name: str, schedule: Schedule) -> Iterator[Problem]:
        if schedule.replaces:
            yield self._problem(kind, name, "error", "bad-value", "only a shared schedule replaces another")
        yield from self._defined(kind, name, "schedules", schedule.use)

    def shared_schedule(self, name: str, schedule: Schedule) -> Iterator[Problem]:
        if schedule.use:
            yield self._problem("schedules", name, "error", "bad-value", "a shared schedule cannot use another")
        if (replaced := self.definitions.schedules.get(schedule.replaces or "")) and replaced.replaces:
            message = (
                f"it replaces {schedule.replaces}, which is a substitute too, so only that one's own users follow it"
            )
            yield self._problem("schedules", name, "warning", "times-ignored", message)
        yield from self._defined("schedules", name, "schedules", schedule.replaces)

    def _defined(self, kind: str, name: str, other_kind: str, other: str | None) -> Iterator[Problem]:
        """Only a warning: in a watched folder, the other's file may come next."""
        known, noun = self.definitions.of_kind(other_kind), other_kind.removesuffix("s")
        if other and other not in known and not self.is_loaded(other_kind, other):
            absent = "is not defined" if self.whole else "is not in these files, so it must be loaded already"
            message = f"{noun} {other} {absent}{self._hint(other, known)}"
            yield self._problem(kind, name, "warning", f"undefined-{noun}", message)

    def _hint(self, name: str, known: Mapping[str, object]) -> str:
        self.budget -= len(known)
        return did_you_mean(name, known) if self.budget >= 0 else ""

    def _problem(self, kind: str, name: str, severity: Literal["error", "warning"], code: str, text: str) -> Problem:
        at, message = self.origins[kind][name], f"{kind.removesuffix('s')} {name}: {text}"
        return Problem(file=at.file, line=at.line, severity=severity, code=code, message=message)


def _unfit_for_orders(job: Job) -> str | None:
    return "is a box" if job.is_box else "is in a box" if job.box else "has a condition" if job.condition else None
