"""What Nightrun publishes about the night."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AwareDatetime, ConfigDict, Field

from nightrun.messages.base import Message
from nightrun.model.status import Cause, OrderStatus, Status
from nightrun.model.values import Frozen
from nightrun.model.warnings import Mail, Warn

TryNumber = Field(validation_alias="try", serialization_alias="try")
"""Users know it as `try`, which Python reserves."""
AnyStatus = Annotated[Status | OrderStatus, Field(union_mode="left_to_right")]
"""A word that jobs and orders share is always read as a `Status`."""


class Event(Message):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    id: int
    """Counts from 1 with no gaps, so a reader can tell what it has missed or seen twice."""
    time: AwareDatetime
    type: Literal[
        "status",
        "skipped",
        "late",
        "overdue",
        "due",
        "called_off",
        "order",
        "agent",
        "calendar",
        "output",
        "disk",
        "alarm",
        "deferred",
        "bridge",
    ]
    job: str
    """For an order, `CHAIN,ID`. Empty for an idle agent, a disk and a calendar. For a bridge, `^INSTANCE`."""
    status: AnyStatus
    previous: AnyStatus | None = None
    cause: Cause
    run: int | None = None
    chain: str | None = None
    order: str | None = None
    """The order's id. A branch has that of the order that was sent."""
    step: str | None = None
    try_number: Annotated[int | None, TryNumber] = None
    agent: str | None = None
    exit_code: int | None = None
    message: str | None = None
    alarm: bool = False
    """Whether the job's owner wants to hear of it."""
    business_date: date | None = None
    backdated: bool = False
    """The run is for an earlier date, and stands in for no ordinary one."""
    started_at: AwareDatetime | None = None
    """Of the try or the box, by the agent's clock. So is `ended_at`."""
    ended_at: AwareDatetime | None = None
    """An order that is a FAILURE without it has halted, and can be resumed."""
    stderr: int | None = None
    """How many bytes the try wrote there, if any, and if its job warns of that."""
    must_start: AwareDatetime | None = None
    must_complete: AwareDatetime | None = None
    due_at: AwareDatetime | None = None
    """The time that came due or, with a status, the oldest that `missed: all` keeps for a later run."""
    warn: Warn | None = None
    mail: tuple[Mail, ...] = ()


class NotificationType(StrEnum):
    ERROR = "ERROR"
    WARNING = "WARNING"
    RECOVERED = "RECOVERED"
    SUCCESS = "SUCCESS"


_IF_ANY = Field(exclude_if=lambda value: value is None)
PROPERTIES = ("id", "type", "reason", "job", "run", "chain", "order", "agent", "message")


class Notification(Frozen):
    model_config = ConfigDict(extra="ignore")  # A subscriber must not lose alarms to a newer scheduler's fields.

    id: int
    time: AwareDatetime
    type: NotificationType
    reason: str
    job: str
    run: int | None = None
    chain: Annotated[str | None, _IF_ANY] = None
    order: Annotated[str | None, _IF_ANY] = None
    agent: Annotated[str | None, _IF_ANY] = None
    """The one that is silent, or whose disk is filling up."""
    message: str

    def properties(self) -> dict[str, object]:
        """What a selector can test."""
        return {name: getattr(self, name) for name in PROPERTIES} | {"type": self.type.value}

    def headers(self) -> dict[str, str]:
        """Of its record on a topic."""
        headers = {"type": self.type.value, "reason": self.reason, "job": self.job}
        return headers | ({"chain": self.chain, "order": self.order} if self.chain and self.order else {})


class Acknowledgement(Frozen):
    by: str
    at: AwareDatetime
    comment: str | None = None


class AcknowledgedNotification(Notification):
    acknowledged: Acknowledgement


class DeadNotification(Notification):
    """A notification that a subscriber gave up on."""

    subscription: str | None
    """Null for a plain subscription."""
    deliveries: int
    error: str
    """Why its last delivery failed."""
