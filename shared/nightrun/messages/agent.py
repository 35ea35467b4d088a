"""What an agent is told, and what it says."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, ConfigDict, Field

from nightrun.messages.base import Message
from nightrun.model.parameters import Parameters
from nightrun.model.process_limits import Limits
from nightrun.model.secrets import Secret
from nightrun.model.values import AgentName, Duration, Frozen, Text
from nightrun.model.watch import Watch
from nightrun.model.words import Word

HEARTBEAT = timedelta(seconds=4)
SILENT_AFTER = timedelta(seconds=15)
LOG_CHUNK = 512 * 1024
FIRST_VERSION = "0.1.0"
"""Its agents do not tell their version, and drop a start that they cannot read."""

TryId = Annotated[str, Field(pattern=r"^[0-9]+-[0-9]+-[0-9]+$", max_length=64)]
"""`generation-run-submission`. A try that is handed back comes again under a new id."""


def generation_of(try_id: str) -> int:
    return int(try_id.partition("-")[0])


def run_number(try_id: str) -> int:
    return int(try_id.split("-")[1])


def upgrade_advice(agent: str, version: str, unknown: Iterable[str]) -> str:
    fields = ", ".join(unknown)
    return f"agent {agent} has Nightrun {version}, which cannot read this start's {fields}: upgrade the agent"


class Specification(Frozen):
    """All that an agent needs to run one try. It has no definitions of its own.

    A new field is None unless the job uses it. It is then left out, and older agents can run all other jobs.
    """

    job: str
    run: int
    try_number: int
    command: str
    watch: Watch | None = None
    """A file watcher has this, and an empty command."""
    token: str | None = Field(default=None, repr=False)
    """The run's own, for `NIGHTRUN_TOKEN`."""
    owner: str | None = None
    shell: str | None = None
    profile: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    globals: dict[str, str] = Field(default_factory=dict)
    """The value of each `$$NAME` in the command, the profile and the three files."""
    units: tuple[str, ...] = ()
    """The named units that the locks service granted. It has put them in `env` too."""
    secrets: dict[str, Secret] = Field(default_factory=dict)
    """Where the agent finds the values of these variables."""
    literal: bool = False
    """The command names no globals: every `$$` in it is the shell's."""
    expanded_env: dict[str, str] = Field(default_factory=dict)
    """Variables in whose values `$NAME` and `${NAME}` stand for the job's other variables. They never run code."""
    agent_env: dict[str, str] | None = None
    """Variables with the formulas for their values, in which `env()` reads the job's own shell."""
    stdin: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    chk_files: dict[str, int] | None = None
    ulimit: Limits | None = None
    reports_stderr: bool = False
    timeout: Duration | None = None
    grace: Duration = timedelta(seconds=15)


_IN_FIRST_VERSION = {
    *("job", "run", "try_number", "command", "watch", "token", "owner", "profile", "env", "globals", "units"),
    *("secrets", "literal", "expanded_env", "stdin", "stdout", "stderr", "reports_stderr", "timeout", "grace"),
}


def unknown_to_first_version(specification: Specification) -> list[str]:
    return [name for name, value in specification if value is not None and name not in _IN_FIRST_VERSION]


def ending_by(specification: Specification, kill_at: datetime | None, began: datetime) -> Specification:
    """With the `timeout` that this leaves to a process."""
    if kill_at is None:
        return specification
    left = max(kill_at - began, timedelta(seconds=1))
    return specification.model_copy(update={"timeout": min(specification.timeout or left, left)})


class Start(Message):
    try_id: TryId
    specification: Specification
    not_after: AwareDatetime
    generation: int
    """Of the journal that this was meant for. An agent with another journal cannot know whether the try has run."""
    kill_at: AwareDatetime | None = None
    """The closing of its window. This message may be long on its way, so a `timeout` could not say it."""


class Kill(Message):
    try_id: TryId


class Signal(Message):
    """For a try's own processes. Agents of the first version cannot read it."""

    try_id: TryId
    signals: tuple[str, ...]


class FromAgent(Message):
    agent: AgentName


class Hello(FromAgent):
    """To locks, each time that the executor starts, and when it begins to drain."""

    generation: int = Field(ge=0, lt=2**63)
    slots: int = Field(ge=1, lt=2**31)
    answers_to: tuple[Text, ...] = ()
    draining: bool = False
    version: str = Field(default=FIRST_VERSION, pattern=r"^[0-9][0-9A-Za-z.+!-]{0,63}$")


class Started(FromAgent):
    urgent: ClassVar[bool] = False

    try_id: TryId
    at: AwareDatetime


class Outcome(Word):
    EXITED = "exited"
    KILLED = "killed"
    TIMED_OUT = "timed_out"
    NOT_STARTED = "not_started"
    LOST = "lost"
    BAD_OUTPUT = "bad_output"
    """It exited, but what it wrote to `$NIGHTRUN_OUTPUT` cannot be passed on, or its own output file is not whole."""


class Ended(FromAgent):
    try_id: TryId
    outcome: Outcome
    started_at: AwareDatetime | None = None
    at: AwareDatetime
    exit_code: int | None = Field(default=None, ge=-(2**31), lt=2**31)
    detail: Text | None = None
    values: Parameters = Field(default_factory=dict)
    """What the job wrote to `$NIGHTRUN_OUTPUT`."""
    stderr: int | None = Field(default=None, ge=0, lt=2**63)
    """How many bytes the try wrote there, if its specification asks."""


class HandedBack(FromAgent):
    """The try came after its `not_after`. Nothing ran, and it does not count."""

    try_id: TryId


class OutputMissing(FromAgent):
    """Some of what a try printed has not been kept."""

    try_id: TryId
    job: Text
    reason: Text


class DiskLow(FromAgent):
    """Once each time that the spool's disk comes near its reserve."""

    free: int = Field(ge=0, lt=2**63)
    reserve: int = Field(ge=0, lt=2**63)


class LogRequest(Frozen):
    """Travels outside the links: a lost one is simply asked again."""

    id: str
    try_id: TryId
    stream: Literal["stdout", "stderr"]
    offset: int = Field(ge=0)
    length: int = Field(default=LOG_CHUNK, ge=0, le=LOG_CHUNK)


class Trust(Frozen):
    """The installation's certificate authorities, each in base64.

    It travels as a `LogRequest` does, and an empty `LogReply` says that the agent has stored it.
    """

    id: str = ""
    trusted: tuple[str, ...] = Field(min_length=1)
    retired: tuple[str, ...]


class LogReply(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    id: str
    data: bytes = b""
    size: int = 0
    """Of the whole stream, so far."""
    ended: bool = False
    error: str | None = None
    resumes: int | None = None
    """If the offset is in a part that was not kept: where the stream goes on. The data then only says so."""
