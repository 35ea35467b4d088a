import pytest

from nightrun_cli.commands.reports.jobs import _cause
from rules.support import Batch, daily, hourly


def test_loading_starts_nothing(batch: Batch) -> None:
    batch.jobs(rates="initial_status: SUCCESS", price="condition: s(rates)", guard="condition: n(rates)", spare="")
    batch.at("23:00")
    assert batch.world.agents.executions == []


def test_a_job_that_names_no_agent_runs_on_localhost(batch: Batch) -> None:
    batch.jobs(near="", far="agent: vault")
    batch.do("start near", "start far")
    assert [each.agent for each in batch.world.agents.executions] == ["localhost", "vault"]


def test_due_times_are_remembered_as_one_until_the_condition_holds(batch: Batch) -> None:
    batch.jobs(rates="", price=f"condition: s(rates), {hourly()}")
    batch.at("03:20", "start rates")
    batch.at("03:59")
    assert batch.starts("price") == ["03:21"]


def test_a_true_condition_waits_for_the_time(batch: Batch) -> None:
    batch.jobs(rates="", price=f"condition: s(rates), {daily('07:15')}")
    batch.at("02:00", "start rates")
    batch.at("12:00", "start rates")
    batch.at("23:00")
    assert batch.starts("price") == ["07:15"]


def test_a_time_that_comes_during_a_run_is_skipped_with_a_warning(batch: Batch) -> None:
    batch.behave("sweep", "90m", "1m")
    batch.jobs(sweep=hourly())
    batch.at("03:30")
    assert batch.starts("sweep") == ["01:00", "03:00"]
    assert batch.notices("sweep") == ["02:00 WARNING skipped"]


def test_missed_all_keeps_a_time_that_comes_during_a_run(batch: Batch) -> None:
    batch.behave("sweep", "150m", "1m")
    batch.jobs(sweep=hourly("missed: all"))
    batch.at("03:50")
    assert batch.starts("sweep") == ["01:00", "03:30", "03:31"]


def test_a_condition_that_comes_during_a_run_is_not_kept(batch: Batch) -> None:
    batch.behave("price", "1h")
    batch.jobs(rates="", price="condition: s(rates)")
    batch.at("01:00", "start rates")
    batch.at("01:30", "start rates")
    batch.at("05:00")
    assert (batch.starts("price"), batch.notices("price")) == (["01:01"], ["01:31 WARNING skipped"])


def test_start_ignores_times_and_nothing_else(batch: Batch) -> None:
    batch.jobs(timed=daily("22:00"), price="condition: f(timed)", eod="type: box", member="box: eod", frozen="")
    batch.do("start timed", "ice frozen")
    assert "unfinished" in batch.refusal("start timed")
    assert "needs f(timed)" in batch.refusal("start price")
    assert "box eod" in batch.refusal("start member")
    assert "on ice" in batch.refusal("start frozen")
    assert "did you mean timed" in batch.refusal("start timd")


def test_force_start_ignores_condition_and_box_and_ends_ice_for_good(batch: Batch) -> None:
    batch.jobs(eod="type: box", rates="box: eod", price="box: eod, condition: s(rates)")
    batch.at("01:00", "ice price", "force-start price")
    batch.at("02:00", "start eod")
    batch.at("03:00")
    assert batch.starts("price") == ["01:00", "02:01"]


def test_a_job_between_tries_counts_as_running(batch: Batch) -> None:
    batch.behave("fetch", "1m 1")
    batch.jobs(fetch="retry: {tries: 2, delay: 1h}")
    batch.do("start fetch")
    batch.at("00:30")
    for line in ("force-start fetch", "hold fetch", "ice fetch", "noexec fetch", "set-status fetch SUCCESS"):
        assert "RESTART, which counts as running" in batch.refusal(line)


def test_kill_terminates_with_no_retry(batch: Batch) -> None:
    batch.behave("fetch", "1h")
    batch.jobs(fetch="retry: {tries: 3}", mop="condition: t(fetch)")
    batch.do("start fetch")
    assert "use kill" in batch.refusal("cancel fetch")
    batch.at("00:10", "kill fetch")
    batch.at("03:00")
    assert (batch.ends("fetch"), batch.starts("mop")) == (["00:10"], ["00:10"])
    assert "no unfinished run" in batch.refusal("kill fetch")


def test_set_status_releases_dependants_each_time(batch: Batch) -> None:
    batch.jobs(rates="", price="condition: s(rates)")
    batch.at("01:00", "set-status rates SUCCESS")
    batch.at("02:00", "set-status rates SUCCESS")
    assert (batch.starts("rates"), batch.starts("price")) == ([], ["01:00", "02:00"])


def test_set_status_does_not_forget_a_due_time(batch: Batch) -> None:
    batch.jobs(rates="", price=f"condition: s(rates), {daily('01:00')}")
    batch.at("02:00", "set-status price INACTIVE", "start rates")
    batch.at("03:00")
    assert batch.starts("price") == ["02:01"]


def test_a_running_job_shows_no_end(batch: Batch) -> None:
    batch.jobs(rates=hourly())
    batch.at("02:00:30")
    assert batch.world.night.jobs["rates"].ended_at is None


def test_what_cannot_be_honoured_fails_when_it_is_started(batch: Batch) -> None:
    batch.jobs(report="unsupported: [a mainframe step]")
    batch.do("start report")
    assert (batch.status("report"), batch.starts("report")) == ("FAILURE", [])
    assert "a mainframe step" in batch.world.notifications[0].message


def test_runs_that_become_ready_together_go_by_priority(batch):
    batch.define("""
        queues: {one: {limit: 1}, two: {limit: 1}}
        jobs:
          night: {type: box}
          a: {command: x, box: night, queue: one, priority: 10}
          b: {command: x, box: night, queue: one, priority: 90}
          c: {command: x, queue: two, schedule: {cron: 0 1 * * *}}
          d: {command: x, queue: two, schedule: {cron: 0 1 * * *}, priority: 90}
    """)
    batch.at("01:00", "start night")
    batch.at("02:00")
    assert [batch.starts(job) for job in "abcd"] == [["01:01"], ["01:00"], ["01:01"], ["01:00"]]


@pytest.mark.parametrize("message", ["unsupported: a step", "a step"])
def test_runs_names_a_cause_once(message):
    assert _cause({"cause": "unsupported", "message": message}) == "unsupported: a step"
