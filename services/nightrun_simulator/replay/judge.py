"""Pairs Nightrun's starts with the recorded ones, job by job."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from nightrun.clock import instants, wall_time
from nightrun_simulator.replay.report import Difference, DifferenceKind, Remarks, Report

FURTHEST_APART = timedelta(hours=12)
"""Two starts that are further apart are one extra and one missing, and not one that is early or late."""


@dataclass(slots=True)
class Unmatched:
    """A start of one side, for which the other side has none so far."""

    at: datetime
    why: str
    doubt: str | None = None
    """Why the history cannot show that this is a difference."""
    doubt_if_alone: str | None = None
    """The same, unless a start of the other side turns up."""
    turn: int | None = None
    """The run of its box."""
    source: str | None = None


class Judge:
    def __init__(self, report: Report) -> None:
        self.report, self.cannot_tell = report, Remarks()
        self.theirs: dict[str, Unmatched] = {}
        self._ours: dict[str, Unmatched] = {}
        self._zone = ZoneInfo(report.zone)

    def same(self, job: str) -> None:
        self.settle(job)
        self.report.same += 1

    def compare(self, job: str, theirs: Unmatched, ours: Unmatched) -> None:
        """Two that are known to be the same start."""
        if abs(ours.at - theirs.at) <= self.report.tolerance:
            self.report.same += 1
        else:
            self._differs(job, "early" if ours.at < theirs.at else "late", theirs, ours)

    def we_start(self, job: str, ours: Unmatched) -> None:
        if theirs := self.theirs.pop(job, None):
            self.settle(job)
            self.compare(job, theirs, ours)
        else:
            self.settle(job)
            self._ours[job] = ours

    def they_start(self, job: str, theirs: Unmatched) -> None:
        ours = self._ours.get(job)
        in_another_turn = ours and ours.turn and theirs.turn and ours.turn != theirs.turn
        if job in self.theirs or in_another_turn or (ours and theirs.at - ours.at >= FURTHEST_APART):
            self.settle(job)
        self.theirs[job] = theirs

    def may_yet_follow(self, job: str, now: datetime, turn: int | None) -> bool:
        """Whether a start of ours would now be the one for the job's unmatched recorded start."""
        theirs, ours = self.theirs[job], self._ours.get(job)
        if theirs.turn and turn and theirs.turn != turn:
            return False
        return now - theirs.at <= max(theirs.at - ours.at if ours else FURTHEST_APART, self.report.tolerance)

    def settle(self, job: str) -> None:
        """Judges the job's unmatched starts, for which nothing more can turn up."""
        theirs, ours = self.theirs.pop(job, None), self._ours.pop(job, None)
        if theirs and ours:
            self.compare(job, theirs, ours)
        elif theirs:
            self.missing(job, theirs)
        elif ours:
            self.extra(job, ours)

    def missing(self, job: str, theirs: Unmatched) -> None:
        self._differs(job, "missing", theirs, None)

    def extra(self, job: str, ours: Unmatched) -> None:
        if self.report.start <= ours.at <= self.report.end:
            self._differs(job, "extra", None, ours)

    def finish(self) -> Report:
        for job in {**self.theirs, **self._ours}:
            self.settle(job)
        report = self.report
        report.differences.sort(key=lambda each: (min(filter(None, (each.theirs, each.ours))), each.job))
        report.compared, report.cannot_tell = report.same + len(report.differences), self.cannot_tell.in_order()
        return report

    def _differs(self, job: str, kind: DifferenceKind, theirs: Unmatched | None, ours: Unmatched | None) -> None:
        sides = [side for side in (theirs, ours) if side]
        first = min(sides, key=lambda side: side.at)
        doubt = first.doubt or (None if theirs and ours else first.doubt_if_alone)
        if theirs and ours and kind == "early":
            doubt = doubt or theirs.doubt_if_alone
        if any(len(instants(wall_time(side.at, self._zone), self._zone)) > 1 for side in sides):
            doubt = "the clocks showed this hour twice, and the history does not say which is meant"
        if doubt:
            self.cannot_tell.add(job, sides[0].at, doubt)
        else:
            theirs_at, ours_at = (side.at.astimezone(self._zone) if side else None for side in (theirs, ours))
            source = theirs.source if theirs else None
            self.report.differences.append(Difference(job, kind, theirs_at, ours_at, first.why, source))
