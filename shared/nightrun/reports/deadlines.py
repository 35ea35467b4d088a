"""How deadlines stand, and what decides when a job ends."""

from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import AwareDatetime

from nightrun.model.values import Frozen
from nightrun.model.warnings import DeadlineKind


class DeadlineReport(Frozen):
    job: str
    kind: DeadlineKind
    deadline: AwareDatetime
    expected: AwareDatetime | None
    """When the job starts or ends, if what blocks it is cleared now. None if the forecast never gets there."""
    slack_seconds: int | None
    """From `expected` to the deadline. It is negative if that is too late."""
    state: Literal["on_time", "at_risk", "missed"]
    pessimistic: AwareDatetime | None = None
    """Like `expected`, on a bad night."""
    blocked_by: str | None = None
    """The job on the way that needs somebody to act, as it has failed or is held, say. Of several, the most urgent."""
    clear_by: AwareDatetime | None = None
    """The latest moment to act. From then on, the deadline is at risk."""
    cause: str | None = None
    """What is in the way, in words. None if the deadline is on time, and nothing blocks it."""

    @property
    def is_safe(self) -> bool:
        """Whether it would be met on a bad night too, with nobody acting."""
        return self.state == "on_time" and not self.blocked_by and (self.pessimistic or self.deadline) <= self.deadline

    def at(self, now: datetime) -> Self:
        """As it stands later, if nothing but the time has changed."""
        changes: dict[str, object] = {}
        if self.clear_by and self.expected and self.slack_seconds is not None:
            slack = min(self.slack_seconds, (self.clear_by - now) // timedelta(seconds=1))
            delay = timedelta(seconds=self.slack_seconds - slack)
            pessimistic = self.pessimistic and self.pessimistic + delay
            changes = {"slack_seconds": slack, "expected": self.expected + delay, "pessimistic": pessimistic}
        if self.state == "on_time" and self.clear_by and self.clear_by <= now:
            changes["state"] = "at_risk"
        if self.deadline < now:
            changes["state"] = "missed"
        return self.model_copy(update=changes) if changes else self


def least_slack_first(report: DeadlineReport) -> tuple[float, datetime, str, str]:
    """One that has no expected time comes first, unless it only lies beyond the end of the forecast."""
    unknown = float("inf" if report.state == "on_time" else "-inf")
    return unknown if report.slack_seconds is None else report.slack_seconds, report.deadline, report.job, report.kind


class Threat(Frozen):
    """A deadline that waits behind a failed job."""

    job: str
    kind: DeadlineKind
    deadline: AwareDatetime
    mend_by: AwareDatetime
    """The latest moment at which the failed job can start again."""


class PathStep(Frozen):
    job: str
    start: AwareDatetime | None
    end: AwareDatetime | None
    """Like `start`, None if the forecast never gets there."""
    waits_for: str | None
    """The last thing that it waits for, such as the job before it or `lock ledger`. None for a job that has started."""
    guessed: bool = False
    """The job has no history and no `expected_duration`, so it is taken to last a minute."""
