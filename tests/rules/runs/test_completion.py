"""External completion: its time limit, its history, and which run an answer is for."""

import pytest

from nightrun.messages.services import Perform
from rules.jobs.test_dates import writes
from rules.support import Batch, parse


def results(batch, job):
    return [(row.status, row.exit_code) for row in batch.world.tries.values() if row.job == job]


def test_terminate_after_counts_the_wait_and_ends_with_the_run(batch: Batch) -> None:
    batch.jobs(late="completion: external, terminate_after: 30m", prompt="completion: external, terminate_after: 30m")
    batch.at("01:00", "start late", "start prompt")
    batch.at("01:29", "complete prompt --status SUCCESS")
    batch.at("03:00")
    assert (batch.notices("late"), batch.notices("prompt")) == (["01:30 ERROR terminated"], [])
    assert results(batch, "late") == [("TERMINATED", 0)]


@pytest.mark.parametrize(("line", "status"), [("complete a --status FAILURE", "FAILURE"), ("kill a", "TERMINATED")])
def test_the_history_shows_the_run_s_result_and_not_its_process_s(batch: Batch, line: str, status: str) -> None:
    batch.jobs(a="completion: external")
    batch.at("01:00", "start a")
    batch.at("02:00")
    assert results(batch, "a") == [("WAITING", 0)]
    batch.do(line)
    assert results(batch, "a") == [(status, 0)]


def test_the_history_shows_a_failure_for_values_that_did_not_fit(batch: Batch) -> None:
    batch.jobs(night="type: box", a="box: night", b="box: night")
    batch.do("start night")
    writes(batch, "a", FIRST="x" * 60_000)
    writes(batch, "b", SECOND="x" * 60_000)
    assert results(batch, "b") == [("FAILURE", 0)]


def test_a_late_answer_for_a_killed_run_completes_no_other(batch: Batch) -> None:
    batch.jobs(a="completion: external", b="completion: external")
    batch.at("01:00", "start a")
    batch.at("02:00", "kill a", "start a", "start b")
    batch.at("03:00")
    assert "run 1 is not under way" in batch.refusal("complete a --run 1 --status SUCCESS")
    assert "a run of b" in batch.refusal("complete a --run 3 --status SUCCESS")
    for caller, line in ((1, "complete a"), (2, "complete --run 3")):
        asked = Perform(id=line, by="job", as_run=caller, action=parse(f"{line} --status SUCCESS"))
        assert not batch.world._ask(asked).accepted
    assert batch.status("a", "b") == "WAITING WAITING"
    batch.do("complete --run 2 --status FAILURE")
    assert batch.status("a", "b") == "FAILURE WAITING"
