"""Which changes start a job that has a condition, and what becomes of one that finds the job kept back."""

from collections.abc import Callable

from nightrun.model.conditions import JobTest, Test, tests
from nightrun.model.status import Cause
from nightrun_dependencies.rules.backfills.lookup import borrower_of
from nightrun_dependencies.rules.jobs import dropped
from nightrun_dependencies.rules.jobs.conditions import is_guard, is_true
from nightrun_dependencies.rules.jobs.dates import is_hidden_from
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState
from nightrun_dependencies.rules.state.triggers import foreign_in


def trigger(state: Night, name: str, by: str | None) -> None:
    state.agenda.jobs.setdefault(name, Cause.CONDITION)
    state.agenda.triggered[name] = by


def wake_dependants(state: Night, job: JobState, *, was_busy: bool, is_news: bool) -> None:
    def is_news_to(name: str) -> bool:
        return is_news and bool(job.iced or not is_hidden_from(state, job, name))

    wake(state, job.name, job.name, was_busy=was_busy, is_news_to=is_news_to)


def wake(state: Night, subject: str, by: str | None, *, was_busy: bool, is_news_to: Callable[[str], bool]) -> None:
    """The dependants of a job here, or of one of another instance."""
    for name, named in state.triggers.job_tests.get(subject, {}).items():
        # `n` holds for nearly every status, so it counts only when it turns true. Else a hold could start a job.
        if not (true := [test for test in named if (was_busy or test.kind != "n") and is_true(state, test, name)]):
            continue
        dependant = state.jobs[name]
        if is_news_to(name) and (not all(map(is_guard, true)) or _is_more_than_a_guard(state, name, true)):
            trigger(state, name, by)
        elif dependant.due or dependant.raises or dependant.condition_came or state.job(name).box:
            state.agenda.jobs.setdefault(name, Cause.CONDITION)


def _is_more_than_a_guard(state: Night, name: str, turned_true: list[JobTest]) -> bool:
    """`n` starts a job if the condition has nothing else, or if `n` alone has just made it true."""
    condition = state.triggers.conditions[name]
    if not is_true(state, condition, name, lambda test: None if is_guard(test) else False):
        return False
    held_before = is_true(state, condition, name, lambda test: False if test in turned_true else None)
    return not held_before or all(map(is_guard, tests(condition)))


def cannot_start(state: Night, job: JobState, *, is_triggered: bool) -> None:
    """For a job that its condition alone starts. The start is remembered for as long as it can still happen."""
    if job.iced or job.name not in state.triggers.conditions:
        return
    holds_but_for_guards = is_true(state, state.triggers.conditions[job.name], job.name, _apart_from_guards)
    run = state.unfinished_run(job.name)
    if not holds_but_for_guards:
        if not (job.held or run):
            dropped.forget_condition(state, job, Cause.CONDITION, "it no longer holds")
    elif not is_triggered:
        return
    elif run and not job.ordinary:
        message = f"its condition came true, but its run {run.id} is unfinished: it is {job.status}"
        dropped.warn(state, job, Cause.CONDITION, message)
    elif job.name in state.agenda.started:
        dropped.warn(state, job, Cause.CONDITION, "its condition came true again in the instant of its last start")
    elif job.condition_came and borrower_of(state, job.name):
        state.jobs.put(job).more_triggers += 1
    elif job.condition_came:
        dropped.merge(state, job, Cause.CONDITION, "its condition came true before")
    else:
        state.jobs.put(job).condition_came, job.more_triggers = True, 0


def _apart_from_guards(test: Test) -> bool | None:
    return is_guard(test) or None


def note_foreign(state: Night, job: JobState, old_condition: str | None) -> None:
    """After its condition has been defined."""
    if (named := foreign_in(state.job(job.name).condition)) and named - foreign_in(old_condition):
        state.jobs.put(job).watches_since = state.now
