"""What the console polls, to know when to look again."""

from nightrun.model.roles import Role
from nightrun.model.values import Frozen
from nightrun.reports.shift import Signed


class Me(Frozen):
    name: str
    role: Role


class Pulse(Frozen):
    version: str
    paused: Signed | None
    me: Me
