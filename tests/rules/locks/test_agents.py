"""Agents that fall silent, lose a process, or get a start too late."""

import pytest

from nightrun import topics
from nightrun.messages.agent import Ended, HandedBack, Hello, Outcome
from nightrun.messages.base import Heard, Unheard
from rules.support import Batch


@pytest.fixture(autouse=True)
def a_long_run(batch: Batch) -> None:
    batch.behave("load", "1h")
    batch.jobs(load="agent: vault, retry: {tries: 3}", other="agent: vault")
    batch.do("start load")


def try_id(batch: Batch) -> str:
    return batch.world.locks.claims[1].try_id


def test_a_silent_agents_run_is_unknown_until_it_returns_with_the_result(batch: Batch) -> None:
    batch.world.tell(topics.LOCKS, Unheard(agent="vault"))
    batch.at("00:10", "start other")
    assert batch.status("load", "other") == "UNKNOWN PEND_MACH"
    assert "counts as running" in batch.refusal("force-start load")
    assert "silent" in batch.why("load")[0]
    batch.world.tell(topics.LOCKS, Heard(agent="vault"))
    assert batch.status("load", "other") == "RUNNING RUNNING"
    batch.at("02:00")
    assert (batch.status("load"), batch.notices("load")) == ("SUCCESS", ["00:00 WARNING agent_silent"])


def test_only_an_unknown_run_can_be_abandoned(batch: Batch) -> None:
    assert "only an UNKNOWN run" in batch.refusal("abandon load")
    batch.world.tell(topics.LOCKS, Unheard(agent="vault"))
    batch.at("00:10", "abandon load")
    batch.at("02:00")
    assert (batch.status("load"), batch.notices("load")[-1]) == ("FAILURE", "00:10 ERROR lost")


def test_a_lost_process_is_not_retried(batch: Batch) -> None:
    lost = Ended(agent="vault", try_id=try_id(batch), outcome=Outcome.LOST, at=batch.world.now)
    batch.world.tell(topics.DEPENDENCIES, lost)
    batch.at("02:00")
    assert (batch.starts("load"), batch.notices("load")) == (["00:00"], ["00:00 ERROR lost"])


def test_a_restarted_agent_loses_its_runs_only_with_its_journal(batch: Batch) -> None:
    batch.world.tell(topics.LOCKS, Hello(agent="vault", generation=1, slots=4))
    assert batch.status("load") == "RUNNING"
    batch.world.tell(topics.LOCKS, Hello(agent="vault", generation=2, slots=4))
    assert batch.notices("load") == ["00:00 ERROR lost"]


def test_a_try_that_is_handed_back_does_not_count(batch: Batch) -> None:
    batch.world.tell(topics.DEPENDENCIES, HandedBack(agent="vault", try_id=try_id(batch)))
    assert [each.try_number for each in batch.executions("load")] == [1, 1]


def test_no_agent_reports_on_anothers_try(batch: Batch) -> None:
    ended = Ended(agent="localhost", try_id=try_id(batch), outcome=Outcome.EXITED, at=batch.world.now, exit_code=0)
    batch.world.tell(topics.DEPENDENCIES, ended)
    assert batch.status("load") == "RUNNING"
