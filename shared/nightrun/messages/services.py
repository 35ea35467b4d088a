"""What dependencies says to the gateway and the calendar, and hears from them."""

from datetime import date, timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, Field

from nightrun.messages.base import Message
from nightrun.messages.commands import Action, Deferrable, jobs_named
from nightrun.messages.past_runs import PastRun
from nightrun.messages.replies import Reply
from nightrun.model.chain import FileSource
from nightrun.model.estate import Revision
from nightrun.model.rights import Rights
from nightrun.model.values import Frozen


class Request(Message):
    """From the gateway to dependencies, which ends each with an `Answer`."""

    id: str
    by: str
    expires: AwareDatetime | None = None


class Sender(Rights):
    """Who deferred a command, as the gateway knew them at that time."""

    job: str | None = None
    at: AwareDatetime


class DeferredIsDue(Message):
    """From dependencies to the gateway, which takes the command like any other."""

    number: int
    by: str
    sender: Sender
    action: Deferrable

    def refused(self, reason: str) -> "DeferredRefused":
        job = next(iter(jobs_named(self.action)), "")
        return DeferredRefused(job=job, verb=self.action.command, by=self.by, reason=reason)


class DeferredRefused(Message):
    """From the gateway to dependencies. Nobody waits for the reply, so it becomes a warning."""

    job: str
    verb: str
    by: str
    reason: str


class Served(Frozen):
    """What another scheduler's last start of a job means by the job's schedule."""

    until: AwareDatetime | None = None
    """That start stands for all times up to this."""
    unserved: AwareDatetime | None = None
    """The latest time after that, if it passed before the job had its schedule here."""


class DueDates(Frozen):
    dates: tuple[date, ...] = ()
    holidays: dict[str, tuple[date, ...]] = Field(default_factory=dict)
    """By calendar, those of `dates` that it has."""


class Perform(Request):
    action: Annotated[Action, Field(discriminator="command")]
    as_run: int | None = None
    """The run whose token the command came with."""
    sender: Sender | None = None
    """For `defer`."""
    past_run: PastRun | None = None
    """For `rerun --date`: the latest for that date that has the box. The receiver's shell reads it from history."""
    served: dict[str, Served] | None = None
    """For `import-state`, by scheduled job. Dependencies fills it in from the calendar's answers."""
    due_dates: DueDates | None = None
    """For `backfill`. Dependencies fills it in from the calendar's answer."""
    own_listeners: tuple[str, ...] | None = None
    """For a team's `raise` with parameters: those of the event's jobs that the sender could also start."""


class Probe(Request):
    """Changes nothing, and is answered once it has been to locks and calendar."""


class NamesRevision(Message):
    column: ClassVar[str] = "content"

    revision: int
    content: Revision = Field(default_factory=Revision, exclude=True)
    """Too large to send. The receiver's shell reads it from that column of the gateway's view."""


class Propose(Request, NamesRevision):
    is_large: bool = False
    """As its content says, for a receiver that has yet to read that."""


class Effects(Frozen):
    """What a change of definitions does to the night."""

    most: ClassVar[int] = 10_000
    """Names in each list."""

    starts: tuple[str, ...] = ()
    moves_later: tuple[str, ...] = ()
    """Jobs whose change of box waits for the next start of the boxes concerned."""


class Answer(Message):
    reply: Reply
    effects: Effects | None = None


class Revised(NamesRevision):
    """From dependencies to calendar and locks."""

    column: ClassVar[str] = "timed_part"


class Sync(Message):
    """From dependencies. Links keep order, so by `Synced` all that came before it has been committed and answered."""

    id: str


class Synced(Message):
    id: str
    service: str


class Due(Message):
    """From calendar to dependencies."""

    kind: Literal["jobs", "orders"] = "jobs"
    job: str
    """Or the name of a standing order."""
    times: tuple[AwareDatetime, ...]
    missed: bool
    """Whether they came while the calendar was down."""
    next: AwareDatetime | None = None
    if_idle: bool = False
    """It repeats after each end, so it is no loss if the last run is still unfinished."""
    by_change: bool = False
    """The change of definitions that is being decided has made it due."""


class CheckDue(Message):
    """From dependencies to calendar, after an edit: does the new schedule have these times too?"""

    kind: Literal["jobs", "orders"]
    job: str
    times: tuple[AwareDatetime, ...]
    asked_in: int
    """The last event before the edit."""


class DueChecked(Message):
    question: CheckDue
    kept: tuple[AwareDatetime, ...]


class CheckStarts(Message):
    """From dependencies to calendar, before an import: which times has the other scheduler served?"""

    request: str
    starts: dict[str, AwareDatetime | None]
    """Each job's last start there."""


class StartsChecked(Message):
    request: str
    served: dict[str, Served]


class CheckDates(Message):
    """From dependencies to calendar, before a backfill: on which business dates were these jobs all due?"""

    request: str
    jobs: tuple[str, ...]
    """A job and the boxes around it."""
    first: date
    last: date
    zone: str
    rollover: timedelta
    every_day: bool
    calendars: tuple[str, ...]
    """Those that its members have as `skip_on`."""


class DatesChecked(Message):
    request: str
    found: DueDates


class Finished(Message):
    """From dependencies to calendar: a run of a scheduled job, or a scheduled order, has ended."""

    urgent: ClassVar[bool] = False

    kind: Literal["jobs", "orders"]
    job: str
    at: AwareDatetime


class CalendarDays(Message):
    """From calendar to dependencies, for each calendar that a job has as `skip_on`: its days from yesterday on.

    It comes again whenever they change, and long before they run out.
    """

    name: str
    days: tuple[date, ...] | None = None
    """None if it is not defined."""


class CalendarRunsOut(Message):
    """From calendar to dependencies, which records it as an event."""

    notice: str


class FilesFound(Message):
    """From the gateway, whenever the files of one of a chain's sources are not what they were."""

    chain: str
    source: FileSource
    files: dict[str, str]
    """Absolute paths, oldest first, each with text that changes when the file does."""
