"""The unfinished runs and the booked starts."""

from collections import defaultdict
from operator import attrgetter

from nightrun.messages.agent import run_number
from nightrun.tables import Table
from nightrun_dependencies.rules.state.rows import (
    Booking,
    Run,
)


class Runs(Table[int, Run]):
    def __init__(self) -> None:
        super().__init__("runs", Run, "id", loaded="ended_at IS NULL")
        self.by_job: defaultdict[str, dict[int, None]] = defaultdict(dict)
        """Only orders give a job more than one. Those of items are not among them."""
        self.by_global: defaultdict[str, set[int]] = defaultdict(set)
        """By the globals that their commands name."""
        self.children: defaultdict[int, set[int]] = defaultdict(set)
        """Runs and bookings, by their parent."""
        self.withdrawn: set[int] = set()
        """Those taken out of line for the command that is being decided."""

    def index(self, run: Run) -> None:
        if not run.whole:
            self.by_job[run.job][run.id] = None
        self.add_child(run.parent, run.id)
        for name in run.definition.globals_used():
            self.by_global[name].add(run.id)

    def unindex(self, run: Run) -> None:
        if not run.whole:
            del self.by_job[run.job][run.id]
        self.withdrawn.discard(run.id)
        self.remove_child(run.parent, run.id)
        for name in run.definition.globals_used():
            self.by_global[name].discard(run.id)

    def add_child(self, parent: int | None, number: int) -> None:
        if parent:
            self.children[parent].add(number)

    def remove_child(self, parent: int | None, number: int) -> None:
        if parent:
            self.children[parent].discard(number)
            if not self.children[parent]:
                del self.children[parent]

    def of_job(self, job: str) -> list[Run]:
        return [self[number] for number in self.by_job.get(job, ())]

    def of_try(self, try_id: str) -> Run | None:
        """None if the run is over, or has moved on to another try: senders keep no order among themselves."""
        run = self.get(run_number(try_id))
        return run if run and try_id_of(run) == try_id else None


class Bookings(Table[int, Booking]):
    def __init__(self, runs: Runs) -> None:
        super().__init__("bookings", Booking, "id", loaded="ended_at IS NULL")
        self._runs = runs
        self.by_job: defaultdict[str, set[int]] = defaultdict(set)

    def index(self, booking: Booking) -> None:
        self.by_job[booking.job].add(booking.id)
        self._runs.add_child(booking.parent, booking.id)

    def unindex(self, booking: Booking) -> None:
        self.by_job[booking.job].discard(booking.id)
        self._runs.remove_child(booking.parent, booking.id)

    def of_job(self, job: str) -> list[Booking]:
        """The next first."""
        numbers = self.by_job.get(job)
        return sorted((self[number] for number in numbers), key=attrgetter("at", "id")) if numbers else []


def try_id_of(run: Run) -> str:
    return f"{run.generation}-{run.id}-{run.submissions}"


def submission_number(try_id: str) -> int:
    return int(try_id.split("-")[2])
