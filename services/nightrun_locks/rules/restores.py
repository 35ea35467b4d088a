"""After a restore: asks agents what they have run since the backup, and takes in what was granted meanwhile."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from nightrun import topics
from nightrun.core import Counter
from nightrun.messages.agent import generation_of
from nightrun.messages.restores import BACKUP_AT, ITEMS_FROM, UNCONFIRMED_RESTORE, Adopt, Asking, Confirmed, Recall
from nightrun.model.capacity import Site
from nightrun_locks.rules.ledger import Ledger
from nightrun_locks.rules.queueing import allocation, claims
from nightrun_locks.rules.queueing.routes import Closed, common_route, route_to
from nightrun_locks.rules.rows import Claim, Semaphore


def name_agents(state: Ledger) -> None:
    known = tuple(agent.name for agent in state.agents.values() if agent.generation is not None)
    state.send(topics.DEPENDENCIES, Asking(agents=known))


def recall(state: Ledger, agent: str) -> None:
    """An agent says hello when it learns of a restore, which may be long after `resume`."""
    if not state.counted(BACKUP_AT):
        return
    earlier = [claim for claim in state.claims.values() if generation_of(claim.try_id) < state.generation]
    if state.counted(UNCONFIRMED_RESTORE) or any(claim.agent == agent for claim in earlier):
        since = datetime.fromtimestamp(state.counted(BACKUP_AT), UTC)
        tries = (*(claim.try_id for claim in earlier), *_tries_of_items(state))
        asked = Recall(since=since, tries=tries, generation=state.generation)
        state.send(topics.agent_peer(agent), asked)


def _tries_of_items(state: Ledger) -> Iterator[str]:
    """Of runs that it is not asked about, an agent tells only each job's latest. Any try's id asks about its run."""
    for name in _lists(state):
        for run in range(int(name.removeprefix(ITEMS_FROM)), state.counted(name) + 1):
            yield f"0-{run}-1"


def _lists(state: Ledger) -> list[str]:
    return [name for name in state.counters if name.startswith(ITEMS_FROM)]


def adopt(state: Ledger, message: Adopt) -> None:
    """The process is there, so it takes what it needs whether or not that is free."""
    ready = message.ready
    if (claim := state.claims.get(ready.run)) and claim.agent == message.agent:
        state.claims.put(claim).try_id = ready.try_id
        return
    claims.remove(state, ready.run)
    claim = Claim(ready.run, ready.job, ready.try_id, ready.specification, ready.needs, ready.arrival)
    forced = replace(claim, needs=ready.needs.model_copy(update={"forced": True}))
    takes = {Semaphore("slot", message.agent): int(ready.needs.takes_slot)}
    with suppress(Closed):
        takes |= common_route(state, forced).takes
    with suppress(Closed):
        takes |= route_to(state, forced, Site(message.agent)).takes
    allocation.take(state, claim, takes, message.agent)
    allocation.serve(state)


def confirmed(state: Ledger, message: Confirmed) -> None:
    if message.generation == state.counted(UNCONFIRMED_RESTORE):
        state.counters.put(Counter(UNCONFIRMED_RESTORE, 0))
        for name in _lists(state):
            state.counters.delete(name)
        allocation.reconsider(state)
