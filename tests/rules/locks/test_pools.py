"""Among many agents, the service's shortcuts decide as a scan of every waiter and every agent does."""

from random import Random
from unittest.mock import patch

import pytest

from nightrun.messages.agent import Hello, Specification
from nightrun.messages.base import Heard, Unheard
from nightrun.messages.locks import Needs, Ready, Release
from nightrun.messages.services import Revised
from nightrun.model.estate import Definitions, Revision
from nightrun_locks.rules import CORE, agents
from nightrun_locks.rules.queueing import allocation, pools
from nightrun_locks.rules.state import LocksState
from rules.locks.test_properties import NOW, holdings

AGENTS = [f"host{number}" for number in range(12)]


def definitions(random):
    providers = {name: {"limit": random.choice([None, 2])} for name in [*AGENTS, "alias", "never"]}
    put = Definitions(
        agents={name: {"slots": random.randint(1, 4), "max_load": random.choice([None, 4])} for name in AGENTS},
        locks={"x": {}},
        queues={"all": {"providers": providers}},
        resources={"disk": {"per_agent": dict.fromkeys(AGENTS[:9], 1)}},
    )
    return Revised(revision=1, content=Revision(put=put))


def a_message(random, run, state):
    roll, agent = random.random(), random.choice(AGENTS)
    if roll < 0.45:
        where = [{"queue": "all"}, {"agents": ("all",)}, {"agents": tuple(AGENTS[2:])}, {"agents": (agent,)}, {}]
        more = [{}, {}, {"load": 2}, {"locks": ("x",)}, {"resources": {"disk": 1}}, {"takes_slot": False}]
        needs = Needs(**random.choice([*where, {"agents": ("ALIAS",)}]), **random.choice(more))
        specification = Specification(job="job", run=run, try_number=1, command="work")
        return Ready(run=run, job="job", try_id=f"1-{run}-1", specification=specification, needs=needs, arrival=run)
    if roll < 0.75 and (running := sorted(holdings(state))):
        return Release(run=random.choice(running))
    if roll < 0.95:
        return random.choice([Heard, Heard, Unheard])(agent=agent)
    return definitions(random)


@pytest.mark.parametrize("seed", range(6))
def test_the_same_runs_go_to_the_same_agents(seed):
    random, quick, plain, shortcuts = Random(seed), LocksState("UTC", 1), LocksState("UTC", 1), []

    def counted(state, claim, assess_best=pools.assess_best):
        shortcuts.append(assess_best(state, claim))
        return shortcuts[-1]

    def tell(message):
        with patch.object(pools, "assess_best", counted):
            CORE.decide(quick, message, NOW)
        with (
            patch.object(pools, "assess_best", lambda *_: None),
            patch.object(agents, "reconsider_agent", lambda state, _: allocation.reconsider(state)),
        ):
            CORE.decide(plain, message, NOW)
        assert (quick.claims.rows, quick.agents.rows) == (plain.claims.rows, plain.agents.rows)

    tell(definitions(random))
    for name in AGENTS:
        tell(Hello(agent=name, generation=1, slots=2, answers_to=("alias",) if name == "host3" else ()))
    for run in range(1, 250):
        tell(a_message(random, run, quick))
    assert sum(map(bool, shortcuts)) > 5
