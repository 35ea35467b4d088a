"""What holds for any requests, releases, outages and changes of limits."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial
from random import Random
from typing import Any
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.messages.agent import Hello, Specification
from nightrun.messages.base import Heard, Message, Unheard
from nightrun.messages.commands import ReleaseResources, SwitchAgent, SwitchUnit
from nightrun.messages.locks import Needs, Operate, Promote, Ready, Release, Stop
from nightrun.messages.services import Revised
from nightrun.model.estate import Definitions, Revision
from nightrun_locks.rules import CORE
from nightrun_locks.rules.queueing import allocation, line
from nightrun_locks.rules.queueing.waits import assess
from nightrun_locks.rules.rows import Claim
from nightrun_locks.rules.state import LocksState
from nightrun_queries import capacity, why
from rules.tangle import Service

NOW = datetime(2028, 5, 8, tzinfo=UTC)
AGENTS, LOCKS, UNITS, JOBS = ["north", "south"], ["x", "y", "z"], ["t1", "t2", "t3"], ["a", "b", "c", "d"]


def limits(random: Random, low: int) -> Definitions:
    """With `low` at 3, every request fits."""

    def some() -> int:
        return random.randint(low, 4)

    providers = {name: {"limit": some()} for name in AGENTS}
    return Definitions(
        agents={name: {"slots": some(), "max_load": some()} for name in AGENTS},
        locks={name: {"max_shared": random.choice([None, some()])} for name in LOCKS},
        queues={"batch": {"limit": some(), "providers": providers}, "plain": {"limit": some()}},
        resources={
            "seats": {"amount": some()},
            "tape": {"units": UNITS[: max(1, some())]},
            "disk": {"per_agent": {name: some() for name in AGENTS}},
            "fuel": {"amount": 1000 if low == 3 else some(), "kind": "depletable"},
        },
    )


def a_request(random: Random, run: int, boxes: list[Claim]) -> Ready:
    def maybe(value: Any, otherwise: Any = None, odds: float = 0.25) -> Any:
        return value if random.random() < odds else otherwise

    is_box = maybe(True, False, 0.12)
    box = maybe(random.choice(boxes), odds=0.5) if boxes and not is_box else None
    # Only boxes take z, or hold seats, with members that need neither: the estate's checks refuse what could deadlock.
    locks = ["z"] if is_box else random.sample(["x", "y"] if box else LOCKS, random.choice([0, 1, 1, 2]))
    shared = [name for name in locks if maybe(True, odds=0.5)]
    kinds = ["seats"] if is_box else ["tape", "disk", "fuel"] + ([] if box else ["seats"])
    needs = Needs(
        agents=random.choice([("north",), ("SOUTH",), tuple(AGENTS), ("batch",)]),
        queue=maybe(random.choice(["batch", "plain"])),
        priority=maybe(random.randint(1, 100), 50),
        locks=tuple(name for name in locks if name not in shared),
        shared_locks=tuple(shared),
        resources={name: random.randint(1, 3) for name in kinds if maybe(True, odds=0.17)},
        load=maybe(random.randint(1, 3), 0),
        load_check=maybe(False, True),
        waits_for_units=maybe(False, True),
        within=(box.run,) if box else (),
    )
    job = random.choice(JOBS)
    specification = None if is_box else Specification(job=job, run=run, try_number=1, command="work")
    return Ready(run=run, job=job, try_id=f"1-{run}-1", specification=specification, needs=needs, arrival=run)


def scan_all(state: LocksState, renewed: int | None = None) -> None:
    """Uses no index: every waiter is assessed in order, and from the top again after each grant."""
    again = True
    while again:
        again = False
        state.lines.clear()
        state.stands.clear()
        for claim in sorted((claim for claim in state.claims.values() if not claim.granted), key=lambda c: c.place):
            if (found := assess(state, claim)).route:
                allocation._grant(state, claim, found.route)
                again = True
                break
            line.take_stands(state, claim.place, found.stands(claim))


class Pair:
    def __init__(self) -> None:
        self.service, self.naive = Service(CORE), LocksState("UTC", 1)

    @property
    def state(self) -> Any:
        return self.service.state

    def tell(self, message: Message) -> None:
        before = {run for run, claim in self.state.claims.items() if claim.granted}
        before -= {message.run} if isinstance(message, Ready) else set()
        with patch.object(allocation, "_grant", checked_grant):
            CORE.decide(self.state, message, NOW)
        self.service.commit()
        with patch.object(allocation, "serve", scan_all):
            CORE.decide(self.naive, message, NOW)
        assert holdings(self.state) == holdings(self.naive)
        for run in holdings(self.state).keys() - before:
            assert_within_limits(self.state, self.state.claims[run])

    def operate(self, action: Any) -> None:
        self.tell(Operate(id="1", by="test", action=action))

    def define(self, definitions: Definitions | None = None, **removed: tuple[str, ...]) -> None:
        self.tell(Revised(revision=1, content=Revision(put=definitions or Definitions(), removed=removed)))

    def may_end(self) -> list[Claim]:
        """A box stays open for its members."""
        open_boxes = {box for claim in self.state.claims.values() for box in claim.needs.within}
        return [claim for claim in self.state.claims.values() if claim.granted and claim.run not in open_boxes]


def holdings(state: LocksState) -> dict[int, object]:
    return {run: (claim.agent, claim.shares) for run, claim in state.claims.items() if claim.granted}


def assert_within_limits(state: LocksState, new: Claim) -> None:
    holders, needs = [claim for claim in state.claims.values() if claim.granted], new.needs
    for name in (*needs.locks, *needs.shared_locks):
        users = [each for each in holders if name in (*each.needs.locks, *each.needs.shared_locks)]
        assert len(users) == 1 or not any(name in each.needs.locks for each in users)
        assert name in needs.locks or len(users) <= (state.locks[name].definition.max_shared or len(users))
    shares = [share for each in (*holders, *state.kept.values()) for share in each.shares]
    assert set(Counter(unit for share in shares for unit in share.units).values()) <= {1}
    units = [unit for share in new.shares for unit in share.units]
    assert len(units) == needs.resources.get("tape", 0) and set(units) <= set(state.resources["tape"].units_up)
    if "seats" in needs.resources and new.job not in JOBS[:2]:
        seats = sum(share.amount for share in shares if share.semaphore.name == "seats")
        assert seats <= state.resources["seats"].definition.amount
    if new.agent:
        agent, there = state.agents[new.agent], [each for each in holders if each.agent == new.agent]
        assert len(there) <= agent.slots and not agent.silent and not agent.offline
        if needs.load and needs.load_check and not needs.forced:
            assert (
                sum(each.needs.load for each in there if each.needs.load_check and not each.needs.forced)
                <= agent.max_load
            )
        if needs.queue and not needs.forced:
            queued = sum(each.needs.queue == needs.queue and not (each.is_box or each.needs.forced) for each in holders)
            assert queued <= state.queues[needs.queue].definition.limit


def assert_overtakes_no_writer(state: LocksState, new: Claim) -> None:
    for waiter in state.claims.values():
        if not waiter.granted and waiter.place < new.place and not new.is_child and assess(state, waiter).blocked:
            assert set(waiter.needs.locks).isdisjoint((*new.needs.locks, *new.needs.shared_locks))


def checked_grant(state: LocksState, claim: Claim, route: Any, grant: Any = allocation._grant) -> None:
    """Judged at that moment: a grant can end another's wait for a person, by taking over what its job had kept."""
    assert_overtakes_no_writer(state, claim)
    grant(state, claim, route)


