"""What a claim waits for. The locks service decides by `assess`, and `why` reports it."""

from dataclasses import dataclass, field

from nightrun.messages.restores import UNCONFIRMED_RESTORE
from nightrun.model.capacity import Site
from nightrun.model.status import Status
from nightrun_locks.rules.ledger import Cost, Demand, Ledger, Stand, Verdict
from nightrun_locks.rules.queueing.routes import Absent, Closed, Route, common_route, route_to, sites_of
from nightrun_locks.rules.rows import EXCLUSIVE, Claim, Place, Semaphore

_STATUS_AT = {"lock": Status.LOCK_WAIT, "resource": Status.RESWAIT}


@dataclass(slots=True)
class Assessment:
    route: Route | None = None
    """The way to go now, if there is one."""
    blocked: list[Demand] = field(default_factory=list)
    closed: list[Closed] = field(default_factory=list)
    verdicts: dict[Demand, Verdict] = field(default_factory=dict)
    """For all that it reserves while it waits."""

    @property
    def status(self) -> Status:
        return (
            _STATUS_AT.get(self.blocked[0].semaphore.kind, Status.QUE_WAIT) if self.blocked else self.closed[0].status
        )

    @property
    def absent(self) -> Absent | None:
        """An agent that it waits for, if it has no other that is only busy."""
        closed = () if self.route or self.blocked else self.closed
        return next((each for each in closed if isinstance(each, Absent)), None)

    def stands(self, claim: Claim) -> frozenset[Stand]:
        stalled = Verdict.STALLED in self.verdicts.values()
        return frozenset(Stand(demand, claim.is_child, each, stalled) for demand, each in self.verdicts.items())


def assess(state: Ledger, claim: Claim, sites: list[Site] | None = None) -> Assessment:
    """With `sites`, as if it could go nowhere else."""
    if state.counted(UNCONFIRMED_RESTORE):
        return Assessment(closed=[Closed(Status.QUE_WAIT, "pause", "the scheduler is paused after a restore")])
    try:
        common = common_route(state, claim)
    except Closed as closed:
        return Assessment(closed=[closed])
    found = Assessment()
    routes = [Route()] if claim.is_box else _open_routes(state, claim, sites or sites_of(state, claim.needs), found)
    if not routes or not _passes(state, claim, common, found):
        return found
    if clear := [route for route in routes if _passes(state, claim, route, found)]:
        found.route = clear[0] if len(clear) == 1 else min(clear, key=lambda route: cost_of(state, route.agent))
        found.route.was_chosen = len(clear) > 1
        found.route.takes = common.takes | found.route.takes
        found.route.closings += common.closings
    return found


def verdict(state: Ledger, demand: Demand, place: Place, is_child: bool) -> Verdict:
    """A run must leave room for the largest request ahead of it, and so for whichever of them is ready first.

    A child of a box that holds something passes those that wait for a box to end: else neither might ever go on.
    """
    semaphore, reserved, stalled = demand.semaphore, 0, 0
    for stand, places in state.lines.get(semaphore, {}).items():
        if places[0] < place and not (is_child and stand.is_stalled):
            reserved = max(reserved, stand.demand.amount)
            stalled = max(stalled, stand.demand.amount if stand.is_stalled else 0)
    if fits(demand, state.used[semaphore] + reserved):
        return Verdict.CLEAR
    lasting = state.used_by_boxes[semaphore] + stalled
    return Verdict.STALLED if lasting and not fits(demand, lasting + state.used_by_jobs[semaphore]) else Verdict.BLOCKED


def fits(demand: Demand, taken: int) -> bool:
    return not taken if demand.amount == EXCLUSIVE else taken + demand.amount <= demand.limit


def _open_routes(state: Ledger, claim: Claim, sites: list[Site], found: Assessment) -> list[Route]:
    routes = []
    for site in sites:
        try:
            routes.append(route_to(state, claim, site))
        except Closed as closed:
            found.closed.append(closed)
    # That an agent lacks a resource is worth saying only if all do.
    found.closed = [each for each in found.closed if each.kind != "offer"] or ([] if routes else found.closed)
    if not routes and not found.closed:
        message = f"{' or '.join(claim.needs.agents)} is no provider of queue {claim.needs.queue}"
        found.closed.append(Closed(Status.PEND_MACH, "agent", message))
    return routes


def _passes(state: Ledger, claim: Claim, route: Route, found: Assessment) -> bool:
    for step in route.steps:
        found.verdicts |= {demand: verdict(state, demand, claim.place, claim.is_child) for demand in step}
        if blocked := [demand for demand in step if found.verdicts[demand] is not Verdict.CLEAR]:
            found.blocked += blocked
            return False
    return True


def cost_of(state: Ledger, name: str | None) -> Cost:
    """An agent with scarce resources is left to those that need it. Equals take turns."""
    assert name
    agent = state.agents[name]
    busy = state.used[Semaphore("slot", agent.name)] / max(agent.slots, 1)
    loaded = state.used[Semaphore("load", agent.name)] / agent.max_load if agent.max_load else 0
    return state.scarcity[agent.name], max(busy, loaded), agent.turn
