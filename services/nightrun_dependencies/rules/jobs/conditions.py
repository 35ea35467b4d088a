"""Whether a condition holds."""

import re
from collections.abc import Callable

from nightrun.model.conditions import COMPARISONS, Condition, GlobalTest, JobTest, Join, Test
from nightrun.model.status import FINAL, RUNNING, Status
from nightrun_dependencies.rules.jobs.dates import is_hidden_from
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import ForeignJob, JobState, Ordinary

_SATISFIED_BY = {
    "s": {Status.SUCCESS},
    "f": {Status.FAILURE},
    "t": {Status.TERMINATED, Status.CANCELED},
    "d": FINAL,
    "e": FINAL,
}
_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")


Assumption = Callable[[Test], bool | None]
"""What to take a test for, or None to work it out."""


def is_true(state: Night, condition: Condition, dependant: str, assume: Assumption | None = None) -> bool:
    if isinstance(condition, Join):
        parts = (is_true(state, part, dependant, assume) for part in condition.parts)
        return all(parts) if condition.operator == "&" else any(parts)
    if assume and (assumed := assume(condition)) is not None:
        return assumed
    return _job_test(state, condition, dependant) if isinstance(condition, JobTest) else _global_test(state, condition)


def unmet(state: Night, condition: Condition, dependant: str) -> list[Test]:
    """The tests that keep a job from starting."""
    if is_true(state, condition, dependant):
        return []
    if isinstance(condition, Join):
        return [test for part in condition.parts for test in unmet(state, part, dependant)]
    return [condition]


def is_guard(test: Test) -> bool:
    return isinstance(test, JobTest) and test.kind == "n"


def _job_test(state: Night, test: JobTest, dependant: str) -> bool:
    if test.instance:
        return _foreign_test(state, test, dependant)
    job = state.jobs.get(test.job)
    if job is None or (job.held and not job.iced):
        return test.kind == "n"
    if job.iced:
        return test.kind in "sdn"
    if test.kind == "n":
        return job.run not in state.runs
    seen = job.ordinary if job.ordinary and is_hidden_from(state, job, dependant) else job
    if (seen is job and job.run in state.runs) or seen.phase not in _SATISFIED_BY[test.kind]:
        return False
    if is_of_another_run(state, job.name, dependant):
        return False
    own = state.jobs[dependant]
    # A run for an earlier date uses up no occurrence that tonight's needs.
    last = own.ordinary if own.ordinary and not job.ordinary else own
    return _result_fits(state, test, seen, last, by_time=job.is_imported or own.is_imported)


def _foreign_test(state: Night, test: JobTest, dependant: str) -> bool:
    """A job that has not been heard of may be running, so even `n` is false. Ice is a success with its real age."""
    if (job := state.foreign_jobs.get(test.subject)) is None:
        return False
    if test.kind == "n":
        return job.status not in RUNNING
    if not (test.kind in "sd" if job.status is Status.ON_ICE else job.status in _SATISFIED_BY[test.kind]):
        return False
    own = state.jobs[dependant]
    return _result_fits(state, test, job, own.ordinary or own, by_time=not job.ended_in or own.is_imported)


def _result_fits(
    state: Night, test: JobTest, seen: JobState | Ordinary | ForeignJob, last: JobState | Ordinary, *, by_time: bool
) -> bool:
    """Its exit code and its age. `last` is the dependant's own result."""
    if test.kind == "e" and (seen.exit_code is None or not COMPARISONS[test.comparison](seen.exit_code, test.code)):
        return False
    if test.look_back is None:
        return True
    if test.look_back:
        return seen.ended_at is not None and state.now - seen.ended_at <= test.look_back
    if by_time and last.ended_in and seen.ended_at and last.ended_at:
        return seen.ended_at > last.ended_at
    return seen.ended_in > last.ended_in or not last.ended_in


def is_of_another_run(state: Night, name: str, dependant: str) -> bool:
    """Whether the dependant is in a box that has yet to give the job its turn, so that its result is from before."""
    for each in (name, *state.boxes.around(name)):
        move = state.definitions[each].move
        if owing := {state.jobs[each].owed_by, move and move.awaited_by} - {None}:
            around = {dependant, *state.boxes.around(dependant)}
            if each not in around and owing & around:
                return True
    return False


def _global_test(state: Night, test: GlobalTest) -> bool:
    if test.name not in state.globals:
        return False
    value, compare = state.globals[test.name].value, COMPARISONS[test.comparison]
    if _INTEGER.fullmatch(value) and _INTEGER.fullmatch(test.value):
        return compare(int(value), int(test.value))
    return compare(value, test.value)
