"""What a job may do with its own token."""

from collections.abc import Collection

from nightrun.errors import Forbidden
from nightrun.messages.commands import Action, Complete, Defer, StartJob


def check_granted(job: str, grants: Collection[str], action: Action) -> None:
    if isinstance(action, Defer):
        # The run may be over when the time comes, so only a grant will do.
        if action.action.command not in grants:
            raise Forbidden(f"{job} is not granted {action.action.command}, so it may not defer that either")
        return
    completes_itself = isinstance(action, Complete) and action.job in (None, job)
    starts_a_child = isinstance(action, StartJob) and action.parent in (None, job)
    if not (completes_itself or starts_a_child or action.command in grants):
        raise Forbidden(
            f"a job's token may complete its own run and start children, and {job} is not granted {action.command}"
        )
