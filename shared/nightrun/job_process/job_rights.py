"""What a job may do with its own token."""

from collections.abc import Collection

from nightrun.errors import Refused
from nightrun.messages.commands import Action, Complete, StartJob


def check_granted(job: str, grants: Collection[str], action: Action) -> None:
    completes_itself = isinstance(action, Complete) and action.job in (None, job)
    starts_a_child = isinstance(action, StartJob) and action.parent in (None, job)
    if not (completes_itself or starts_a_child or action.command in grants):
        raise Refused(
            f"a job's token may complete its own run and start children, and {job} is not granted {action.command}"
        )
