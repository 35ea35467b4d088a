"""An estate is everything that is defined. A load is what some files say about it."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from nightrun.model.boards import Board
from nightrun.model.capacity import Agent, Lock, Queue, Resource
from nightrun.model.chain import Chain, StandingOrder
from nightrun.model.channels import Channel, Rules
from nightrun.model.grants import CommonGrants
from nightrun.model.job import CompactJob, Job
from nightrun.model.kept import KeptStatement, StatementName
from nightrun.model.retry import Retry
from nightrun.model.teams import Team, TeamName
from nightrun.model.times.calendar import Calendar
from nightrun.model.times.schedule import Schedule
from nightrun.model.times.window import Window, WindowName
from nightrun.model.values import AgentName, Frozen, Label, Name, Text

MAX_BOX_DEPTH = 50
LARGE_REVISION = 1000
"""Jobs."""
SETTINGS: dict[str, type[Frozen]] = {"retry": Retry, "grants": CommonGrants}
"""What each key of `installation` takes."""


class Definitions(Frozen):
    """Each field is one kind of definition, by name."""

    jobs: dict[Name, CompactJob] = Field(default_factory=dict)
    agents: dict[AgentName, Agent] = Field(default_factory=dict)
    queues: dict[Name, Queue] = Field(default_factory=dict)
    locks: dict[Name, Lock] = Field(default_factory=dict)
    resources: dict[Name, Resource] = Field(default_factory=dict)
    chains: dict[Name, Chain] = Field(default_factory=dict)
    orders: dict[Label, StandingOrder] = Field(default_factory=dict)
    boards: dict[Name, Board] = Field(default_factory=dict)
    schedules: dict[Name, Schedule] = Field(default_factory=dict)
    calendars: dict[Name, Calendar] = Field(default_factory=dict)
    windows: dict[WindowName, Window] = Field(default_factory=dict)
    channels: dict[Name, Channel] = Field(default_factory=dict)
    notify: dict[Text, Rules] = Field(default_factory=dict)
    statements: dict[StatementName, KeptStatement] = Field(default_factory=dict)
    teams: dict[TeamName, Team] = Field(default_factory=dict)
    installation: dict[Literal["retry", "grants"], CommonGrants | Retry] = Field(default_factory=dict)
    """Defaults for every job, whichever file it is in."""

    @field_validator("installation")
    @classmethod
    def _each_under_its_key(cls, settings: dict[str, Frozen]) -> dict[str, Frozen]:
        for key, setting in settings.items():
            if not isinstance(setting, SETTINGS[key]):
                raise ValueError(f"{key} has the value of another key")
        return settings

    def of_kind(self, kind: str) -> dict[str, Any]:
        definitions: dict[str, Any] = getattr(self, kind)
        return definitions

    @classmethod
    def of(cls, by_key: Mapping[tuple[str, str], Any]) -> "Definitions":
        """From valid definitions, by kind and name."""
        kinds: dict[str, Any] = {kind: {} for kind in KINDS}
        for (kind, name), definition in by_key.items():
            kinds[kind][name] = definition
        return cls.model_construct(**kinds)


KINDS = tuple(Definitions.model_fields)


class Origin(Frozen):
    file: Text
    """An absolute path, on the host that read it."""
    line: int
    source: Text | None = None
    """Whose the definition is: see `nightrun.changes.sources`. It is filled in when a load is applied."""


class Problem(Frozen):
    file: str
    line: int
    severity: Literal["error", "warning", "note"]
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.severity}: {self.message} [{self.code}]"


class Deletion(Frozen):
    job: Name
    with_members: bool = False
    origin: Origin


class Update(Frozen):
    """One of JIL's `update_` statements."""

    noun: Literal["job", "machine", "resource"]
    name: Text
    attributes: tuple[tuple[Text, Text, int], ...]
    """Each key, with its value as it is written and its line."""
    origin: Origin

    @property
    def kinds(self) -> tuple[str, ...]:
        return ("agents", "queues") if self.noun == "machine" else (f"{self.noun}s",)


class Load(Frozen):
    paths: tuple[Text, ...] = ()
    """The files and folders that were read, as absolute paths."""
    definitions: Definitions = Field(default_factory=Definitions)
    origins: dict[str, dict[str, Origin]] = Field(default_factory=dict)
    """By kind and name."""
    deletions: tuple[Deletion, ...] = ()
    """Jobs that the files delete without defining them first."""
    withdrawn: tuple[Deletion, ...] = ()
    """Jobs that the files define and then delete. One that the same source has loaded earlier is removed."""
    updates: tuple[Update, ...] = ()
    """Of what the files do not define, so that it must be loaded already."""
    renamed: dict[Name, Name] = Field(default_factory=dict)
    """New names by old, for jobs that it deletes and defines anew."""
    parts: SkipJsonSchema[dict[str, set[str]]] = Field(default_factory=dict, exclude=True)
    """By file, the others that its definitions take parts from, such as scripts. It is not sent."""
    amended: SkipJsonSchema[dict[str, dict[str, str]]] = Field(default_factory=dict, exclude=True)
    """By file, the names that it updates or deletes. A deleted job has the file that inserted it. It is not sent."""


class Revision(Frozen):
    """What one `apply` or `delete` changes."""

    put: Definitions = Field(default_factory=Definitions)
    removed: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Names, by kind."""
    renamed: dict[str, str] = Field(default_factory=dict)
    """For a job that is removed, the new job that carries on its state."""

    @property
    def is_large(self) -> bool:
        """Whether to read and store it in one go would hold up a service for long."""
        return len(self.put.jobs) + len(self.removed.get("jobs", ())) >= LARGE_REVISION

    def timed_part(self, before: Mapping[str, Job]) -> "Revision":
        """Without the many jobs that calendar and locks need not know of. `before` has those that it replaces."""
        jobs = {name: job for name, job in self.put.jobs.items() if _is_timed(job) or _is_timed(before.get(name))}
        return Revision(put=self.put.model_copy(update={"jobs": jobs}), removed=self.removed, renamed=self.renamed)


def _is_timed(job: Job | None) -> bool:
    """A box hands its zone down."""
    return job is not None and bool(job.schedule or job.skip_on or job.window or job.is_box)
