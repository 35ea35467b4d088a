"""What the notifier keeps about channels, and the messages that are meant for them."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple, Self

from pydantic import Field

from nightrun.messages.base import Message
from nightrun.messages.events import Notification
from nightrun.model.channels import Channel, Rules
from nightrun.model.estate import Definitions
from nightrun.model.teams import Team
from nightrun.model.values import Frozen
from nightrun.rights.ownership import Ownership, Scope
from nightrun.rights.quotes import without_quotes

AT_RISK, SAVED = "at_risk", "on_time"
"""The reasons of the WARNING for a deadline that is at risk, and of its RECOVERED."""
TRIAL = "test"
"""The reason of what `nightrun channels test` sends."""


class Place(NamedTuple):
    box: str | None
    application: str | None
    group: str | None


class Routing(Message):
    """All the channels and rules in force."""

    channels: dict[str, Channel] = Field(default_factory=dict)
    notify: dict[str, Rules] = Field(default_factory=dict)
    folders: dict[str, str] = Field(default_factory=dict)
    """Of each channel's file, for relative paths."""
    teams: dict[str, Team] = Field(default_factory=dict)
    jobs: dict[str, Place] = Field(default_factory=dict)
    """Needed only if a channel is a team's."""

    @classmethod
    def of(cls, estate: Definitions) -> Self:
        jobs = estate.jobs.items() if estate.teams else ()
        places = {name: Place(job.box, job.application, job.group) for name, job in jobs}
        return cls(channels=estate.channels, notify=estate.notify, teams=estate.teams, jobs=places)

    @cached_property
    def ownership(self) -> Ownership:
        return Ownership(self.teams, self.jobs)

    def cause_for(self, job: str, cause: str) -> str:
        """What is in the way of its deadline, as far as its teams may know."""
        teams = self.ownership.teams_of("jobs", job)
        return without_quotes(cause, Scope(self.ownership, teams), cause.split()) if teams else cause

    def keeps_incidents(self, channel: str) -> bool:
        return channel in self.channels and self.channels[channel].pagerduty is not None

    def may_send(self, channel: str, notification: Notification) -> bool:
        """A team's channel hears only of what is the team's, as its editor says where the messages go."""
        teams = self.ownership.teams_of("channels", channel) if self.teams else None
        return Scope(self.ownership, teams or None).hears_of(notification.job, notification.chain, notification.agent)


@dataclass(slots=True)
class StoredRouting:
    name: str
    routing: Routing


class Audience(Frozen):
    channel: str
    recipients: tuple[str, ...] = ()
    """In place of the channel's own."""
    note: str | None = None


class Leads(Frozen):
    """What helps the reader of an alert to act on it."""

    url: str | None = None
    """Of the run, or else the job, in the console."""
    runbook: str | None = None
    output: str | None = None
    """The last lines of the try's standard error."""


class Notice(Frozen):
    """A notification as a channel gets it."""

    notification: Notification
    incident: str | None = None
    """A key that it shares with its repeats and with its recovery."""
    folded: int = 0
    """How many the channel was spared since its last message: a reminder's count includes the one that it shows."""
    total: int = 0
    since: datetime | None = None
    """The first of the `total`."""
    leads: Leads = Field(default=Leads(), exclude=True)
    """Looked up as it is sent and never stored, so that a job's output stays out of the database."""


@dataclass(slots=True)
class Delivery:
    id: int
    time: datetime
    channel: str
    notice: Notice
    recipients: tuple[str, ...] = ()
    note: str | None = None
    outcome: Literal["waiting", "delivered", "rejected"] = "waiting"
    tries: int = 0
    error: str | None = None


@dataclass(slots=True)
class Health:
    channel: str
    delivered: int = 0
    rejected: int = 0
    last_success: datetime | None = None
    last_error: str | None = None
    last_error_at: datetime | None = None


@dataclass(slots=True)
class Fold:
    name: str
    audience: Audience
    latest: Notice


class Remind(Message):
    fold: str


@dataclass(slots=True)
class Told:
    """Who has heard of an error, and so must hear of the recovery."""

    subject: str
    audiences: list[Audience] = field(default_factory=list)
