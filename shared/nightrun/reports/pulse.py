"""What the console polls, to know when to look again."""

from nightrun.findings import Finding
from nightrun.model.roles import Role
from nightrun.model.values import Frozen
from nightrun.reports.shift import Signed


class Me(Frozen):
    name: str
    role: Role
    """The highest that the caller has anywhere."""
    everywhere: Role | None
    """The role over the whole installation."""
    teams: dict[str, Role]


class InstallationZone(Frozen):
    name: str
    offsets: dict[str, int]
    """Seconds east of UTC, for each abbreviation that follows a time in a message."""


class Health(Frozen):
    is_live: bool
    """False while a service is not at work, so that what the API reports may have stopped changing."""
    findings: tuple[Finding, ...]
    """Those of `nightrun doctor` that need someone now."""


class Pulse(Frozen):
    version: str
    paused: Signed | None
    me: Me
    zone: InstallationZone
    health: Health
