"""Declares each verb: its fields, its description and its traits.

The docstrings of the verbs and of their fields are published, in the OpenAPI document and in asyncapi.yaml.
The union that names a verb, at the end of this file, says which service decides it.
"""

import re
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, Literal, Self, cast, get_args

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from nightrun.errors import NightrunError, did_you_mean, in_plain_words
from nightrun.messages.reported import AnyCase, InstanceName, ReportedGlobal, ReportedJob, Sample
from nightrun.messages.storable import refuse_unstorable
from nightrun.model.capacity import Priority
from nightrun.model.estate import Load
from nightrun.model.parameters import Parameters
from nightrun.model.patterns import is_pattern
from nightrun.model.roles import Role
from nightrun.model.selection import MOST_JOBS_AT_ONCE, VerbForEach
from nightrun.model.signals import signal_name
from nightrun.model.status import CompletedStatus, SettableStatus, Status
from nightrun.model.submission import BusinessDate, MinOpen, OverdueAction, PastDate, StartTime, WindowOrExpression
from nightrun.model.values import AgentName, Duration, Frozen, GlobalName, Label, Name, Text, Zone


def _of_length(most: int) -> AfterValidator:
    def check(text: str) -> str:
        if not 1 <= len(text) <= most:
            raise ValueError(f"must have 1 to {most:,} characters")
        return text

    return AfterValidator(check)


