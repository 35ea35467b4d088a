"""What the console polls, to know when to look again."""

from nightrun.model.roles import Role
from nightrun.model.values import Frozen
from nightrun.reports.shift import Signed


class Me(Frozen):
    name: str
    role: Role


class InstallationZone(Frozen):
    name: str
    offsets: dict[str, int]
    """Seconds east of UTC, for each abbreviation that follows a time in a message."""


class Pulse(Frozen):
    version: str
    paused: Signed | None
    me: Me
    zone: InstallationZone
