"""Keys of `retry` that can never act."""

from collections.abc import Iterator, Mapping

from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.job import Job
from nightrun.model.retry import Retry

_IDLE = "wait_in_queue can never act with a single try, as it is the next try that waits: raise tries"


def check_retries(
    definitions: Definitions, origins: Mapping[str, Mapping[str, Origin]], special: Mapping[str, Job], *, whole: bool
) -> Iterator[Problem]:
    setting = definitions.installation.get("retry")
    common = setting if isinstance(setting, Retry) else Retry()

    def tries_again(job: Job) -> bool:
        return job.retry.over(common).allows_after(1) or job.completion == "resilient"

    for name, job in special.items():
        if job.retry.wait_in_queue and not tries_again(job):
            at, may_inherit = origins["jobs"][name], not whole and setting is None and job.retry.tries is None
            yield _problem(at, f"job {name}: {_IDLE}" + (", unless the installation's retry does" * may_inherit))
    is_idle = common.wait_in_queue and not common.allows_after(1) and "retry" in origins.get("installation", ())
    if is_idle and not any(map(tries_again, definitions.jobs.values())):
        yield _problem(origins["installation"]["retry"], f"installation: retry: {_IDLE}, here or in the jobs")


def _problem(at: Origin, message: str) -> Problem:
    return Problem(file=at.file, line=at.line, severity="warning", code="no-effect", message=message)
