"""Exit codes, retries, time limits, and the notifications that they cause."""

import pytest

from rules.support import Batch, hourly


@pytest.mark.parametrize(
    ("rule", "code", "status"),
    [
        ("", 1, "FAILURE"),
        ("max_exit_success: 2", 2, "SUCCESS"),
        ("max_exit_success: 2", 3, "FAILURE"),
        ("success_codes: 5,10-12", 11, "SUCCESS"),
        ("success_codes: 5,10-12", 0, "FAILURE"),
        ("fail_codes: 8", 99, "SUCCESS"),
        ("fail_codes: 8  success_codes: 8", 8, "FAILURE"),
    ],
)
def test_exit_code_rules(batch: Batch, rule: str, code: int, status: str) -> None:
    batch.behave("load", f"1m {code}")
    batch.define(f"insert_job: load  command: work  {rule}")
    batch.do("start load")
    batch.at("01:00")
    assert batch.status("load") == status


def test_n_retrys_waits_longer_each_time_within_one_run(batch: Batch) -> None:
    batch.behave("load", "1m 1")
    batch.define("insert_job: load  command: work  n_retrys: 3")
    batch.do("start load")
    batch.at("01:00")
    assert batch.starts("load") == ["00:00", "00:01:15", "00:02:35", "00:04"]
    assert [(each.run, each.try_number) for each in batch.executions("load")] == [("1", n) for n in (1, 2, 3, 4)]
    assert batch.notices("load") == ["00:05 ERROR failed"]


def test_a_failure_that_a_retry_mends_is_seen_by_nobody(batch: Batch) -> None:
    batch.behave("load", "1m 1", "1m")
    batch.jobs(load="retry: {tries: 5}", mop="condition: f(load)")
    batch.do("start load")
    batch.at("01:00")
    assert (batch.starts("load"), batch.starts("mop"), batch.notices("load")) == (["00:00", "00:01"], [], [])


def test_kill_between_tries_ends_the_run(batch: Batch) -> None:
    batch.behave("load", "1m 1")
    batch.jobs(load="retry: {tries: 2, delay: 30m}")
    batch.do("start load")
    batch.at("00:10", "kill load")
    batch.at("01:00")
    assert (batch.starts("load"), batch.status("load")) == (["00:00"], "TERMINATED")


@pytest.mark.parametrize(
    ("limit", "ends", "notice"),
    [
        ("timeout: 5m", ["00:05", "00:10"], "00:10 ERROR timeout"),
        ("terminate_after: 5m", ["00:05"], "00:05 ERROR terminated"),
        ("timeout: 9m, terminate_after: 5m", ["00:05"], "00:05 ERROR terminated"),
    ],
)
def test_a_timeout_is_retried_and_a_termination_is_not(batch: Batch, limit: str, ends: list[str], notice: str) -> None:
    batch.behave("load", "1h")
    batch.jobs(load=f"retry: {{tries: 2}}, {limit}")
    batch.do("start load")
    batch.at("02:00")
    assert (batch.ends("load"), batch.notices("load")) == (ends, [notice])


def test_only_the_first_success_after_an_error_is_a_recovery(batch: Batch) -> None:
    batch.behave("load", "1m 1", "1m 1", "1m")
    batch.jobs(load=hourly())
    batch.at("05:00")
    assert batch.notices("load") == ["01:01 ERROR failed", "02:01 ERROR failed", "03:01 RECOVERED recovered"]


def test_a_job_can_ask_for_no_alarm(batch: Batch) -> None:
    batch.behave("load", "1m 1", "1m")
    batch.jobs(load=f"alarm_if_fail: false, {hourly()}")
    batch.at("03:00")
    assert batch.notices("load") == []
