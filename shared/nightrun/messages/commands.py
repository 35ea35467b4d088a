"""What people and programs ask for: the CLI's verbs and options, as fields."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, ConfigDict, Field, ValidationError

from nightrun.errors import NightrunError, did_you_mean, in_plain_words
from nightrun.messages.storable import refuse_unstorable
from nightrun.model.capacity import Priority
from nightrun.model.estate import Load
from nightrun.model.parameters import Parameters
from nightrun.model.status import Status
from nightrun.model.submission import BusinessDate, MinOpen, OverdueAction, StartTime, WindowOrExpression
from nightrun.model.values import AgentName, Frozen, GlobalName, Label, Name, Text, Zone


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


RunNumber = Annotated[int, Field(ge=1, lt=2**63)]
JobReference = Annotated[Text, _of_length(1000), AfterValidator(lambda name: name.removeprefix("/"))]
CommandId = Annotated[Text, _of_length(500)]
SubscriptionName = Annotated[str, AfterValidator(_fit_for_a_group)]
AnyCase = BeforeValidator(lambda word: word.upper() if isinstance(word, str) else word)


class Verb(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    comment: Text | None = None


class OnJob(Verb):
    job: JobReference


class Submits(OnJob):
    date: BusinessDate | None = None
    params: Parameters = Field(default_factory=dict)


class StartJob(Submits):
    command: Literal["start"] = "start"
    priority: Priority | None = None
    queue: Name | None = None
    at: StartTime | None = None
    hold: bool | None = None
    window: WindowOrExpression | None = None
    zone: Zone | None = None
    min_open: MinOpen | None = None
    overdue: OverdueAction | None = None
    resources: dict[Name, Annotated[int, Field(ge=1, le=1_000_000_000)]] | None = None
    """In place of the job's own."""
    parent: JobReference | None = None


class ForceStart(Submits):
    command: Literal["force-start"] = "force-start"


class Rerun(OnJob):
    model_config = ConfigDict(serialize_by_alias=True)

    command: Literal["rerun"] = "rerun"
    first: JobReference = Field(alias="from")
    date: BusinessDate | None = None
    """That of the run to reopen, if it is not the current one."""


class Pause(Verb):
    command: Literal["pause"] = "pause"


class Resume(Verb):
    command: Literal["resume"] = "resume"
    skip: Annotated[tuple[JobReference, ...], BeforeValidator(lambda one: (one,) if isinstance(one, str) else one)] = ()
    """Patterns."""
    confirm: Text | None = None
    """After a restore: the code that came with the refusal of a `resume` without it."""


class EndRun(OnJob):
    command: Literal["kill", "cancel", "abandon"]
    run: RunNumber | None = None
    """Only this run or, for `cancel`, this booked start."""


class MarkJobs(OnJob):
    """`job` may be a pattern."""

    command: Literal["hold", "ice", "off-ice", "noexec", "off-noexec"]


class OffHold(OnJob):
    command: Literal["off-hold"] = "off-hold"
    no_start: bool = False


class SetStatus(OnJob):
    command: Literal["set-status"] = "set-status"
    status: Annotated[Literal[Status.SUCCESS, Status.FAILURE, Status.TERMINATED, Status.INACTIVE], AnyCase]


class Complete(Verb):
    command: Literal["complete"] = "complete"
    job: JobReference | None = None
    """It may be left out beside `run`, and by a job that gives this with its own token."""
    run: RunNumber | None = None
    """The run that the answer is for. It is refused if that run is over."""
    status: Annotated[Literal[Status.SUCCESS, Status.FAILURE, Status.TERMINATED], AnyCase] = Status.SUCCESS


class RaiseEvent(Verb):
    command: Literal["raise"] = "raise"
    event: Name


class SetGlobal(Verb):
    command: Literal["set"] = "set"
    name: GlobalName
    value: Text


class UnsetGlobal(Verb):
    command: Literal["unset"] = "unset"
    name: GlobalName


class SendOrder(Verb):
    command: Literal["order"] = "order"
    chain: JobReference
    order: Label | None = None
    """The order's id, which the CLI calls `--id`."""
    params: Parameters = Field(default_factory=dict)
    step: Label | None = None
    priority: Priority | None = None
    date: BusinessDate | None = None


class OnOrder(Verb):
    chain: JobReference
    order: Text


