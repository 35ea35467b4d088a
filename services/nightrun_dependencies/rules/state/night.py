"""All that dependencies knows, put together from its parts."""

from collections import deque
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Self

from nightrun import topics
from nightrun.core import State
from nightrun.messages.base import Message
from nightrun.messages.commands import Preview
from nightrun.messages.events import Event
from nightrun.messages.locks import Ready
from nightrun.messages.past_runs import PastRun
from nightrun.model.chain import Chain
from nightrun.model.job import Job
from nightrun.tables import Replaced, Table
from nightrun_dependencies.rules.state.agenda import Agenda, Referee
from nightrun_dependencies.rules.state.backfills import Backfill
from nightrun_dependencies.rules.state.boxes import Boxes, in_order
from nightrun_dependencies.rules.state.chains import Chains
from nightrun_dependencies.rules.state.items import Items
from nightrun_dependencies.rules.state.orders import Orders
from nightrun_dependencies.rules.state.origins import Origins
from nightrun_dependencies.rules.state.rows import (
    Bridge,
    Default,
    Deferred,
    DefinedBoard,
    Definition,
    ForeignJob,
    Global,
    ImportedDuration,
    JobState,
    Mark,
    Notice,
    OpenRequest,
    OrderedFile,
    Pause,
    Recollected,
    Restore,
    Run,
    SilentAgent,
    SkippedDays,
    Stage,
    Standing,
    Try,
)
from nightrun_dependencies.rules.state.runs import Bookings, Runs
from nightrun_dependencies.rules.state.triggers import Triggers

DURATIONS_IMPORTED = "imports of durations"
"""A counter, by which the forecaster knows to read them."""
_indexed = attrgetter(
    "type",
    "box",
    "condition",
    "on_event",
    "box_success",
    "box_failure",
    "box_terminator",
    "schedule",
    "skip_on",
    "warn",
)
"""All of a job that `Night.index` and the indexes read."""


def is_indexed_alike(one: Definition, other: Definition) -> bool:
    return one.move == other.move and _indexed(one.job) == _indexed(other.job)


def _urgency(message: Message) -> int:
    return -message.needs.priority if isinstance(message, Ready) else 0


