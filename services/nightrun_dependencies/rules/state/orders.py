"""The unfinished orders, and where each waits."""

from bisect import insort
from collections import defaultdict

from nightrun.model.capacity import DEFAULT_PRIORITY
from nightrun.model.chain import order_name
from nightrun.tables import Key, Table
from nightrun_dependencies.rules.state.rows import (
    Order,
    Wait,
)


def _discard(index: dict[Key, set[int]], key: Key, number: int) -> None:
    index[key].discard(number)
    if not index[key]:
        del index[key]


class Orders(Table[int, Order]):
    def __init__(self) -> None:
        super().__init__("orders", Order, "number", loaded="ended_at IS NULL")
        self.index_all()

    def index_all(self) -> None:
        self.by_name: dict[str, int] = {}
        self.by_claim: dict[int, int] = {}
        """By their claims on locks."""
        self.by_sender: dict[int, set[int]] = {}
        """By the run that sent them."""
        self.by_notice: dict[tuple[str, str], set[int]] = {}
        """By the notices that they wait for."""
        self.by_origin: dict[int, set[int]] = {}
        """By the order from which they descend."""
        self.outside: defaultdict[str, list[int]] = defaultdict(list)
        """Those that wait to enter, by chain."""
        self.inside: defaultdict[str, set[int]] = defaultdict(set)
        self.branches: dict[int, dict[int, None]] = {}
        """In the order in which they began."""
        self.at_job: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
        """The places of those that wait for a job, in order."""
        for number in sorted(self.rows):
            self.index(self.rows[number])

    def index(self, order: Order) -> None:
        self.by_name[order_name(order.chain, order.id)] = order.number
        if order.sender:
            self.by_sender.setdefault(order.sender, set()).add(order.number)
        if order.descent:
            self.by_origin.setdefault(order.descent.origin, set()).add(order.number)
        self._index_wait(order)
        for hold in order.holds:
            self.by_claim[hold.claim] = order.number
        if order.parent:
            self.branches.setdefault(order.parent, {})[order.number] = None
        elif order.entered:
            self.inside[order.chain].add(order.number)
        elif not order.suspended:
            self.outside[order.chain].append(order.number)
        if order.awaits:
            insort(self.at_job[order.awaits], self.place_of(order))

    def unindex(self, order: Order) -> None:
        del self.by_name[order_name(order.chain, order.id)]
        self.inside[order.chain].discard(order.number)
        if order.sender:
            _discard(self.by_sender, order.sender, order.number)
        if order.descent:
            _discard(self.by_origin, order.descent.origin, order.number)
        if order.parent:
            del self.branches[order.parent][order.number]
            if not self.branches[order.parent]:
                del self.branches[order.parent]

    def set_wait(self, order: Order, wait: Wait | None) -> None:
        for key in order.wait.notices if order.wait else ():
            _discard(self.by_notice, key, order.number)
        self.put(order).wait = wait
        self._index_wait(order)

    def _index_wait(self, order: Order) -> None:
        for key in order.wait.notices if order.wait else ():
            self.by_notice.setdefault(key, set()).add(order.number)

    def branches_of(self, order: Order) -> list[Order]:
        return [self[number] for number in sorted(self.branches.get(order.number, ()))]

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
            found.append(self[parent])
        return found

    def place_of(self, order: Order) -> tuple[int, int, int]:
        return -(order.priority or DEFAULT_PRIORITY), order.arrival, order.number
