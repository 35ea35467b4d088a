"""Work is counted in lines executed."""

from datetime import UTC, datetime
from typing import Any

import pytest

from nightrun.messages.agent import Hello, Specification
from nightrun.messages.base import Message
from nightrun.messages.locks import Needs, Ready, Release
from nightrun.messages.services import Revised
from nightrun.model.estate import Definitions, Revision
from nightrun_locks.rules import CORE
from nightrun_locks.rules.state import LocksState
from rules.work import lines_executed

NEEDS = {
    "one lock": lambda run: Needs(locks=("all",)),
    "one lock and their own": lambda run: Needs(locks=("all", f"own{run}")),
    "readers and writers": lambda run: Needs(shared_locks=("all",)) if run % 3 else Needs(locks=("all",)),
    "slots": lambda run: Needs(),
    "slots, with their own locks": lambda run: Needs(locks=(f"own{run}",)),
    "slots, in a wider queue": lambda run: Needs(queue="wide", locks=(f"own{run}",)),
    "a resource": lambda run: Needs(resources={"seats": 1 + run % 3}, locks=(f"own{run}",)),
}


def lines_for_some_turns(needs: Any, waiters: int) -> int:
    state = LocksState("UTC", 1)

    def tell(message: Message) -> None:
        CORE.decide(state, message, datetime(2028, 5, 8, tzinfo=UTC))

    def submit(run: int, wanted: Needs) -> None:
        spec = Specification(job="job", run=run, try_number=1, command="work")
        tell(Ready(run=run, job=f"job{run}", try_id=f"1-{run}-1", specification=spec, needs=wanted, arrival=run))

    locks = dict.fromkeys(["all", *(f"own{run}" for run in range(waiters + 30))], {})  # noqa: RUF024
    put = Definitions(locks=locks, queues={"wide": {"limit": 5}}, resources={"seats": {"amount": 3}})
    tell(Revised(revision=1, content=Revision(put=put)))
    for name in ("localhost", "other"):
        tell(Hello(agent=name, generation=1, slots=4))
    for run in range(waiters):
        submit(run, needs(run))

    def turns() -> None:
        for run in range(30):
            assert state.claims[run].granted
            tell(Release(run=run))
            submit(waiters + run, needs(waiters + run))
            submit(10**6, Needs(agents=("other",)))
            tell(Release(run=10**6))

    return lines_executed(turns)


@pytest.mark.parametrize("awaited", NEEDS)
def test_a_hand_over_and_an_unrelated_run_cost_the_same_with_a_longer_line(awaited: str) -> None:
    assert lines_for_some_turns(NEEDS[awaited], 600) < 1.05 * lines_for_some_turns(NEEDS[awaited], 60)