def take_a_step(pair: Pair, random: Random, run: int) -> None:
    claims, roll = list(pair.state.claims.values()), random.random()
    if roll < 0.5 or not claims:
        pair.tell(a_request(random, run, [claim for claim in claims if claim.is_box and claim.granted]))
    elif roll < 0.75 and (ending := pair.may_end()):
        claim = random.choice(ending)
        if random.random() < 0.15:
            fields = {name: getattr(claim, name) for name in Ready.model_fields if hasattr(claim, name)}
            pair.tell(Ready(**fields))
        else:
            pair.tell(Release(run=claim.run, keep=("seats", "tape", "disk") if claim.job in JOBS[:2] else ()))
    elif roll < 0.83:
        pair.tell(random.choice([Stop, Promote])(run=random.choice(claims).run))
    elif roll < 0.87:
        pair.operate(SwitchUnit(state=random.choice(["down", "up"]), unit=random.choice(UNITS)))
    elif roll < 0.89:
        pair.operate(SwitchAgent(state=random.choice(["offline", "online"]), name=random.choice(AGENTS)))
    elif roll < 0.91:
        pair.tell(random.choice([Heard, Unheard])(agent=random.choice(AGENTS)))
    elif roll < 0.94:
        pair.operate(ReleaseResources(job=random.choice(JOBS)))
    elif roll < 0.99:
        pair.define(limits(random, random.choice([0, 2, 2])))
    else:
        pair.define(locks=("x",), queues=("plain",), resources=("seats",))


def play(seed: int) -> None:
    random, pair = Random(seed), Pair()
    pair.define(limits(random, 2))
    for name in AGENTS:
        pair.tell(Hello(agent=name, generation=1, slots=2))
    for run in range(1, 70):
        take_a_step(pair, random, run)
        if run % 6 == 0:
            pair.service.restart()
    for claim in pair.state.claims.values():
        assert claim.granted or list(why.of_claim(pair.state, claim))
    for report in (partial(capacity.locks, orders={}), capacity.queues, capacity.resources, capacity.agents):
        assert list(report(pair.state))
    pair.define(limits(random, 3))
    for name in AGENTS:
        pair.tell(Heard(agent=name))
        pair.operate(SwitchAgent(state="online", name=name))
    for unit in UNITS:
        pair.operate(SwitchUnit(state="up", unit=unit))
    for job in JOBS:
        pair.operate(ReleaseResources(job=job))
    while ending := pair.may_end():
        pair.tell(Release(run=random.choice(ending).run))
    state = pair.state
    assert not (state.claims or state.holders or state.used or state.lines or state.alike or state.wanting)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_limits_and_order_hold_and_every_waiter_is_served(seed: int) -> None:
    play(seed)
