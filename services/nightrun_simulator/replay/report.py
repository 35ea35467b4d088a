"""What a replay found."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

DifferenceKind = Literal["missing", "extra", "early", "late"]
"""From Nightrun's side: it would have left the start out, added it, or made it earlier or later."""


@dataclass(frozen=True, slots=True)
class Input:
    file: str
    sha256: str
    bytes: int


@dataclass(frozen=True, slots=True)
class Difference:
    job: str
    kind: DifferenceKind
    theirs: datetime | None
    ours: datetime | None
    why: str
    source: str | None
    """The file and line of the recorded start."""


@dataclass(slots=True)
class Remark:
    """Something that holds for a job once or several times."""

    job: str
    count: int
    first: datetime
    last: datetime
    why: str


@dataclass(slots=True)
class Report:
    start: datetime
    end: datetime
    zone: str
    tolerance: timedelta
    compared: int = 0
    same: int = 0
    differences: list[Difference] = field(default_factory=list)
    cannot_tell: list[Remark] = field(default_factory=list)
    """Starts that the history is too thin to judge. They are not among those compared."""
    other_results: list[Remark] = field(default_factory=list)
    """Runs that Nightrun would have ended otherwise. The recorded result was played all the same."""
    definitions: list[Input] = field(default_factory=list)
    history: list[Input] = field(default_factory=list)

    @property
    def undecided(self) -> int:
        return sum(remark.count for remark in self.cannot_tell)


class Remarks:
    """One for each job and reason, however long the history is."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Remark] = {}

    def add(self, job: str, at: datetime, why: str) -> None:
        remark = self._found.setdefault((job, why), Remark(job, 0, at, at, why))
        remark.count, remark.first, remark.last = remark.count + 1, min(remark.first, at), max(remark.last, at)

    def in_order(self) -> list[Remark]:
        return sorted(self._found.values(), key=lambda remark: (remark.first, remark.job, remark.why))
