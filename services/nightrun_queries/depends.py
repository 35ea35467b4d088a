"""What a job's condition tests, and which conditions test the job."""

from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, Test, as_text, tests
from nightrun.model.patterns import no_such_job
from nightrun.reports.jobs import Depends, Tested
from nightrun_dependencies.rules.jobs.conditions import is_true
from nightrun_dependencies.rules.state.night import Night
from nightrun_queries.snapshot import Snapshot


def depends(snapshot: Snapshot, name: str) -> Depends:
    night = snapshot.night
    if name not in night.jobs:
        raise no_such_job(name, night.jobs)
    job = night.job(name)
    text = night.jobs[name].override.get("condition", job.condition)
    condition = parse_condition(text).condition if text else None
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


def named_of_instance(snapshot: Snapshot, instance: str) -> list[str]:
    return snapshot.night.triggers.named_of(instance)


def _tested(night: Night, test: Test, dependant: str) -> Tested:
    job = current = None
    if not isinstance(test, JobTest):
        current = night.globals[test.name].value if test.name in night.globals else None
    elif test.subject in night.foreign_jobs:
        current = night.foreign_jobs[test.subject].status.value
    elif test.subject in night.jobs:
        job, current = test.job, night.jobs[test.job].status.value
    return Tested(text=as_text(test), job=job, current=current, holds=is_true(night, test, dependant))
