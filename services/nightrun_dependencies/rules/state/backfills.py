"""The unfinished backfills."""

from dataclasses import dataclass, field
from datetime import date, datetime

from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules.state.rows import Mark


@dataclass(slots=True)
class Backfill:
    id: int
    job: str
    mark: Mark
    dates: list[date]
    """Oldest first."""
    params: dict[str, str] = field(default_factory=dict)
    holidays: dict[str, list[date]] = field(default_factory=dict)
    """By the `skip_on` calendars of a box's members, those of `dates` that they have."""
    done: int = 0
    """How many dates are behind it."""
    skipped: int = 0
    """Of those, the ones that an operator passed over."""
    status: OrderStatus = OrderStatus.WAITING
    run: int | None = None
    """The unfinished one."""
    message: str | None = None
    """Why it waits, or has stopped."""
    kept_by: str | None = None
    """The job that `message` is about, or a member that keeps the date's run going."""
    mend_from: str | None = None
    """Where a rerun of the failed date would begin, if that saves work."""
    has_failed_items: bool = False
    """Whether that job has some."""
    is_mended: bool = False
    """The date at which it stopped has since succeeded."""
    delay_told_at: datetime | None = None
    """When it last warned that it keeps tonight's start waiting."""
    canceled: Mark | None = None
    ended_at: datetime | None = None

    @property
    def is_stopped(self) -> bool:
        """Until an operator resumes it."""
        return self.status in (OrderStatus.FAILURE, OrderStatus.SUSPENDED)

    @property
    def has_the_job(self) -> bool:
        """From the submission of a run, which may open a box before it has a number, to its end."""
        return self.status is OrderStatus.RUNNING or self.run is not None

    @property
    def place(self) -> str:
        return f"{self.dates[self.done]}, date {self.done + 1:,} of {len(self.dates):,}"