class SuspendOrder(OnOrder):
    command: Literal["suspend-order"] = "suspend-order"


class ResumeOrder(OnOrder):
    command: Literal["resume-order"] = "resume-order"
    step: Label | None = None


class CancelOrder(OnOrder):
    command: Literal["cancel-order"] = "cancel-order"
    kill: bool = False


class SwitchUnit(Verb):
    command: Literal["resource"] = "resource"
    state: Literal["down", "up"]
    unit: Name


class SwitchAgent(Verb):
    command: Literal["agent"] = "agent"
    state: Literal["offline", "online"]
    name: AgentName


class ReleaseResources(OnJob):
    command: Literal["release"] = "release"


class Acknowledge(Verb):
    command: Literal["ack"] = "ack"
    ids: tuple[Annotated[int, Field(ge=1, lt=2**63)], ...] = Field(default=(), max_length=10_000)
    all: bool = False


class Subscribe(Verb):
    command: Literal["subscribe"] = "subscribe"
    name: SubscriptionName
    queue: bool = False
    selector: Text = ""


class Unsubscribe(Verb):
    command: Literal["unsubscribe"] = "unsubscribe"
    name: SubscriptionName


Overridable = Literal[
    "command", "agent", "agents", "condition", "profile", "env", "stdin", "stdout", "stderr",
    "watch", "retry", "terminate_after", "warn", "unsupported",
]  # fmt: skip
OVERRIDABLE: tuple[str, ...] = get_args(Overridable)


class Override(OnJob):
    """For an admin alone, as it decides what code runs."""

    command: Literal["override"] = "override"
    keys: dict[Overridable, Any] = Field(default_factory=dict)
    """In place of the job's own, for its next run. With none, an earlier override is cancelled."""


class Apply(Verb):
    command: Literal["apply"] = "apply"
    load: Load
    source: Annotated[Text, _of_length(4096)] | None = None
    """Whose the definitions are. By default, the path that they were read from."""
    prune: bool = False
    force: bool = False
    dry_run: bool = False


class Delete(Verb):
    command: Literal["delete"] = "delete"
    jobs: tuple[JobReference, ...] = Field(min_length=1)
    force: bool = False


LocksAction = SwitchUnit | SwitchAgent | ReleaseResources
OrderAction = SendOrder | SuspendOrder | ResumeOrder | CancelOrder
Action = (
    StartJob
    | ForceStart
    | EndRun
    | MarkJobs
    | OffHold
    | SetStatus
    | Complete
    | RaiseEvent
    | Rerun
    | Override
    | Pause
    | Resume
    | SetGlobal
    | UnsetGlobal
    | OrderAction
    | LocksAction
)
"""What an operator may do, but for `Override`."""
Change = Apply | Delete
"""What changes definitions, and so what code runs: for an admin alone."""
OnNotifications = Acknowledge | Subscribe | Unsubscribe
"""What the gateway decides by itself."""
Command = Action | Change | OnNotifications

_BY_VERB: dict[str, type[Command]] = {
    verb: kind for kind in get_args(Command) for verb in get_args(kind.model_fields["command"].annotation)
}


class Envelope(Frozen):
    """The fields that any command may have beside its own."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: CommandId
    expires: Annotated[AwareDatetime, AfterValidator(_in_every_zone)] | None = None
    token: Text | None = None


def parse_command(fields: dict[str, Any]) -> tuple[Envelope, Command]:
    refuse_unstorable(fields)
    own = {key.replace("-", "_"): value for key, value in fields.items() if key not in Envelope.model_fields}
    verb = own.get("command")
    if not isinstance(verb, str):
        raise NightrunError('"command" is missing: give a verb such as "force-start"')
    if verb not in _BY_VERB:
        raise NightrunError(f"{verb[:50]!r} is not a command{did_you_mean(verb[:50], _BY_VERB)}")
    kind = _BY_VERB[verb]
    known = [field.alias or name for name, field in kind.model_fields.items()]
    if unknown := next((key[:50] for key in own if key not in known), None):
        raise NightrunError(f"{verb} has no field {unknown!r}{did_you_mean(unknown, known)}")
    try:
        envelope = Envelope.model_validate({key: fields[key] for key in Envelope.model_fields if key in fields})
        return envelope, kind.model_validate(own)
    except ValidationError as error:
        raise NightrunError(in_plain_words(error)) from None
