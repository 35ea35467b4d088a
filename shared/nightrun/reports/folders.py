"""How each watched folder stands."""

from datetime import datetime

from nightrun.model.estate import Problem
from nightrun.model.values import Frozen


class FolderReport(Frozen):
    folder: str
    chain: str | None
    """The chain to which its files send orders. None for a folder of definitions."""
    loaded_at: datetime | None
    problems: tuple[Problem, ...]
