"""The locks service's state, with the indexes that follow from its rows."""

from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import holdings, line
from nightrun_locks.rules.queueing.waits import assess


class LocksState(Ledger):
    def build_indexes(self) -> None:
        super().build_indexes()
        self.clear_indexes()
        self.index_agents()
        self.index_queues()
        for opening in self.openings.values():
            self.openings_of.setdefault(opening.key, set()).add(opening.name)
        for kept in self.kept.values():
            holdings.hold(self, kept.job, kept.shares)
        for claim in sorted(self.claims.values(), key=lambda claim: claim.place):
            if claim.granted:
                holdings.hold(self, claim.run, claim.shares)
            else:
                line.enter(self, claim)
        while waiter := line.next_to_assess(self):
            line.take_stands(self, waiter.place, assess(self, waiter).stands(waiter))
