"""What dependencies knows, with the indexes that keep each message's work small."""

from bisect import insort
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from nightrun import topics
from nightrun.core import State
from nightrun.messages.base import Message
from nightrun.messages.events import Event
from nightrun.messages.locks import Ready
from nightrun.messages.past_runs import PastRun
from nightrun.model.capacity import DEFAULT_PRIORITY
from nightrun.model.chain import Chain, order_name
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import Condition, GlobalTest, JobTest, tests
from nightrun.model.job import Job
from nightrun.model.status import FAILED, IN_LINE, Cause, Status
from nightrun.tables import Table
from nightrun_dependencies.rules.state.rows import (
    Booking,
    Default,
    DefinedChain,
    Definition,
    Ending,
    Global,
    JobState,
    Mark,
    OpenRequest,
    Order,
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


@dataclass(slots=True)
class Members:
    all: set[str] = field(default_factory=set)
    open: set[str] = field(default_factory=set)
    """Those that keep a running box from ending."""
    failed: set[str] = field(default_factory=set)
    fatal: set[str] = field(default_factory=set)
    """The box terminators among the failed."""
    arriving: set[str] = field(default_factory=set)
    """Jobs whose move into the box has yet to take effect."""


@dataclass(slots=True)
class Agenda:
    """What one message has left to look at. It is empty between messages."""

    earlier_dates: OrderedDict[str, None] = field(default_factory=OrderedDict)
    """Jobs whose run for an earlier date has ended."""
    boxes: OrderedDict[str, None] = field(default_factory=OrderedDict)
    idle_boxes: OrderedDict[str, None] = field(default_factory=OrderedDict)
    jobs: OrderedDict[str, Cause] = field(default_factory=OrderedDict)
    stops: OrderedDict[str, None] = field(default_factory=OrderedDict)
    turns: OrderedDict[str, None] = field(default_factory=OrderedDict)
    """Jobs that are owed a turn, or wait to change their box."""
    parents: OrderedDict[int, None] = field(default_factory=OrderedDict)
    orders: deque[tuple[int, Ending | None]] = field(default_factory=deque)
    steps: deque[int] = field(default_factory=deque)
    """Orders at a step that runs no job."""
    forks: OrderedDict[int, None] = field(default_factory=OrderedDict)
    standing: OrderedDict[str, None] = field(default_factory=OrderedDict)
    chains: OrderedDict[str, None] = field(default_factory=OrderedDict)
    stations: OrderedDict[str, None] = field(default_factory=OrderedDict)
    """Jobs that orders wait for."""
    triggered: dict[str, str | None] = field(default_factory=dict)
    """Jobs for which a test has come true anew, each with the job that did it."""
    caller: str | None = None
    """The job whose token gave the command."""
    started: set[str] = field(default_factory=set)
    submitted: list[str] = field(default_factory=list)
    came_due: set[str] = field(default_factory=set)
    passes: Counter[int] = field(default_factory=Counter)


def _urgency(message: Message) -> int:
    return -message.needs.priority if isinstance(message, Ready) else 0


class Night(State):
    service = topics.DEPENDENCIES

    def __init__(self, zone: str, generation: int) -> None:
        super().__init__(zone, generation)
        self.definitions: Table[str, Definition] = Table("definitions", Definition, "name")
        self.jobs: Table[str, JobState] = Table("jobs", JobState, "name")
        self.runs: Table[int, Run] = Table("runs", Run, "id", loaded="ended_at IS NULL")
        self.tries: Table[str, Try] = Table("tries", Try, "id", loaded="false")
        self.globals: Table[str, Global] = Table("globals", Global, "name")
        self.silent_agents: Table[str, SilentAgent] = Table("silent_agents", SilentAgent, "name")
        self.requests: Table[str, OpenRequest] = Table("requests", OpenRequest, "id")
        self.events: Table[int, Event] = Table("events", Event, "id", loaded="false")
        self.defaults: Table[str, Default] = Table("defaults", Default, "name")
        self.pauses: Table[str, Pause] = Table("pauses", Pause, "name")
        self.restores: Table[str, Restore] = Table("restores", Restore, "name")
        self.recollections: Table[str, Recollected] = Table("recollections", Recollected, "id")
        self.past_runs: Table[int, PastRun] = Table("past_runs", PastRun, "run", loaded="false")
        self.bookings: Table[int, Booking] = Table("bookings", Booking, "id", loaded="ended_at IS NULL")
        self.calendars: Table[str, SkippedDays] = Table("calendars", SkippedDays, "name")
        self.chains: Table[str, DefinedChain] = Table("chains", DefinedChain, "name")
        self.standing: Table[str, Standing] = Table("standing_orders", Standing, "name")
        self.orders: Table[int, Order] = Table("orders", Order, "number", loaded="ended_at IS NULL")
        self.files: Table[tuple[str, str], OrderedFile] = Table("ordered_files", OrderedFile, "chain", "path")

        self.open_runs: defaultdict[str, dict[int, None]] = defaultdict(dict)
        """By job. Only orders give a job more than one."""
        self.children: defaultdict[int, set[int]] = defaultdict(set)
        """Runs and bookings, by their parent."""
        self.booked: defaultdict[str, set[int]] = defaultdict(set)
        self.listeners: defaultdict[str, set[str]] = defaultdict(set)
        """Jobs, by their `on_event`."""
        self.orders_by_name: dict[str, int] = {}
        self.outside: defaultdict[str, list[int]] = defaultdict(list)
        """Orders that wait to enter, by chain."""
        self.inside: defaultdict[str, set[int]] = defaultdict(set)
        self.branches: dict[int, set[int]] = {}
        self.sent_orders: dict[int, set[int]] = {}
        """Unfinished ones, by the run that sent them."""
        self.holds: dict[int, int] = {}
        """Orders, by their claims on locks."""
        self.at_job: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
        self.conditions: dict[str, Condition] = {}
        self.job_tests: defaultdict[str, dict[str, list[JobTest]]] = defaultdict(dict)
        """By the job that they name, then by the job whose condition they are in. So are `global_tests`."""
        self.global_tests: defaultdict[str, dict[str, list[GlobalTest]]] = defaultdict(dict)
        self.members: defaultdict[str, Members] = defaultdict(Members)
        self.moving: set[str] = set()
        self.readers: defaultdict[str, set[int]] = defaultdict(set)
        """Unfinished runs, by the globals that their commands name."""
        self.withdrawn: set[int] = set()
        """Runs taken out of line for the command that is being decided."""
        self.undecided: deque[str] = deque()
        self.agenda = Agenda()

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
        for run in self.runs.values():
            self.index_run(run)
            if run.stage is Stage.PARKED and not self.jobs[run.job].held and run.was_in_line:
                self.withdrawn.add(run.id)
        for booking in self.bookings.values():
            self.index_booking(booking)
        for order in self.orders.values():
            self.index_order(order)
        waiting = sorted((request for request in self.requests.values() if request.perform), key=lambda r: r.position)
        self.undecided = deque(request.id for request in waiting)

    def take_outgoing(self) -> list[tuple[str, Message]]:
        """The arbiter serves each run as it comes, so those that became ready together go to it by priority."""
        outgoing = super().take_outgoing()
        to_arbiter = [message for peer, message in outgoing if peer == topics.LOCKS]
        stretches = groupby(to_arbiter, key=lambda message: isinstance(message, Ready))
        in_order = [message for _, together in stretches for message in sorted(together, key=_urgency)]
        return [(topics.LOCKS, message) for message in in_order] + [
            sent for sent in outgoing if sent[0] != topics.LOCKS
        ]

    def index(self, name: str) -> None:
        job = self.job(name)
        if job.on_event:
            self.listeners[job.on_event].add(name)
        if condition := self.jobs[name].override.get("condition", job.condition):
            self.conditions[name] = parse_condition(condition).condition
            for test in tests(self.conditions[name]):
                if not isinstance(test, JobTest):
                    self.global_tests[test.name].setdefault(name, []).append(test)
                elif not test.instance:
                    self.job_tests[test.job].setdefault(name, []).append(test)
        if job.box:
            self.members[job.box].all.add(name)
            self.tally(self.jobs[name])
        if move := self.definitions[name].move:
            self.moving.add(name)
            if move.to:
                self.members[move.to].arriving.add(name)
            if move.to and move.awaited_by:
                self.members[move.to].open.add(name)

    def unindex(self, name: str) -> None:
        if event := self.job(name).on_event:
            self.listeners[event].discard(name)
        for test in tests(self.conditions.pop(name)) if name in self.conditions else ():
            (self.job_tests[test.job] if isinstance(test, JobTest) else self.global_tests[test.name]).pop(name, None)
        self.moving.discard(name)
        for box in self.definitions[name].boxes:
            members = self.members[box]
            for names in (members.all, members.open, members.failed, members.fatal, members.arriving):
                names.discard(name)

    def index_run(self, run: Run) -> None:
        self.open_runs[run.job][run.id] = None
        if run.parent:
            self.children[run.parent].add(run.id)
        for name in run.definition.globals_used():
            self.readers[name].add(run.id)

    def unindex_run(self, run: Run) -> None:
        del self.open_runs[run.job][run.id]
        self.withdrawn.discard(run.id)
        self._unindex_child(run.parent, run.id)
        for name in run.definition.globals_used():
            self.readers[name].discard(run.id)

    def index_booking(self, booking: Booking) -> None:
        self.booked[booking.job].add(booking.id)
        if booking.parent:
            self.children[booking.parent].add(booking.id)

    def unindex_booking(self, booking: Booking) -> None:
        self.booked[booking.job].discard(booking.id)
        self._unindex_child(booking.parent, booking.id)

    def _unindex_child(self, parent: int | None, number: int) -> None:
        if parent:
            self.children[parent].discard(number)
            if not self.children[parent]:
                del self.children[parent]

    def bookings_of(self, job: str) -> list[Booking]:
        """The next first."""
        return sorted((self.bookings[number] for number in self.booked.get(job, ())), key=attrgetter("at", "id"))

    def index_order(self, order: Order) -> None:
        self.orders_by_name[order_name(order.chain, order.id)] = order.number
        if order.sender:
            self.sent_orders.setdefault(order.sender, set()).add(order.number)
        if order.hold:
            self.holds[order.hold.claim] = order.number
        if order.parent:
            self.branches.setdefault(order.parent, set()).add(order.number)
        elif order.entered:
            self.inside[order.chain].add(order.number)
        elif not order.suspended:
            self.outside[order.chain].append(order.number)
        if order.awaits:
            insort(self.at_job[order.awaits], self.place_of(order))

    def unindex_order(self, order: Order) -> None:
        del self.orders_by_name[order_name(order.chain, order.id)]
        self.inside[order.chain].discard(order.number)
        if order.sender:
            self.sent_orders[order.sender].discard(order.number)
            if not self.sent_orders[order.sender]:
                del self.sent_orders[order.sender]
        if order.parent:
            self.branches[order.parent].discard(order.number)
            if not self.branches[order.parent]:
                del self.branches[order.parent]

    def branches_of(self, order: Order) -> list[Order]:
        return [self.orders[number] for number in sorted(self.branches.get(order.number, ()))]

    def family(self, order: Order) -> list[Order]:
        """The order, and then its branches at every depth."""
        found = [order]
        for each in found:
            found.extend(self.branches_of(each))
        return found

    def lineage(self, order: Order) -> list[Order]:
        """The order, and then those of which it is a branch."""
        found = [order]
        while parent := found[-1].parent:
            found.append(self.orders[parent])
        return found

    def place_of(self, order: Order) -> tuple[int, int, int]:
        return -(order.priority or DEFAULT_PRIORITY), order.arrival, order.number

    def call_orders(self, job: str) -> None:
        if self.at_job.get(job):
            self.agenda.stations[job] = None

    def chain(self, name: str) -> Chain:
        return self.chains[name].chain

    def runs_of(self, job: str) -> list[Run]:
        return [self.runs[number] for number in self.open_runs.get(job, ())]

    def tally(self, job: JobState) -> None:
        row = self.definitions[job.name]
        for box in filter(None, (row.job.box, row.also_counts_for)):
            members = self.members[box]
            is_open = bool(job.held or job.owed_by) or job.phase is Status.ACTIVATED or job.run in self.runs
            has_failed = job.phase in FAILED and not job.owed_by
            is_fatal = has_failed and row.job.box_terminator
            for names, counts in ((members.open, is_open), (members.failed, has_failed), (members.fatal, is_fatal)):
                (names.add if counts and not (job.iced or job.sits_out) else names.discard)(job.name)

    def job(self, name: str) -> Job:
        return self.definitions[name].job

    def unfinished_run(self, name: str) -> Run | None:
        run = self.jobs[name].run
        return None if run is None else self.runs.get(run)

    def is_running_box(self, name: str | None) -> bool:
        return name is not None and self.jobs[name].phase is Status.RUNNING

    def is_live_box(self, name: str | None) -> bool:
        """Whether it runs, or waits for its turn in a box that does."""
        return name is not None and self.jobs[name].phase in (
            Status.RUNNING,
            Status.ACTIVATED,
            Status.OVERDUE,
            *IN_LINE,
        )

    def in_order(self, names: set[str] | list[str]) -> list[str]:
        return sorted(names, key=lambda name: self.definitions[name].position)

    def members_of(self, box: str) -> list[str]:
        return self.in_order(self.members[box].all) if box in self.members else []

    def contents(self, box: str, *, into_running: bool = True) -> Iterator[str]:
        """Members at every depth."""
        for name in self.members_of(box):
            yield name
            if into_running or not self.is_running_box(name):
                yield from self.contents(name, into_running=into_running)

    def boxes_around(self, name: str) -> Iterator[str]:
        while box := self.job(name).box:
            yield (name := box)

    def boxes_sharing_its_run(self, name: str) -> Iterator[str]:
        """Those around it, up to where a job's latest run is no part of its box's."""
        while (box := self.job(name).box) and not (self.jobs[name].owed_by or self.jobs[name].sits_out):
            yield (name := box)

    def try_id(self, run: Run) -> str:
        return f"{run.generation}-{run.id}-{run.submissions}"

    @staticmethod
    def run_number(try_id: str) -> int:
        return int(try_id.split("-")[1])

    @staticmethod
    def submission(try_id: str) -> int:
        return int(try_id.split("-")[2])

    def run_of(self, try_id: str) -> Run | None:
        """None if the run is over, or has moved on to another try: senders keep no order among themselves."""
        run = self.runs.get(self.run_number(try_id))
        return run if run and self.try_id(run) == try_id else None
