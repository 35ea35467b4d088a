"""What the model can express, in any format, but the services do not honour."""

from collections.abc import Iterator

from nightrun.formats.common.microsoft import is_windows_path, windows_line
from nightrun.model.job import FILE, Job, keys_with
from nightrun.model.shells import is_bourne


def with_unsupported_marked(job: Job) -> Job:
    if not (reasons := list(_reasons(job))):
        return job
    return job.model_copy(update={"unsupported": tuple(dict.fromkeys((*job.unsupported, *reasons)))})


def unmarked(job: Job) -> Job:
    """Without the reasons that follow from its keys, so that they go when those are changed."""
    reasons = set(_reasons(job))
    return job.model_copy(update={"unsupported": tuple(each for each in job.unsupported if each not in reasons)})


def _reasons(job: Job) -> Iterator[str]:
    is_box = job.is_box
    if is_box and job.retry.allows_after(1) and (job.retry.requeue or job.retry.per_period):
        yield "requeue or per_period in the retry of a box is not supported"
    if job.profile and job.shell and not is_box and not is_bourne(job.shell):
        yield f"a profile for {job.shell[:400]} is not supported: read it in the command"
    if job.command and (line := windows_line(job.command)):
        yield f"a Windows command ({line[:80]}) is not supported"
    elif job.watch and is_windows_path(job.watch.file):
        yield f"a Windows path as watch_file ({job.watch.file[:400]}) is not supported"
    elif not is_box:
        for key in keys_with(FILE):
            if (path := getattr(job, key)) and is_windows_path(path):
                yield f"a Windows path as {key} ({path[:400]}) is not supported"
