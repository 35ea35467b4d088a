"""Which spare keeper serves next, and how many wait."""

from dataclasses import dataclass

import pytest

from nightrun_executor.process import spares
from nightrun_executor.process.spares import Spares


@dataclass(eq=False)
class Keeper:
    kind: str = "bash"
    is_there: bool = True

    def is_waiting(self):
        return self.is_there

    def let_go(self):
        self.is_there = False


@pytest.fixture
def clock(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(spares, "monotonic", lambda: now[0])
    return now


def test_the_newest_that_is_ready_serves_first_and_then_the_oldest_that_is_not(clock):
    waiting, keepers = Spares(), [Keeper(), Keeper(), Keeper(is_there=False), Keeper("ksh"), Keeper(), Keeper()]
    for number, keeper in enumerate(keepers):
        clock[0] += number < 5
        waiting.add(keeper)
    assert [waiting.take("bash") for _ in range(5)] == [keepers[1], keepers[0], keepers[4], keepers[5], None]
    assert waiting.has("ksh")


def test_a_flood_leaves_few_keepers_behind(clock):
    waiting, keepers = Spares(), [Keeper() for _ in range(300)]
    for keeper in keepers:
        waiting.add(keeper)
    waiting.thin_out()
    assert sum(keeper.is_there for keeper in keepers) == 256
    clock[0] += 11
    waiting.thin_out()
    assert sum(keeper.is_there for keeper in keepers) == 24
