"""Agents that are gone for good."""

import pytest

from nightrun import topics
from nightrun.messages.base import Heard, Unheard
from nightrun_queries import capacity


@pytest.fixture(autouse=True)
def an_agent(batch):
    batch.behave("load", "1h")
    batch.jobs(load="agent: vault")
    batch.at("01:00")


def listed(batch):
    return {report.agent: report.state for report in capacity.agents(batch.world.locks)}.get("vault")


def test_only_a_silent_agent_without_runs_is_removed(batch):
    batch.do("start load")
    assert "is connected" in batch.refusal("agent remove vault")
    batch.world.tell(topics.LOCKS, Unheard(agent="vault"))
    assert "still has runs, of load" in batch.refusal("agent remove vault")
    batch.do("abandon load", "agent remove vault")
    assert listed(batch) is None
    assert "no agent named vault" in batch.refusal("agent remove vault")


def test_it_is_not_missed_and_works_again_if_it_was_only_cut_off(batch):
    batch.world.tell(topics.LOCKS, Unheard(agent="vault"))
    batch.do("agent remove vault")
    batch.at("02:00")
    assert batch.world.notifications == []
    batch.do("start load")
    assert batch.status("load") == "PEND_MACH"
    batch.world.tell(topics.LOCKS, Heard(agent="vault"))
    assert (listed(batch), batch.status("load")) == ("online", "RUNNING")
