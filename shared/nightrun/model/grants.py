"""What a job's token may be allowed."""

from typing import Literal

from pydantic import model_validator

from nightrun.model.values import Frozen

Grant = Literal[
    "start",
    "force-start",
    "kill",
    "cancel",
    "hold",
    "off-hold",
    "ice",
    "off-ice",
    "noexec",
    "off-noexec",
    "set-status",
    "complete",
    "set",
    "unset",
    "raise",
    "order",
    "set-priority",
    "signal",
    "comment",
    "alarm",
    "cancel-deferred",
    "status",
]
"""Each is a command, but for `status`, which allows reading statuses, runs and globals."""


class CommonGrants(Frozen):
    """What every job is granted. It may be written as the bare list."""

    commands: tuple[Grant, ...]

    @model_validator(mode="before")
    @classmethod
    def _from_a_list(cls, value: object) -> object:
        if isinstance(value, str):
            value = [value]
        return {"commands": value} if isinstance(value, list | tuple) else value
