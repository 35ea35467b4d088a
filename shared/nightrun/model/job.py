"""A job's definition. Its fields are the keys of the YAML format."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from enum import Enum, auto
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainSerializer, ValidationError, model_validator

from nightrun.errors import Refused, in_plain_words
from nightrun.model.capacity import Count, Priority
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Test
from nightrun.model.exit_orders import ExitOrders
from nightrun.model.formulas import JobFormula
from nightrun.model.grants import Grant
from nightrun.model.kept import Kept
from nightrun.model.lists import ForEach
from nightrun.model.parameters import Parameters, can_be_defined
from nightrun.model.process_limits import Limits
from nightrun.model.retry import Retry
from nightrun.model.secrets import Secret
from nightrun.model.shells import Shell
from nightrun.model.status import Status
from nightrun.model.submission import (
    Completion,
    MinOpen,
    OverdueAction,
    PriorityOrExpression,
    RunWindow,
    StartTime,
    WindowOrExpression,
)
from nightrun.model.times.schedule import Schedule, TimeOfDay
from nightrun.model.values import (
    AgentName,
    Duration,
    ExitCodes,
    Frozen,
    Label,
    Limit,
    Name,
    Text,
    VariableName,
    Zone,
    defaults_of,
    globals_named,
    is_among,
)
from nightrun.model.warnings import Mail, Warn
from nightrun.model.watch import Watch

DEFAULT_AGENT = "localhost"
MAX_JOB_BYTES = 250_000
_NO_EXTRAS: dict[str, object] = {"__pydantic_extra__": None, "__pydantic_private__": None}


def _canonical(text: str) -> str:
    parsed = parse_condition(text)
    if parsed.mixed:
        raise ValueError(f"& and | are mixed without brackets: write {parsed.text}, or what you mean")
    return parsed.text


ConditionText = Annotated[Text, AfterValidator(_canonical)]


class Trait(Enum):
    """What the readers and the rules need to know of a key, beside its type. They ask `keys_with`."""

    BOX_ONLY = auto()
    NO_BOX_DEFAULT = auto()
    """A file's `defaults` give it to no box."""
    INHERITED = auto()
    """A job without it has that of the nearest box around it."""
    FILE = auto()
    """A path on the agent, which may name globals."""


BOX_ONLY, NO_BOX_DEFAULT, INHERITED, FILE = Trait


