"""Warnings of agents that are not there."""

from random import Random

import pytest

from nightrun import topics
from nightrun.messages.base import Heard, Unheard


@pytest.fixture(autouse=True)
def an_idle_agent(batch):
    batch.jobs(**{f"job{n}": "agent: vault" for n in range(30)}, either="agents: [vault, localhost]")
    batch.at("01:00")


def hear(batch, kind):
    batch.world.tell(topics.LOCKS, kind(agent="vault"))


def test_an_idle_agent_that_stays_silent_warns_once(batch):
    hear(batch, Unheard)
    batch.at("09:00")
    [warning] = batch.world.notifications
    assert batch.notices("") == ["01:00:30 WARNING agent_silent"]
    assert (warning.agent, warning.message) == ("vault", "Agent vault is silent")


def test_each_run_that_has_waited_a_minute_warns_once(batch):
    batch.do("hold job0")
    hear(batch, Unheard)
    batch.at("02:00", "off-hold job0", *(f"start job{n}" for n in range(30)), "start either")
    batch.at("02:00:59", "cancel job0")
    batch.at("09:00")
    assert {tuple(batch.notices(f"job{n}")) for n in range(1, 30)} == {("02:01 WARNING agent_silent",)}
    assert batch.notices("job0") == batch.notices("either") == []


def test_a_run_warns_of_an_agent_that_has_never_connected(batch):
    batch.world.agents._connected.add("unborn")
    batch.jobs(load="agent: unborn")
    batch.do("start load")
    batch.at("09:00")
    assert batch.notices("load") == ["01:01 WARNING agent_silent"]
    assert "no agent named unborn has connected" in batch.world.notifications[0].message


def test_an_agent_that_restarts_alarms_nobody(batch):
    hear(batch, Unheard)
    batch.at("01:00:29", "start job0")
    hear(batch, Heard)
    batch.at("09:00")
    assert batch.world.notifications == []


def test_agents_have_a_minute_after_the_scheduler_returns(batch):
    hear(batch, Unheard)
    batch.do("start job0", "down")
    batch.at("05:00", "up")
    batch.at("05:00:59")
    hear(batch, Heard)
    batch.at("09:00")
    assert (batch.status("job0"), batch.world.notifications) == ("SUCCESS", [])


def test_an_offline_agent_is_missed_only_once_it_is_online_again(batch):
    batch.do("agent offline vault", "start job0")
    hear(batch, Unheard)
    batch.at("05:00", "agent online vault")
    batch.at("09:00")
    assert batch.notices("") + batch.notices("job0") == ["05:00:30 WARNING agent_silent", "05:01 WARNING agent_silent"]


def test_why_does_not_suggest_that_going_online_is_all_that_a_silent_agent_needs(batch):
    batch.do("agent offline vault", "start job0")
    hear(batch, Unheard)
    assert "agent vault is offline, and its executor is silent" in str(batch.why("job0"))


def test_a_defined_agent_can_be_offline_before_it_ever_connects(batch):
    batch.world.agents._connected.add("unborn")
    batch.define("agents: {unborn: {slots: 1}}\njobs: {load: {command: x, agent: unborn}}", file="more")
    batch.do("agent offline unborn", "start load")
    batch.at("09:00")
    assert batch.world.notifications == []


def test_a_busy_agent_is_told_of_by_its_runs_alone(batch):
    batch.behave("job0", "5h")
    batch.do("start job0")
    hear(batch, Unheard)
    batch.at("02:00")
    assert [each.job for each in batch.world.notifications] == ["job0"]


@pytest.mark.parametrize("seed", range(10))
def test_a_run_warns_exactly_if_it_has_missed_its_agent_for_a_minute(batch, seed):
    random, missing_since, expected, started = Random(seed), {}, set(), set()
    batch.define("agents: {vault: {slots: 0}}", file="more")
    is_silent = is_offline = False
    for step in range(1, 120):
        batch.at(f"01:{step * 25 // 60:02}:{step * 25 % 60:02}")
        expected |= {(job, since) for job, since in missing_since.items() if step - since >= 3}
        if (choice := random.random()) < 0.15:
            hear(batch, Unheard if (is_silent := not is_silent) else Heard)
        elif choice < 0.25:
            batch.do(f"agent {'offline' if (is_offline := not is_offline) else 'online'} vault")
        elif len(started) < 30:
            started.add(job := f"job{len(started)}")
            batch.do(f"start {job}")
        missing_since = {job: missing_since.get(job, step) for job in started if is_silent and not is_offline}
    assert sorted(each.job for each in batch.world.notifications if each.job) == sorted(job for job, _ in expected)