class Night(State):
    service = topics.DEPENDENCIES

    def __init__(self, zone: str, generation: int) -> None:
        super().__init__(zone, generation)

        self.definitions: Table[str, Definition] = Table("definitions", Definition, "name")
        self.defaults: Table[str, Default] = Table("defaults", Default, "name")
        self.calendars: Table[str, SkippedDays] = Table("calendars", SkippedDays, "name")
        self.jobs: Table[str, JobState] = Table("jobs", JobState, "name")
        self.globals: Table[str, Global] = Table("globals", Global, "name")
        self.foreign_jobs: Table[str, ForeignJob] = Table("foreign_jobs", ForeignJob, "name")
        self.bridges: Table[str, Bridge] = Table("bridges", Bridge, "name")
        self.runs = Runs()
        self.items = Items()
        self.bookings = Bookings(self.runs)
        self.deferred: Table[int, Deferred] = Table("deferred", Deferred, "id")
        self.backfills: Table[int, Backfill] = Table("backfills", Backfill, "id", loaded="ended_at IS NULL")
        self.triggers = Triggers()
        self.boxes = Boxes(self.definitions, self.jobs, self.runs)
        self.origins = Origins(self.definitions)

        self.chains = Chains()
        self.standing: Table[str, Standing] = Table("standing_orders", Standing, "name")
        self.files: Table[tuple[str, str], OrderedFile] = Table("ordered_files", OrderedFile, "chain", "path")
        self.orders = Orders()
        self.boards: Table[str, DefinedBoard] = Table("boards", DefinedBoard, "name")
        self.notices: Table[tuple[str, str], Notice] = Table("notices", Notice, "board", "id")

        self.requests: Table[str, OpenRequest] = Table("requests", OpenRequest, "id")
        self.undecided: deque[str] = deque()
        """The requests that wait for their turn, oldest first."""
        self.silent_agents: Table[str, SilentAgent] = Table("silent_agents", SilentAgent, "name")
        self.pauses: Table[str, Pause] = Table("pauses", Pause, "name")
        self.restores: Table[str, Restore] = Table("restores", Restore, "name")
        self.recollections: Table[str, Recollected] = Table("recollections", Recollected, "id")

        # History, which no decision reads.
        self.tries: Table[str, Try] = Table("tries", Try, "id", loaded="false")
        self.events: Table[int, Event] = Table("events", Event, "id", loaded="false")
        self.past_runs: Table[int, PastRun] = Table("past_runs", PastRun, "run", loaded="false")
        self.imported_durations: Table[tuple[str, datetime], ImportedDuration] = Table(
            "imported_durations", ImportedDuration, "job", "started_at", loaded="false"
        )

        self.agenda = Agenda()
        self.prepared: object = None
        """The `Additions` of a coming revision, if they have been made ahead of it."""
        self.previews: list[Preview] | None = None
        """A what-if puts a list here, to be told what each command is about to do."""
        self.referee: Referee | None = None
        self.is_forecast = False
        """Its jobs write no values, so a list that an earlier job has yet to write is taken to have one item."""

    @property
    def pause(self) -> Mark | None:
        return next((pause.mark for pause in self.pauses.values()), None)

    @property
    def restore(self) -> Restore | None:
        """Until a `resume` has confirmed it."""
        return next(iter(self.restores.values()), None)

    def is_in_doubt(self, run: Run) -> bool:
        return run.known_in < self.generation

    def build_indexes(self) -> None:
        super().build_indexes()
        for definition in sorted(self.definitions.values(), key=lambda definition: definition.position):
            self.index(definition.name)
        self._index_work()

    def build_indexes_from(self, old: Self, replaced: Replaced) -> None:
        super().build_indexes()
        runs = (run for key, had in replaced.get("runs", {}).items() for run in (had, self.runs.get(key)) if run)
        names = {*replaced.get("definitions", ()), *replaced.get("jobs", ()), *(run.job for run in runs)}
        self.triggers = old.triggers
        self.triggers.forget(names)
        self.boxes.take_from(old.boxes, names)
        self.origins.take_from(old.origins, names)
        defined = self.in_order(names & self.definitions.rows.keys())
        for name in defined:
            self.index(name)
        self.triggers.put_in_order(set(defined), self.in_order)
        self._index_work()

    def _index_work(self) -> None:
        """All that does not grow with the definitions of jobs."""
        for run in self.runs.values():
            self.runs.index(run)
        for item in self.items.values():
            self.items.index(item)
        for name in self.runs.by_job:
            self.note_withdrawn(name)
        for booking in self.bookings.values():
            self.bookings.index(booking)
        self.chains.index_all()
        self.orders.index_all()
        self.index_requests()

    def note_withdrawn(self, name: str) -> None:
        for run in self.runs.of_job(name):
            is_out = run.stage is Stage.PARKED and not self.jobs[name].held and run.was_in_line
            (self.runs.withdrawn.add if is_out else self.runs.withdrawn.discard)(run.id)

    def index_requests(self) -> None:
        waiting = sorted((request for request in self.requests.values() if request.perform), key=lambda r: r.position)
        self.undecided = deque(request.id for request in waiting)

    def take_outgoing(self) -> list[tuple[str, Message]]:
        """The locks service serves each run as it comes, so those that became ready together go to it by priority."""
        outgoing = super().take_outgoing()
        to_locks = [message for peer, message in outgoing if peer == topics.LOCKS]
        stretches = groupby(to_locks, key=lambda message: isinstance(message, Ready))
        in_order = [message for _, together in stretches for message in sorted(together, key=_urgency)]
        return [(topics.LOCKS, message) for message in in_order] + [
            sent for sent in outgoing if sent[0] != topics.LOCKS
        ]

    def index(self, name: str) -> None:
        job = self.job(name)
        self.triggers.index(name, self.jobs[name].override.get("condition", job.condition), job.on_event)
        if job.box_success or job.box_failure:
            self.triggers.index_endings(name, job)
        self.boxes.index(name)
        self.origins.index(name)

    def absorb(self, other: "Night") -> None:
        """Takes over its jobs, which are all new here, as if each had been put and indexed."""
        self.definitions.put_new(other.definitions.rows)
        self.jobs.put_new(other.jobs.rows)
        self.triggers.absorb(other.triggers)
        self.boxes.absorb(other.boxes)
        self.origins.absorb(other.origins)

    def unindex(self, name: str) -> None:
        self.triggers.unindex(name, self.job(name).on_event)
        self.triggers.unindex_endings(name, self.job(name))
        self.boxes.unindex(name)
        self.origins.unindex(name)

    def job(self, name: str) -> Job:
        return self.definitions[name].job

    def chain(self, name: str) -> Chain:
        return self.chains[name].chain

    def in_order(self, names: Iterable[str]) -> list[str]:
        """As they were first defined."""
        return in_order(self.definitions, names)

    def unfinished_run(self, name: str) -> Run | None:
        run = self.jobs[name].run
        return None if run is None else self.runs.get(run)

    def at_work(self, runs: Iterable[Run]) -> list[Run]:
        """These, but in place of one that goes through a list, the runs of its items."""
        return [
            self.runs[number]
            for run in runs
            for number in (sorted(self.items.tally(run.id).begun) if run.stage is Stage.ITEMS else [run.id])
        ]

    def call_orders(self, job: str) -> None:
        if self.orders.at_job.get(job):
            self.agenda.orders.awaited_jobs[job] = None
