"""What another scheduler says of its jobs and globals. The docstrings are published, as those of the verbs are."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, ConfigDict, Field, model_validator

from nightrun.model.status import Status
from nightrun.model.values import Frozen, GlobalName, Name, Text

MOST_SKEW = timedelta(minutes=1)
"""By which a start in the other scheduler may seem to come before its time."""
MOST_AHEAD = timedelta(minutes=5)
"""Of our clock. A later time is in the wrong zone, and would make every true one after it look old."""


def _plausible(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("must be between the years 1970 and 9998")
    return moment.astimezone(UTC)


def _fit_for_a_condition(name: str) -> str:
    if not (name.isalnum() and len(name) <= 64):
        raise ValueError("must be 1 to 64 letters and digits, such as PRD")
    return name


AnyCase = BeforeValidator(lambda word: word.upper() if isinstance(word, str) else word)
InstanceName = Annotated[str, AfterValidator(_fit_for_a_condition)]
ReportedTime = Annotated[AwareDatetime, AfterValidator(_plausible)]
Sample = tuple[ReportedTime, Annotated[float, Field(ge=0, le=1e9)]]
"""When a successful run started, and how many seconds it took."""


class ReportedJob(Frozen):
    """A job as the other scheduler shows it."""

    model_config = ConfigDict(coerce_numbers_to_str=True, use_attribute_docstrings=True)

    job: Name
    """Its name there, without `^`."""
    status: Annotated[Status, AnyCase]
    """Its status there."""
    start: ReportedTime | None = None
    """When its last run started."""
    end: ReportedTime | None = None
    """When its last run ended. This is what tells one result from the next."""
    exit_code: Annotated[int, Field(ge=-(2**31), lt=2**31)] | None = None
    """Of its last run."""
    noexec: bool = False
    """Whether it is on noexec, beside its status."""

    @model_validator(mode="after")
    def _ends_after_its_start(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError("end is before start")
        return self

    @property
    def latest(self) -> datetime | None:
        return self.end or self.start


class ReportedGlobal(Frozen):
    """A global as the other scheduler shows it."""

    name: GlobalName
    value: Text
    set_at: ReportedTime | None = None
