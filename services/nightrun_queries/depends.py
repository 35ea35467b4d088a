"""What a job's condition tests, and which conditions test the job."""

from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Condition, JobTest, Test, as_text, tests
from nightrun.model.patterns import no_such_job
from nightrun.reports.jobs import Depends, JobCondition, Tested
from nightrun_dependencies.rules.jobs.conditions import is_true
from nightrun_dependencies.rules.state.night import Night
from nightrun_queries.snapshot import Snapshot


def depends(snapshot: Snapshot, name: str) -> Depends:
    night = snapshot.night
    text, condition = _condition_of(night, name)
    job = night.job(name)
    return Depends(
        condition=text,
        holds=condition is None or is_true(night, condition, name),
        scheduled=job.schedule is not None,
        tests=[_tested(night, test, name) for test in tests(condition)] if condition else [],
        dependants={
            other: list(map(as_text, found)) for other, found in night.triggers.job_tests.get(name, {}).items()
        },
        resources=dict(job.resources),
    )


def conditions_above(snapshot: Snapshot, name: str, depth: int) -> list[JobCondition]:
    """The job's, and those of the jobs that it waits for through at most `depth` conditions. The nearest come first."""
    night, depths = snapshot.night, {name: 0}
    pending, found = [name], []
    for job in pending:
        text, condition = _condition_of(night, job)
        tested = (_job_in(night, test) for test in tests(condition)) if condition else ()
        found.append(JobCondition(job=job, condition=text, names=list(dict.fromkeys(filter(None, tested)))))
        for other in found[-1].names if depths[job] < depth else ():
            if other not in depths:
                depths[other] = depths[job] + 1
                pending.append(other)
    return found


def named_of_instance(snapshot: Snapshot, instance: str) -> list[str]:
    return snapshot.night.triggers.named_of(instance)


def _condition_of(night: Night, name: str) -> tuple[str | None, Condition | None]:
    """For its next run, as text and parsed."""
    if name not in night.jobs:
        raise no_such_job(name, night.jobs)
    text = night.jobs[name].override.get("condition", night.job(name).condition)
    return text, parse_condition(text).condition if text else None


def _job_in(night: Night, test: Test) -> str | None:
    """The one that it tests, if that is defined here."""
    return test.job if isinstance(test, JobTest) and test.subject in night.jobs else None


def _tested(night: Night, test: Test, dependant: str) -> Tested:
    job, current = _job_in(night, test), None
    if not isinstance(test, JobTest):
        current = night.globals[test.name].value if test.name in night.globals else None
    elif test.subject in night.foreign_jobs:
        current = night.foreign_jobs[test.subject].status.value
    elif job:
        current = night.jobs[job].status.value
    return Tested(text=as_text(test), job=job, current=current, holds=is_true(night, test, dependant))
