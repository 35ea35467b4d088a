"""The history of the definitions."""

from pydantic import AwareDatetime

from nightrun.model.values import Frozen


class RevisionReport(Frozen):
    revision: int
    at: AwareDatetime
    actor: str
    source: str | None
    """The name or the paths that were applied. Null for `jil`, `delete` and a rollback of every source."""
    comment: str | None
