"""The items of the unfinished runs that go through a list."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from datetime import timedelta

from nightrun.model.parameters import size_of
from nightrun.model.status import FAILED, RUNNING, Status
from nightrun.tables import Table
from nightrun_dependencies.rules.state.rows import Item


@dataclass(slots=True)
class Tally:
    first: int
    """The id of item 1. The others follow it without a gap."""
    total: int = 0
    waiting: list[int] = field(default_factory=list)
    """In order."""
    begun: set[int] = field(default_factory=set)
    unknown: set[int] = field(default_factory=set)
    failed: set[int] = field(default_factory=set)
    timed: int = 0
    took: timedelta = timedelta(0)
    """By all the `timed` together."""
    written: int = 0
    """The size of their values."""

    @property
    def succeeded(self) -> int:
        return self.total - len(self.waiting) - len(self.begun) - len(self.failed)


class Items(Table[int, Item]):
    def __init__(self) -> None:
        super().__init__("items", Item, "id")
        self.tallies: dict[int, Tally] = {}
        """By the job's run. An empty list has none."""

    def index(self, item: Item) -> None:
        if item.whole not in self.tallies:
            self.tallies[item.whole] = Tally(item.id - item.number + 1)
        tally = self.tallies[item.whole]
        _count(tally, item, 1)
        if item.status is Status.INACTIVE:
            insort(tally.waiting, item.id)
        if item.status in RUNNING:
            tally.begun.add(item.id)
        if item.status is Status.UNKNOWN:
            tally.unknown.add(item.id)
        if item.status in FAILED:
            tally.failed.add(item.id)

    def unindex(self, item: Item) -> None:
        tally = self.tallies[item.whole]
        _count(tally, item, -1)
        if item.status is Status.INACTIVE:
            del tally.waiting[bisect_left(tally.waiting, item.id)]
        for ids in (tally.begun, tally.unknown, tally.failed):
            ids.discard(item.id)
        if not tally.total:
            del self.tallies[item.whole]

    def replace(self, item: Item) -> None:
        self.unindex(self[item.id])
        self.index(self.put(item))

    def tally(self, whole: int) -> Tally:
        return self.tallies.get(whole) or Tally(0)

    def of_run(self, whole: int) -> list[Item]:
        tally = self.tally(whole)
        return [self[number] for number in range(tally.first, tally.first + tally.total)]

    def take_all(self, whole: int) -> list[Item]:
        items = self.of_run(whole)
        for item in items:
            self.delete(item.id)
        self.tallies.pop(whole, None)
        return items


def _count(tally: Tally, item: Item, sign: int) -> None:
    tally.total += sign
    if item.seconds is not None:
        tally.timed, tally.took = tally.timed + sign, tally.took + sign * timedelta(seconds=item.seconds)
    if item.values:
        tally.written += sign * size_of(item.values)
