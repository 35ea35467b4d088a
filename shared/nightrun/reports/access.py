"""Who has a token, and who asked for what."""

import operator
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from nightrun.model.roles import Role
from nightrun.model.values import Frozen

ReadOnly = Annotated[bool, Field(exclude_if=operator.not_)]
"""It is there, and true, only where the caller's teams do not allow a command."""


class TokenReport(Frozen):
    name: str
    role: Role
    created: datetime
    by: str
    comment: str | None
    teams: tuple[str, ...]
    """With none, the role is over the whole installation."""
    expires: datetime | None


class AuditEntry(Frozen):
    position: int
    id: str
    at: datetime
    actor: str
    command: str
    job: str | None
    fields: dict[str, Any]
    comment: str | None
    accepted: bool | None
    """Null until it is decided."""
    message: str | None