class Job(Frozen):
    type: Literal["command", "box"] = "command"
    description: Text | None = None
    runbook: Annotated[Label, Field(max_length=2000)] | None = None
    """Where to read what to do when it fails. A job without it shows that of the nearest box, as with `notes`."""
    notes: Annotated[Text, Field(max_length=10_000)] | None = None
    labels: dict[Name, Text] = Field(default_factory=dict)
    """Kept for people and reports; they change nothing."""
    box: Name | None = None
    condition: ConditionText | None = None
    schedule: Schedule | None = None
    zone: Annotated[Zone | None, INHERITED] = None
    rollover: Annotated[TimeOfDay | None, INHERITED] = None
    """Until this time of day, the business date is still the day before."""
    on_event: Name | None = None
    start_at: StartTime | None = None
    """The default of `start --at`."""
    window: WindowOrExpression | None = None
    kill_at_close: Annotated[bool, NO_BOX_DEFAULT] = False
    """A try that still runs when its `window` closes ends as with `timeout`."""
    min_open: MinOpen = timedelta(0)
    overdue: OverdueAction = "reschedule"
    overdue_event: Name | None = None
    run_window: RunWindow | None = None
    """AutoSys's: a job that is ready outside it waits if the opening is the nearer edge, and else is skipped."""
    skip_on: Name | None = None
    """A calendar. On its days the job is skipped and becomes INACTIVE, whatever would have started it."""
    hold_on_run: bool = False
    initial_status: (
        Literal[Status.ON_HOLD, Status.ON_ICE, Status.ON_NOEXEC, Status.SUCCESS, Status.FAILURE, Status.TERMINATED]
        | None
    ) = None
    """Applies when the job is first defined."""

    command: Annotated[Text | None, NO_BOX_DEFAULT] = None
    watch: Annotated[Watch | None, NO_BOX_DEFAULT] = None
    """Instead of a command."""
    completion: Annotated[Completion, NO_BOX_DEFAULT] = "default"
    grants: Annotated[tuple[Grant, ...], NO_BOX_DEFAULT] = ()
    """Commands that its token may give, beyond completing its own run and starting children."""
    agent: Annotated[AgentName | None, NO_BOX_DEFAULT] = None
    owner: Annotated[Name | None, NO_BOX_DEFAULT] = None
    shell: Annotated[Shell | None, NO_BOX_DEFAULT] = None
    """Without it, the agent's default."""
    profile: Annotated[Text | None, NO_BOX_DEFAULT, FILE] = None
    env: Annotated[dict[VariableName, Text], NO_BOX_DEFAULT] = Field(default_factory=dict)
    agent_env: Annotated[dict[VariableName, JobFormula], NO_BOX_DEFAULT] = Field(default_factory=dict)
    """Variables whose formulas read, with `env()`, what the agent and its profile give the job."""
    stdin: Annotated[Text | None, NO_BOX_DEFAULT, FILE] = None
    stdout: Annotated[Text | None, NO_BOX_DEFAULT, FILE] = None
    """A file that is appended to or, after a leading `>`, overwritten. So is `stderr`."""
    stderr: Annotated[Text | None, NO_BOX_DEFAULT, FILE] = None
    chk_files: Annotated[dict[Text, Annotated[int, Field(ge=0, lt=2**53)]] | None, NO_BOX_DEFAULT] = None
    """Kilobytes that must be free on the disk of each path, or the try fails before its command."""
    ulimit: Annotated[Limits | None, NO_BOX_DEFAULT] = None
    params: Parameters = Field(default_factory=dict)
    for_each: Annotated[ForEach | None, NO_BOX_DEFAULT] = None
    """It runs once for each item of a list."""
    secrets: Annotated[dict[VariableName, Secret], NO_BOX_DEFAULT] = Field(default_factory=dict)
    dialect: Annotated[Literal["nightrun", "jobscheduler"], NO_BOX_DEFAULT] = "nightrun"
    """JobScheduler's scripts know no globals, and look for a parameter in `SCHEDULER_PARAM_NAME`."""

    queue: Annotated[Name | None, INHERITED] = None
    agents: Annotated[tuple[AgentName, ...], NO_BOX_DEFAULT] = ()
    """Any one of them."""
    priority: Annotated[Priority | None, INHERITED] = None
    max_priority: PriorityOrExpression = 100
    locks: Annotated[tuple[Name, ...], NO_BOX_DEFAULT] = ()
    shared_locks: Annotated[tuple[Name, ...], NO_BOX_DEFAULT] = ()
    resources: Annotated[dict[Name, Annotated[Count, Field(ge=1)] | Literal["all"]], NO_BOX_DEFAULT] = Field(
        default_factory=dict
    )
    keep_resources: Annotated[dict[Name, Literal["on_failure", "always"]], NO_BOX_DEFAULT] = Field(default_factory=dict)
    """Those that stay with the job after a run, for its next run or until `release`."""
    load: Annotated[Count, NO_BOX_DEFAULT] = 0
    load_check: Annotated[bool, NO_BOX_DEFAULT] = True
    """Without it, the job's load counts against its agent's `max_load`, but the job does not wait for that."""
    tasks: Annotated[int, NO_BOX_DEFAULT] = Field(default=1, ge=1, le=10_000)
    """How many orders it serves at once."""

    success_codes: Annotated[ExitCodes, NO_BOX_DEFAULT] = ((0, 0),)
    fail_codes: Annotated[ExitCodes | None, NO_BOX_DEFAULT] = None
    """If given, it decides alone: every other code is success."""
    fail_on_stderr: Annotated[bool, NO_BOX_DEFAULT] = False
    """A try that writes to standard error fails, whatever its exit code."""
    retry: Annotated[Retry, NO_BOX_DEFAULT] = Retry()
    setback: Annotated[Retry, NO_BOX_DEFAULT] = Retry()
    """For a chain's step with `on_error: setback`. Each try is a run of its own."""
    on_exit: Annotated[ExitOrders, NO_BOX_DEFAULT] = ()
    """Orders that are sent when a process ends, by its exit code."""
    stop_on_error: Annotated[bool, NO_BOX_DEFAULT] = False
    """A failed run puts the job on hold."""
    timeout: Annotated[Limit | None, NO_BOX_DEFAULT] = None
    """Ends a try as FAILURE, so retries apply."""
    terminate_after: Annotated[Limit | None, NO_BOX_DEFAULT] = None
    """Ends the run as TERMINATED, with no retry."""
    expected_duration: Annotated[Limit | None, NO_BOX_DEFAULT] = None
    """What forecasts take a try to last until the job has history. A box lasts as long as its members, regardless."""
    grace: Annotated[Duration, NO_BOX_DEFAULT] = timedelta(seconds=15)
    alarm_if_fail: bool = True
    alarm_if_terminated: bool = True
    alarm_if_success: bool = False
    warn: Warn | None = None
    mail: tuple[Mail, ...] = ()
    monitor: bool = False
    """Pinned on the schedule monitor."""

    box_success: Annotated[ConditionText | None, BOX_ONLY] = None
    box_failure: Annotated[ConditionText | None, BOX_ONLY] = None
    box_terminator: bool = False
    job_terminator: bool = False
    auto_hold: bool = False

    unsupported: tuple[Text, ...] = ()
    """What the source asked for that Nightrun cannot honour. Such a job loads, and fails when it is started."""
    jil: Annotated[Kept, NO_BOX_DEFAULT] = ()
    """For an export to JIL, which leaves out any that the other keys contradict."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        is_box = self.is_box
        if is_box and self.command is not None:
            raise ValueError("a box has no command")
        if self.watch and (is_box or self.command is not None):
            raise ValueError("a job with a command, or a box, has no watch")
        if not (is_box or self.watch or (self.command or "").strip() or self.unsupported):
            raise ValueError("a job needs a command, unless it is a box or a file watcher")
        if self.for_each and is_box:
            raise ValueError("a box has no for_each: give it to its members, or use a chain")
        if self.for_each and self.kill_at_close:
            raise ValueError("a job has for_each or kill_at_close, not both: its items are outside its window")
        if self.for_each and self.for_each.variable in {*self.env, *self.secrets}:
            raise ValueError(f"for_each sets {self.for_each.variable}, so env and secrets cannot")
        if self.warn and not self.schedule and self.warn.counts_from_due:
            raise ValueError(
                "a must_start or must_complete that is a duration counts from a due time, so with this warn it needs a "
                "schedule: without one, give a time of day, such as 06:00 or `at 06:00:30`"
            )
        if self.window and self.run_window:
            raise ValueError("a job has window or run_window, not both")
        if not is_box and (self.box_success or self.box_failure):
            raise ValueError("only a box has box_success or box_failure")
        if is_box and self.on_exit:
            raise ValueError("a box has no exit code, and so no on_exit")
        if self.agent and self.agents:
            raise ValueError("a job has agent or agents, not both")
        if self.shared_locks and (both := sorted(set(self.locks) & set(self.shared_locks))):
            raise ValueError(f"{both[0]} is in both locks and shared_locks")
        if self.keep_resources and (stray := sorted(self.keep_resources.keys() - self.resources.keys())):
            raise ValueError(f"keep_resources names {stray[0]}, which the job does not take")
        if self.priority and self.priority > self.highest_priority:
            raise ValueError(f"its maximum of {self.max_priority} is below its priority")
        for name in self.params:
            if self.dialect == "nightrun" and not can_be_defined(name):
                raise ValueError(f"params cannot set {name}, which is no variable's name or a protected one")
        texts = [*self._shell_texts()]
        if self.env or self.agent_env:
            texts += (*self.env, *self.env.values(), *self.agent_env, *self.agent_env.values())
        if len("".join(texts).encode()) > MAX_JOB_BYTES:
            raise ValueError(f"a job's command, files and variables together have at most {MAX_JOB_BYTES:,} bytes")
        return self

    def __reduce__(self) -> tuple[Callable[..., "Job"], tuple[dict[str, Any]]]:
        """Only the keys that were given go to another process, which is several times as quick."""
        values = vars(self)
        return _unpickled, ({key: values[key] for key in self.__pydantic_fields_set__},)

    @property
    def is_box(self) -> bool:
        return self.type == "box"

    @property
    def has_process(self) -> bool:
        """Whether its run has one itself, as against its members or its items."""
        return self.type != "box" and self.for_each is None

    @property
    def application(self) -> str | None:
        return self.labels.get("application")

    @property
    def group(self) -> str | None:
        return self.labels.get("group")

    @property
    def needs_capacity(self) -> bool:
        """Of a box. Any other job needs at least an agent."""
        return bool(self.queue or self.locks or self.shared_locks or self.resources or self.window or self.run_window)

    @property
    def highest_priority(self) -> int:
        """An expression is evaluated when a run is submitted, and limits nothing before."""
        return self.max_priority if isinstance(self.max_priority, int) else 100

    def with_keys(self, keys: dict[str, Any]) -> "Job":
        """As an override changes it."""
        try:
            return Job.model_validate(self.model_dump(mode="json", exclude_defaults=True) | keys) if keys else self
        except ValidationError as error:
            raise Refused(f"the override does not fit the job: {in_plain_words(error)}") from None

    def succeeds_with(self, code: int) -> bool:
        if self.warn and is_among(code, self.warn.exit_codes):
            return True
        return is_among(code, self.success_codes) if self.fail_codes is None else not is_among(code, self.fail_codes)

    def all_tests(self) -> tuple[Test, ...]:
        found = parse_condition(self.condition).tests if self.condition else ()
        for text in (self.box_success, self.box_failure):
            if text:
                found += parse_condition(text).tests
        return found

    def globals_used(self) -> list[str]:
        if self.dialect == "jobscheduler" or "$$" not in "".join(self._shell_texts()):
            return []
        return list(dict.fromkeys(name for text in self._shell_texts() for name in globals_named(text)))

    def _shell_texts(self) -> Iterator[str]:
        return filter(
            None, (self.command, self.watch.file if self.watch else None, *_files(self), *(self.chk_files or ()))
        )


def _unpickled(given: dict[str, Any]) -> Job:
    job = Job.__new__(Job)
    job.__setstate__(_NO_EXTRAS | {"__dict__": defaults_of(Job) | given, "__pydantic_fields_set__": set(given)})
    return job


@cache
def keys_with(trait: Trait) -> tuple[str, ...]:
    return tuple(key for key, field in Job.model_fields.items() if trait in field.metadata)


_files = attrgetter(*keys_with(FILE))


CompactJob = Annotated[Job, PlainSerializer(lambda job: job.model_dump(mode="json", exclude_defaults=True))]
"""A job as it is stored and sent: without the keys that have their default."""