def _in_every_zone(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:
        raise ValueError("must be between the years 2 and 9998")
    return moment


def _fit_for_a_group(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", name):
        raise ValueError("must be 1 to 100 letters, digits, underscores, dots and hyphens")
    return name


def _distinct_names(names: tuple[str, ...]) -> tuple[str, ...]:
    if pattern := next(filter(is_pattern, names), None):
        raise ValueError(f"must be names, and {pattern} is a pattern")
    return tuple(dict.fromkeys(names))


MOST_BACKFILLED_DAYS = 1000

RunNumber = Annotated[int, Field(ge=1, lt=2**63)]
JobReference = Annotated[Text, _of_length(1000), AfterValidator(lambda name: name.removeprefix("/"))]
CommandId = Annotated[Text, _of_length(500)]
SubscriptionName = Annotated[str, AfterValidator(_fit_for_a_group)]
SignalName = Annotated[str, BeforeValidator(signal_name)]


class WaitingRuns(Enum):
    """What a verb needs done about the runs that wait for a lock, a queue or an agent, before its rule is asked.

    Only the locks service knows whether such a run still waits, as it may be starting the run at that moment.
    """

    IGNORE = auto()
    CHECK = auto()
    """Hear from the locks service whether they have started. They keep their places."""
    WITHDRAW = auto()
    """Take them back from the locks service. Those that the rule leaves alone return to their places."""
    WITHDRAW_WITH_MEMBERS = auto()
    """Likewise, and for a box also those of the jobs inside it."""


class Verb(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True, use_attribute_docstrings=True)

    needs_role: ClassVar[Role] = "operator"
    does: ClassVar[str | None] = None
    """The end of the refusal "only an admin's token may ...", if the verb alone would not do."""

    bulk: ClassVar[tuple[str, ...]] = ()
    """Fields of which the audit trail keeps only the length."""

    comment: Text | None = None
    """Why the command is given. It is kept in the audit trail."""

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.IGNORE

    def deed(self) -> str:
        return self.does or str(vars(self)["command"])


class Preview(Frozen):
    """What a command would act on, start and end. A what-if gives it as `expect`."""

    most: ClassVar[int] = 300

    facts: tuple[Annotated[Text, _of_length(2000)], ...] = Field(max_length=most)
    digest: Annotated[Text, _of_length(64)]


class HasWhatIf(Verb):
    expect: Preview | None = None
    """The `expect` of a what-if. The command is refused if it would no longer do what that what-if said."""

    @property
    def drops_bookings(self) -> bool:
        return False


class OnJob(HasWhatIf):
    job: JobReference
    """The name of the job or box."""


class OnLatestRun(OnJob):
    run: RunNumber | None = None
    """The command is refused unless this is the job's latest run."""


class Submits(OnLatestRun):
    date: BusinessDate | None = None
    """The run's business date. A run for an earlier date releases nothing outside the job."""
    params: Parameters = Field(default_factory=dict)
    """Parameters for the run, by name."""


class StartJob(Submits):
    """Submits a run, if nothing but the job's times stands in the way."""

    command: Literal["start"] = "start"
    priority: Priority | None = None
    """In place of the job's own priority. Higher goes first."""
    queue: Name | None = None
    """In place of the job's own queue."""
    at: StartTime | None = None
    """Books the start for a time, such as `14:30` or `2030-12-31 14:30`, or for a REL expression after `=`."""
    at_zone: Zone | None = None
    """The time zone of `at` alone, in place of `zone`."""
    hold: bool | None = None
    """Whether the run waits for `off-hold`."""
    window: WindowOrExpression | None = None
    """In place of the job's own window."""
    zone: Zone | None = None
    """The time zone of `at`, and of a window that has none."""
    min_open: MinOpen | None = None
    """How long the window must stay open for the run to start."""
    overdue: OverdueAction | None = None
    """What becomes of the run if its window closes before it has started."""
    resources: dict[Name, Annotated[int, Field(ge=1, le=1_000_000_000)]] | None = None
    """The amount of each resource that the run needs, in place of the job's own."""
    parent: JobReference | None = None
    """Makes the run a child of this job's unfinished run."""


class ForceStart(Submits):
    """Submits a run whatever the job's condition and box, and ends a hold or ice."""

    command: Literal["force-start"] = "force-start"

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.WITHDRAW


class Rerun(OnLatestRun):
    """Reopens the run of the box `job`, and runs one member and what follows it again.

    With `failed_items`, `job` may also be a job that has `for_each`.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    command: Literal["rerun"] = "rerun"
    first: JobReference | None = Field(default=None, alias="from")
    """The member to begin with. It is required, unless `failed_items` is given."""
    failed_items: bool = False
    """Of a list, repeat only the items that failed or never ran."""
    date: BusinessDate | None = None
    """The business date of the run to reopen, if that is not the current run."""

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if not (self.first or self.failed_items):
            raise ValueError("say what to run again, with --from JOB or --failed-items")
        return self

    @property
    def run_of_items(self) -> int | None:
        """The run whose failed items are meant, which need not be the job's latest."""
        return self.run if self.failed_items and not (self.date or self.first) else None


class StartBackfill(OnJob):
    """Runs the earlier dates on which a job would have been due, oldest first, and stops at a failure."""

    model_config = ConfigDict(serialize_by_alias=True)

    command: Literal["backfill"] = "backfill"
    since: PastDate = Field(alias="from")
    """The first business date, or `yesterday`."""
    to: PastDate
    """The last business date, or `yesterday`. The range has at most 1,000 days, and ends before the current date."""
    every_day: bool = False
    """Runs each date, whatever the schedule. `skip_on` still counts."""
    params: Parameters = Field(default_factory=dict)
    """Parameters for each run, by name."""
    dry_run: bool = False
    """Only lists the dates."""


class ResumeBackfill(OnJob):
    """Lets a job's backfill go on from the date at which it has stopped."""

    command: Literal["resume-backfill"] = "resume-backfill"
    skip_date: bool = False
    """Passes over that date."""


class CancelBackfill(OnJob):
    """Ends a job's backfill. The date that is running ends by itself."""

    command: Literal["cancel-backfill"] = "cancel-backfill"


class Pause(HasWhatIf):
    """Stops all new starts but forced ones, until `resume`."""

    command: Literal["pause"] = "pause"


class Resume(HasWhatIf):
    """Ends a pause."""

    command: Literal["resume"] = "resume"
    skip: Annotated[tuple[JobReference, ...], BeforeValidator(lambda one: (one,) if isinstance(one, str) else one)] = ()
    """Names or patterns of the jobs whose starts are dropped, if they fell due in the pause."""
    confirm: Text | None = None
    """After a restore: the code that came with the refusal of a `resume` without it."""

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.WITHDRAW


class EndRun(OnJob):
    """`kill` ends a running job, `cancel` a run that has not started, and `abandon` an UNKNOWN run."""

    command: Literal["kill", "cancel", "abandon"]
    run: RunNumber | None = None
    """Ends only this run or, for `cancel`, this booked start."""

    @property
    def drops_bookings(self) -> bool:
        return self.command == "cancel" and self.run is None

    def waiting_runs(self) -> WaitingRuns:
        return {"kill": WaitingRuns.CHECK, "cancel": WaitingRuns.WITHDRAW}.get(self.command, WaitingRuns.IGNORE)


class MarkJobs(OnLatestRun):
    """Puts jobs on hold, ice or noexec, or takes them off ice or noexec. `job` may be a pattern."""

    command: Literal["hold", "ice", "off-ice", "noexec", "off-noexec"]

    def waiting_runs(self) -> WaitingRuns:
        if self.command in ("ice", "noexec"):
            return WaitingRuns.WITHDRAW_WITH_MEMBERS
        return WaitingRuns.WITHDRAW if self.command == "hold" else WaitingRuns.IGNORE


class OffHold(OnLatestRun):
    """Ends a hold. The job starts at once if it is due and its condition holds. `job` may be a pattern."""

    command: Literal["off-hold"] = "off-hold"
    no_start: bool = False
    """Does not start the job, and forgets a start time that came during the hold."""


class SetStatus(OnLatestRun):
    """Overrules a job's status. Its dependants act on the new one."""

    command: Literal["set-status"] = "set-status"
    status: Annotated[SettableStatus, AnyCase]
    """The new status."""

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.WITHDRAW


class Each(HasWhatIf):
    """Gives one verb for several jobs, in one step. The reply names those that refused it."""

    command: Literal["each"] = "each"
    verb: VerbForEach
    """What to do with each job."""
    jobs: Annotated[
        tuple[JobReference, ...], Field(min_length=1, max_length=MOST_JOBS_AT_ONCE), AfterValidator(_distinct_names)
    ]
    """The names of up to 100 jobs."""
    status: Annotated[SettableStatus, AnyCase] | None = None
    """The new status, for `set-status`."""

    @model_validator(mode="after")
    def _status_goes_with_its_verb(self) -> Self:
        if (self.verb == "set-status") != (self.status is not None):
            raise ValueError("set-status needs a status, and no other verb takes one")
        return self

    @property
    def drops_bookings(self) -> bool:
        return self.verb == "cancel"

    def for_job(self, job: str) -> "Action":
        fields = {"command": self.verb, "job": job, "comment": self.comment}
        return cast(
            Action, BY_VERB[self.verb].model_validate(fields | ({"status": self.status} if self.status else {}))
        )

    def waiting_runs(self) -> WaitingRuns:
        return self.for_job(self.jobs[0]).waiting_runs()


class Complete(HasWhatIf):
    """Gives the result of a run that has external completion."""

    command: Literal["complete"] = "complete"
    job: JobReference | None = None
    """The name of the job. It may be left out beside `run`, and by a job that uses its own token."""
    run: RunNumber | None = None
    """The run that the result is for. The command is refused if that run is over."""
    status: Annotated[CompletedStatus, AnyCase] = Status.SUCCESS
    """The result."""

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.CHECK


class SetPriority(OnJob):
    """Changes the priority of a job's runs that wait in line. The job's own priority stays."""

    command: Literal["set-priority"] = "set-priority"
    priority: Priority
    """Higher goes first."""
    run: RunNumber | None = None
    """Only this run."""

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.CHECK


class SendSignal(OnJob):
    """Sends signals to the processes of a running job."""

    command: Literal["signal"] = "signal"
    signals: tuple[SignalName, ...] = Field(min_length=1, max_length=10)
    """Names such as `HUP`, or numbers. They are sent in this order."""
    run: RunNumber | None = None
    """Only this run."""


class Remark(HasWhatIf):
    """`comment` puts a text in the audit trail. `alarm` also raises it as an ERROR."""

    command: Literal["comment", "alarm"]
    text: Annotated[Text, _of_length(4000)]
    """What is to be said."""
    job: JobReference | None = None
    """The job that it is about, if any."""


class RaiseEvent(HasWhatIf):
    """Raises an event. Each job with that `on_event` runs once for it."""

    command: Literal["raise"] = "raise"
    event: Name
    """The name of the event."""
    params: Parameters = Field(default_factory=dict)
    """Parameters for each run that it starts. Another team's job gets only those that its own `params` name."""


class OnGlobal(HasWhatIf):
    name: GlobalName
    """The name of the global."""


class SetGlobal(OnGlobal):
    """Sets a global, for `v(NAME)` in conditions and `$$NAME` in commands."""

    command: Literal["set"] = "set"
    value: Text
    """The new value."""


class UnsetGlobal(OnGlobal):
    """Removes a global."""

    command: Literal["unset"] = "unset"


class OnChain(HasWhatIf):
    chain: JobReference
    """The name of the chain."""


class SendOrder(OnChain):
    """Sends an order through a chain."""

    command: Literal["order"] = "order"
    order: Label | None = None
    """The order's id, which the CLI calls `--id`. A defined order's id brings its parameters. By default, a new id."""
    params: Parameters = Field(default_factory=dict)
    """Parameters for the order's steps, by name."""
    step: Label | None = None
    """The step to begin at, if that is not the first."""
    priority: Priority | None = None
    """The priority of the order's runs. Higher goes first."""
    date: BusinessDate | None = None
    """The business date of all the order's steps."""


class OnOrder(OnChain):
    order: Text
    """The id of an unfinished order in that chain."""


class SuspendOrder(OnOrder):
    """Keeps an order from its next step."""

    command: Literal["suspend-order"] = "suspend-order"

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.WITHDRAW


class ResumeOrder(OnOrder):
    """Lets a suspended or failed order go on, or undoes a suspend or cancel that has yet to take effect."""

    command: Literal["resume-order"] = "resume-order"
    step: Label | None = None
    """The step to go on from, if that is not where the order stands."""


class ConfirmOrder(OnOrder):
    """Answers the question at which an order waits, so that it goes on."""

    command: Literal["confirm-order"] = "confirm-order"
    step: Label | None = None
    """The step whose question is meant. The command is refused if the order asks nothing there."""


class OnNotice(HasWhatIf):
    board: Name
    """The name of the board."""
    notice: Label
    """The notice's id, which is usually a business date."""


class PostNotice(OnNotice):
    """Posts a notice on a board, for the orders that wait for it."""

    command: Literal["post-notice"] = "post-notice"


class DeleteNotice(OnNotice):
    """Takes a notice off its board."""

    command: Literal["delete-notice"] = "delete-notice"


class CancelOrder(OnOrder):
    """Ends an order. A step that is running ends by itself first."""

    command: Literal["cancel-order"] = "cancel-order"
    kill: bool = False
    """Kills the running step."""

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.WITHDRAW


class SwitchUnit(HasWhatIf):
    """Takes a unit of a resource out of use, or puts it back."""

    command: Literal["resource"] = "resource"
    state: Literal["down", "up"]
    """A unit that is down is given to no run, and a try that uses it is ended."""
    unit: Name
    """The name of the unit."""


class SwitchAgent(HasWhatIf):
    """Takes an agent out of use, puts it back, or removes one that is gone for good."""

    command: Literal["agent"] = "agent"
    state: Literal["offline", "online", "remove"]
    """An agent that is offline is given no new run. What runs there goes on."""
    name: AgentName
    """The name of the agent."""


class ReleaseResources(OnJob):
    """Frees the resources that a job has kept after its run."""

    command: Literal["release"] = "release"


class Acknowledge(Verb):
    """Acknowledges notifications."""

    command: Literal["ack"] = "ack"
    ids: tuple[Annotated[int, Field(ge=1, lt=2**63)], ...] = Field(default=(), max_length=10_000)
    """The ids of the notifications."""
    all: bool = False
    """Acknowledges every notification so far, in place of `ids`."""


class OnSubscription(Verb):
    name: SubscriptionName
    """The name of the subscription."""


class Subscribe(OnSubscription):
    """Records a named subscription to notifications."""

    command: Literal["subscribe"] = "subscribe"
    queue: bool = False
    """Whether several readers share the subscription, so that each notification goes to one of them."""
    selector: Text = ""
    """An expression that chooses the notifications. By default, all are chosen."""


class Unsubscribe(OnSubscription):
    """Removes a named subscription."""

    command: Literal["unsubscribe"] = "unsubscribe"


Overridable = Literal[
    "command", "agent", "agents", "condition", "profile", "env", "stdin", "stdout", "stderr",
    "watch", "retry", "terminate_after", "warn", "unsupported",
]  # fmt: skip
OVERRIDABLE: tuple[str, ...] = get_args(Overridable)


class Override(OnJob):
    """Changes a job's keys for its next run. It needs an editor's token, as it decides what code runs."""

    needs_role = "editor"
    does = "override definitions"

    command: Literal["override"] = "override"
    keys: dict[Overridable, Any] = Field(default_factory=dict)
    """Keys in place of the job's own. With none, an earlier override is canceled."""


class ImportState(HasWhatIf):
    """Takes over another scheduler's statuses and globals, and starts nothing. It needs an admin's token."""

    needs_role = "admin"
    does = "import another scheduler's state"
    bulk = ("jobs", "globals", "durations")

    command: Literal["import-state"] = "import-state"
    jobs: tuple[ReportedJob, ...] = ()
    """The latest state of each job."""
    globals: tuple[ReportedGlobal, ...] = ()
    """Each global's value."""
    durations: dict[Name, tuple[Sample, ...]] = Field(default_factory=dict)
    """For the forecast, by job: when each successful run started, and how many seconds it took."""
    dry_run: bool = False
    """Only says what would change."""

    def waiting_runs(self) -> WaitingRuns:
        return WaitingRuns.IGNORE if self.dry_run else WaitingRuns.WITHDRAW


class InstanceStatus(HasWhatIf):
    """Gives statuses of another instance's jobs, for conditions on `job^INSTANCE`. A repeat releases nothing."""

    bulk = ("jobs",)

    command: Literal["instance-status"] = "instance-status"
    instance: InstanceName
    """What follows the `^`."""
    jobs: tuple[ReportedJob, ...]
    """Those that it leaves out stay as they are known."""
    stale_after: Annotated[Duration, Field(gt=timedelta(0), le=timedelta(days=366))] | None = None
    """From a bridge: a WARNING is sent unless another command with this field, and no `error`, comes in this time."""
    error: Annotated[Text, _of_length(2000)] | None = None
    """From a bridge: why it could not get every status."""
    dry_run: bool = False
    """Only says what would change."""


class Apply(Verb):
    """Loads definitions, all or none. It needs an editor's token."""

    needs_role = "editor"
    does = "apply definitions"

    command: Literal["apply"] = "apply"
    load: Load
    """The definitions, as the CLI has read them from files."""
    source: Annotated[Text, _of_length(4096)] | None = None
    """A name for where the definitions come from. By default, the path that they were read from."""
    prune: bool = False
    """Also removes what the same source loaded before and no longer has."""
    force: bool = False
    """Prunes a job even if a remaining condition names it."""
    dry_run: bool = False
    """Only says what would change."""


class Delete(Verb):
    """Removes jobs' definitions, and keeps their history. It needs an editor's token."""

    needs_role = "editor"
    does = "delete definitions"

    command: Literal["delete"] = "delete"
    jobs: tuple[JobReference, ...] = Field(min_length=1)
    """The names of the jobs."""
    force: bool = False
    """Removes a job even if a remaining condition names it."""


class Rollback(Verb):
    """Restores the definitions of an earlier revision, as a new revision. It needs an editor's token."""

    needs_role = "editor"
    does = "roll definitions back"

    command: Literal["rollback"] = "rollback"
    revision: Annotated[int, Field(ge=1, lt=2**63)]
    """The revision whose definitions are to be in force again."""
    source: Annotated[Text, _of_length(4096)] | None = None
    """Restores only the definitions of this source."""
    force: bool = False
    """Removes a definition even if a remaining one names it."""
    dry_run: bool = False
    """Only says what would change."""


Deferrable = Annotated[
    ForceStart
    | EndRun
    | MarkJobs
    | OffHold
    | SetStatus
    | SetPriority
    | SendSignal
    | Remark
    | RaiseEvent
    | SetGlobal
    | UnsetGlobal
    | SwitchUnit
    | SwitchAgent
    | ReleaseResources
    | Delete,
    Field(discriminator="command"),
]


def jobs_named(action: Deferrable) -> tuple[str, ...]:
    if isinstance(action, Delete):
        return action.jobs
    return (action.job,) if isinstance(action, OnJob | Remark) and action.job else ()


class Defer(HasWhatIf):
    """Keeps a command for a later time. It is judged then, with the rights that its sender has then."""

    command: Literal["defer"] = "defer"
    at: StartTime
    """A time such as `14:30` or `2030-12-31 14:30`."""
    action: Deferrable
    """The command, with its fields but no `id`. It names at most one job. To start a job later, `start` has `at`."""

    @model_validator(mode="after")
    def _is_for_one_job(self) -> Self:
        jobs = jobs_named(self.action)
        if jobs[1:] or any(map(is_pattern, jobs)):
            raise ValueError("a deferred command names one job, and no pattern")
        if isinstance(self.action, HasWhatIf) and self.action.expect:
            raise ValueError("a deferred command takes no expect")
        return self


class CancelDeferred(HasWhatIf):
    """Drops a deferred command before its time."""

    command: Literal["cancel-deferred"] = "cancel-deferred"
    number: RunNumber
    """The number that `defer` gave it."""


LocksAction = SwitchUnit | SwitchAgent | ReleaseResources
"""What the locks service decides. The dependencies service passes it on."""
Action = (
    StartJob
    | ForceStart
    | EndRun
    | MarkJobs
    | OffHold
    | SetStatus
    | Each
    | Complete
    | SetPriority
    | SendSignal
    | Remark
    | Defer
    | CancelDeferred
    | RaiseEvent
    | Rerun
    | StartBackfill
    | ResumeBackfill
    | CancelBackfill
    | Override
    | Pause
    | Resume
    | SetGlobal
    | UnsetGlobal
    | SendOrder
    | SuspendOrder
    | ResumeOrder
    | CancelOrder
    | ConfirmOrder
    | PostNotice
    | DeleteNotice
    | ImportState
    | InstanceStatus
    | LocksAction
)
"""What goes to the dependencies service. Each has a what-if, and can be a step of a scenario."""
Change = Apply | Delete | Rollback
"""What changes definitions. The gateway plans it, and the dependencies service accepts or refuses the plan."""
OnNotifications = Acknowledge | Subscribe | Unsubscribe
"""What the gateway decides by itself."""
Command = Action | Change | OnNotifications

BY_VERB: dict[str, type[Command]] = {
    verb: kind for kind in get_args(Command) for verb in get_args(kind.model_fields["command"].annotation)
}


class Envelope(Frozen):
    """The fields that any command may have beside its own."""

    model_config = ConfigDict(coerce_numbers_to_str=True, use_attribute_docstrings=True)

    id: CommandId
    """Chosen by the sender. A command that is sent again with the same id acts only once."""
    expires: Annotated[AwareDatetime, AfterValidator(_in_every_zone)] | None = None
    """The command is refused if it has not been decided by this time."""
    token: Text | None = None
    """On the topic: a token, whose name and role the command then has."""


def parse_command(fields: dict[str, Any]) -> tuple[Envelope, Command]:
    refuse_unstorable(fields)
    own = {key.replace("-", "_"): value for key, value in fields.items() if key not in Envelope.model_fields}
    verb = own.get("command")
    if not isinstance(verb, str):
        raise NightrunError('"command" is missing: give a verb such as "force-start"')
    if verb not in BY_VERB:
        raise NightrunError(f"{verb[:50]!r} is not a command{did_you_mean(verb[:50], BY_VERB)}")
    kind = BY_VERB[verb]
    known = [field.alias or name for name, field in kind.model_fields.items()]
    if unknown := next((key[:50] for key in own if key not in known), None):
        raise NightrunError(f"{verb} has no field {unknown!r}{did_you_mean(unknown, known)}")
    try:
        envelope = Envelope.model_validate({key: fields[key] for key in Envelope.model_fields if key in fields})
        return envelope, kind.model_validate(own)
    except ValidationError as error:
        raise NightrunError(in_plain_words(error)) from None
