"""Judges a night by what its processes did, and what its operators and subscribers were told. It asks no core."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Any

from faults.agents import Attempt
from faults.estate import QUEUE_LIMIT, READERS, SEATS, STEPS, TICKS, Estate
from faults.operators import Asked
from nightrun.messages.agent import Outcome
from nightrun.model.job import Job

_SATISFIED_BY = {"s": {"success"}, "f": {"failure"}, "d": {"success", "failure", "terminated"}}
_ENDS_A_MARK = ("off-hold", "off-ice", "force-start", "noexec", "set-status", "rerun")


def grouped(attempts: Iterable[Attempt], key: Callable[[Attempt], Hashable]) -> defaultdict[Any, list[Attempt]]:
    groups = defaultdict(list)
    for attempt in attempts:
        groups[key(attempt)].append(attempt)
    return groups


def runs_of(attempts: Iterable[Attempt]) -> list[int]:
    return list(dict.fromkeys(attempt.spec.run for attempt in attempts))


@dataclass
class Oracle:
    estate: Estate
    slots: dict[str, int]
    attempts: list[Attempt]
    """In the order in which they began."""
    asked: list[Asked]
    replies: list[dict[str, Any]]
    notifications: list[dict[str, Any]]
    events: list[dict[str, Any]]

    def __post_init__(self) -> None:
        self.processes = [attempt for attempt in self.attempts if attempt.is_process]
        self.of_job = grouped(self.attempts, lambda attempt: attempt.spec.job)
        self.killed = {each.job for each in self.asked if each.verb == "kill" and each.is_accepted}
        self.forced = {each.replies[0].run for each in self.asked if each.verb == "force-start"}

    def judge(self) -> None:
        self.no_try_runs_twice()
        self.no_holders_conflict()
        self.windows_are_kept()
        self.holds_are_kept()
        self.flows_follow_their_conditions()
        self.orders_take_each_step_once()
        self.each_time_starts_one_run()
        self.commands_count_once()
        self.failures_are_told_once()

    def no_try_runs_twice(self) -> None:
        for tries in grouped(self.processes, lambda process: process.spec.run).values():
            for before, after in pairwise(tries):
                assert before.spec.try_number < after.spec.try_number, f"a try ran twice: {before}, {after}"
                assert before.ended <= after.began, f"two tries of a run overlap: {before}, {after}"
                assert before.exit_code != 0, f"{after} follows a success"
            assert tries[-1].spec.try_number <= (self._job(tries[-1]).retry.tries or 1), f"{tries[-1]} is one too many"

    def no_holders_conflict(self) -> None:
        for process in self.processes:
            beside = [other for other in self.processes if other.began <= process.began < other.ended]
            jobs, where = [self._job(other) for other in beside], ", ".join(map(str, beside))
            writers = Counter(lock for job in jobs for lock in job.locks)
            readers = Counter(lock for job in jobs for lock in job.shared_locks)
            assert all(count + readers[lock] == 1 for lock, count in writers.items()), f"a lock is held twice: {where}"
            assert readers["rates"] <= READERS, f"a lock has too many readers: {where}"
            assert sum(job.resources.get("seats", 0) for job in jobs) <= SEATS, f"a resource is overdrawn: {where}"
            units = [unit for other in beside for unit in other.spec.units]
            assert len(set(units)) == sum(job.resources.get("tape", 0) for job in jobs), f"a unit is shared: {where}"
            assert sum(job.queue == "line" for job in jobs) <= QUEUE_LIMIT, f"a queue is over its limit: {where}"
            on_host = sum(other.agent == process.agent for other in beside)
            assert on_host <= self.slots[process.agent], f"an agent has too few slots: {where}"
            alike = sum(other.spec.job == process.spec.job for other in beside)
            for_each = self._job(process).for_each
            assert alike <= self._job(process).tasks * (for_each.parallel if for_each else 1), (
                f"a job overlaps itself: {where}"
            )
            assert process.agent in self._job(process).agents, f"{process} is on the wrong agent"

    def windows_are_kept(self) -> None:
        """No retry, item or forced start waits for one. Of a window that is edited, any version counts."""
        for process in self.processes:
            job = self._job(process)
            if job.window and not job.for_each and process.spec.try_number == 1 and process.spec.run not in self.forced:
                spans = [span for version in self.estate.spans[job.window] for span in version]
                assert any(a <= process.began <= b for a, b in spans), f"{process} began outside its window"

    def holds_are_kept(self) -> None:
        for mark in self.asked:
            if mark.verb in ("hold", "ice") and mark.is_accepted:
                names = (mark.job, "j*", *self.estate.boxes) if mark.job.startswith("j") else (mark.job,)
                ends = [each for each in self.asked if each.verb in _ENDS_A_MARK and each.job in names]
                until = min((end.sent for end in ends if end.is_accepted and end.answered >= mark.sent), default=inf)
                # A `Start` from before the mark may come again, for a host that has lost its disk to report it lost.
                for attempt in self.of_job[mark.job]:
                    is_echo = not attempt.is_process and attempt.outcome is Outcome.LOST
                    assert is_echo or not mark.answered < attempt.began < until, (
                        f"{attempt} began in spite of {mark.id}"
                    )

    def flows_follow_their_conditions(self) -> None:
        for flow in self.estate.flows:
            for name, (join, tests) in flow.tests.items():
                joined, attempts = all if join == "&" or not tests else any, self.of_job[name]
                assert len(runs_of(attempts)) <= 1, f"{name} ran twice"
                if attempts:
                    began = attempts[0].began
                    may_hold = joined(self._results_of(job, began) & _SATISFIED_BY[kind] for kind, job in tests)
                    assert may_hold, f"{attempts[0]} began before its condition held"
                    self._used_its_tries(attempts)
                elif name in self.killed:
                    assert self.told(name, "terminated"), f"{name} was killed, yet neither ran nor was reported"
                else:
                    results = [(self._results_of(job), _SATISFIED_BY[kind]) for kind, job in tests]
                    assert not joined(found and found <= wanted for found, wanted in results), f"{name} never ran"

    def orders_take_each_step_once(self) -> None:
        marked = grouped(self.attempts, lambda attempt: attempt.spec.env.get("MARK"))
        for order in self.asked:
            if order.verb == "order" and order.command.chain == "belt":
                assert order.is_accepted, f"{order.id} was refused"
                steps = list(grouped(marked[order.command.params["MARK"]], lambda attempt: attempt.spec.run).values())
                taken = [step[0].spec.job for step in steps]
                assert taken and taken == STEPS[: len(taken)], f"the order of {order.id} took the steps {taken}"
                for before, after in pairwise(steps):
                    assert "success" in self.results(before, after[0].began), f"{after[0]} is out of turn"
                assert taken == STEPS or self.results(steps[-1]) != {"success"}, f"the order of {order.id} is stuck"

    def each_time_starts_one_run(self) -> None:
        runs = list(grouped(self.of_job["tick"], lambda attempt: attempt.spec.run).values())
        assert len(runs) == len(TICKS), f"tick ran {len(runs)} times"
        for run, due in zip(runs, TICKS, strict=True):
            assert run[0].began >= due, f"{run[0]} began before its time"

    def commands_count_once(self) -> None:
        published = defaultdict(list)
        for reply in self.replies:
            published[reply["id"]].append((reply["accepted"], reply["message"]))
        errands = grouped(self.of_job["errand"], lambda attempt: attempt.spec.env["MARK"])
        for each in self.asked:
            answers = {*published[each.id], *((reply.accepted, reply.message) for reply in each.replies)}
            assert len(answers) == 1, f"{each.id} has the answers {sorted(answers)}"
            assert 1 <= len(published[each.id]) <= each.times, f"{each.id} has {len(published[each.id])} replies"
            if each.job == "errand":
                runs = runs_of(errands[each.command.params["MARK"]])
                assert runs == ([each.replies[0].run] if each.is_accepted else []), f"{each.id} made the runs {runs}"

    def failures_are_told_once(self) -> None:
        errors = Counter(told["run"] for told in self.notifications if told["type"] == "ERROR")
        orderly = (attempt for attempt in self.attempts if not attempt.spec.job.startswith(("j", "sheet")))
        for run, tries in grouped(orderly, lambda attempt: attempt.spec.run).items():
            expected = {0 if result == "success" else 1 for result in self.results(tries)}
            assert errors[run] in expected, f"{tries[-1]} has {errors[run]} notifications of an error"

    def canceled(self, job: str) -> bool:
        return any((event["job"], event["cause"]) == (job, "ice") and event["run"] for event in self.events)

    def told(self, job: str, reason: str) -> list[dict[str, Any]]:
        return [told for told in self.notifications if (told["job"], told["reason"]) == (job, reason)]

    def _used_its_tries(self, tries: list[Attempt]) -> None:
        if self.results(tries) == {"failure"} and not any(a.may_be_lost or a.outcome is Outcome.LOST for a in tries):
            assert tries[-1].spec.try_number == (self._job(tries[-1]).retry.tries or 1), f"{tries[-1]} was not retried"

    def _results_of(self, job: str, by: float = inf) -> set[str]:
        """A try that is killed while it is being handed back leaves no trace on a host."""
        return {"terminated"} if job in self.killed and not self.of_job[job] else self.results(self.of_job[job], by)

    def results(self, tries: list[Attempt], by: float = inf) -> set[str]:
        """How a run may have ended by then. A kill or a lost disk leaves a doubt."""
        # A `Start` comes again if its executor crashed before it committed, or lost its disk.
        alike = [each for each in tries if each.try_id == tries[-1].try_id]
        last = max(alike, key=lambda each: each.is_process, default=None)
        if last is None or last.ended > by:
            return set()
        results = {"success" if last.exit_code == 0 else "failure"}
        if last.may_be_lost:
            results.add("failure")
        if "failure" in results and last.spec.job in self.killed:
            results.add("terminated")
        return results

    def _job(self, attempt: Attempt) -> Job:
        return self.estate.versions[int(attempt.spec.env["VERSION"])]
