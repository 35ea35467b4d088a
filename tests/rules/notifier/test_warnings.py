"""Warnings, which change nothing."""

from datetime import timedelta

import pytest

from nightrun.messages.events import Event
from nightrun_notifier import rules as notifier
from rules.support import daily, hourly


@pytest.mark.parametrize(("takes", "notices"), [("3m", []), ("181s", ["01:03 WARNING longer_than"])])
def test_a_run_is_long_only_past_its_limit(batch, takes, notices):
    batch.jobs(a="warn: {longer_than: '00:03:00'}")
    batch.behave("a", takes)
    batch.at("01:00", "start a")
    batch.at("02:00")
    assert (batch.notices("a"), batch.status("a")) == (notices, "SUCCESS")


def test_each_try_is_timed_but_a_run_warns_once(batch):
    batch.jobs(a="warn: {longer_than: 5m}, retry: {tries: 3, delay: 10m}")
    batch.behave("a", "4m 1", "9m 1", "9m")
    batch.at("01:00", "start a")
    batch.at("03:00")
    assert batch.notices("a") == ["01:19 WARNING longer_than"]


def test_a_box_can_be_long_and_waiting_in_line_does_not_count(batch):
    batch.define("""
        locks: {db: {}}
        jobs:
          hog: {command: x, locks: [db]}
          night: {type: box, warn: {longer_than: 30m}}
          a: {command: x, box: night, locks: [db], warn: {longer_than: 5m}}
    """)
    batch.behave("hog", "1h")
    batch.at("01:00", "start hog", "start night")
    batch.at("03:00")
    assert (batch.notices("night"), batch.notices("a")) == (["01:30 WARNING longer_than"], [])


@pytest.mark.parametrize(("takes", "notices"), [("2m", []), ("20m", ["01:05 WARNING longer_than"])])
def test_a_run_that_ends_during_an_outage_is_judged_by_its_true_end(batch, takes, notices):
    batch.jobs(a="warn: {longer_than: 5m}")
    batch.behave("a", takes)
    batch.at("01:00", "start a", "down")
    batch.at("03:00", "up")
    assert batch.notices("a") == notices


def test_only_a_real_success_is_short(batch):
    batch.jobs(a="warn: {shorter_than: 5m}, alarm_if_fail: false")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "start a")
    batch.at("02:00", "noexec a", "start a", "off-noexec a", "start a")
    batch.at("03:00")
    assert batch.notices("a") == ["02:01 WARNING shorter_than"]


def test_the_mean_is_of_the_last_hundred_successes_and_no_history_warns_of_nothing(batch):
    batch.jobs(a=f"warn: {{longer_than: 50%}}, {hourly()}")
    batch.behave("a", "50m", *["100s"] * 100, "151s")
    batch.at("+4 06:59")
    assert batch.notices("a") == ["+4 06:02:30 WARNING longer_than"]
    assert batch.world.notifications[0].message == "Job runs longer than 2m30s (50% above its mean of 1m40s)"


def test_a_warning_exit_code_succeeds_whatever_the_other_codes_say(batch):
    batch.jobs(a="fail_codes: 1-9, warn: {exit_codes: [1, 4-5]}", b="condition: s(a)")
    batch.behave("a", "1m 4")
    batch.at("01:00", "start a")
    batch.at("02:00")
    assert batch.starts("b") == ["01:01"]
    assert [n.message for n in batch.world.notifications] == ["Job return code 4 matches the configured warning 1, 4-5"]


DEADLINES = f"warn: {{must_start: 10m, must_complete: {{'02:00': 25h}}}}, {daily('02:00')}"


@pytest.mark.parametrize(
    ("steps", "takes", "notices"),
    [
        ([], "1m", []),
        ([], "26h", ["+1 02:00 WARNING skipped", "+1 03:00 WARNING must_complete"]),
        ([("01:00", "hold a"), ("02:10", "off-hold a")], "1m", ["02:10 WARNING must_start"]),
        ([("01:00", "hold a"), ("02:05", "ice a")], "1m", ["02:05 WARNING skipped"]),
        ([("01:00", "ice a")], "1m", []),
        ([("01:00", "down"), ("02:30", "up")], "1m", ["02:10 WARNING must_start"]),
    ],
)
def test_deadlines_count_from_the_due_time(batch, steps, takes, notices):
    batch.jobs(a=DEADLINES)
    batch.behave("a", takes)
    for when, line in steps:
        batch.at(when, line)
    batch.at("+1 05:00")
    assert batch.notices("a") == notices


def test_a_deleted_job_misses_no_deadline(batch):
    batch.jobs(a=f"{DEADLINES}, condition: 'v(GO) = 1'")
    batch.at("02:05", "delete a")
    batch.at("+1 05:00")
    assert batch.notices("a") == ["02:05 WARNING skipped"]


def test_a_job_can_ask_to_announce_its_success(batch):
    batch.jobs(a="alarm_if_success: true", b="")
    batch.at("01:00", "start a", "start b")
    batch.at("02:00")
    assert (batch.notices("a"), batch.notices("b")) == (["01:01 SUCCESS succeeded"], [])


def test_an_event_that_comes_twice_notifies_once(batch):
    state = batch.world.notifier
    event = Event(id=1, time=batch.world.now, type="status", job="a", status="FAILURE", cause="exit", alarm=True)
    for later in (0, 1):
        notifier.CORE.decide(state, event, batch.world.now + timedelta(seconds=later))
    assert state.counted("notification") == 1


def test_each_time_that_is_kept_has_its_own_deadline(batch):
    batch.jobs(a="schedule: {cron: '0 1,2 * * *', missed: all}, warn: {must_complete: 100m}")
    batch.behave("a", "90m")
    batch.at("05:00")
    assert batch.notices("a") == ["03:40 WARNING must_complete"]


@pytest.mark.parametrize("completed", ["01:00:30", "01:02", "02:00"])
def test_a_process_with_external_completion_is_judged_when_it_ends(batch, completed):
    batch.jobs(a="completion: external, warn: {shorter_than: 5m, exit_codes: 1}")
    batch.behave("a", "1m 1")
    batch.at("01:00", "start a")
    batch.at(completed, "complete a --status SUCCESS")
    batch.at("03:00")
    assert batch.notices("a") == ["01:01 WARNING shorter_than", "01:01 WARNING return_code"]


def test_a_rerun_is_timed_from_its_reopening_and_stays_out_of_the_mean(batch):
    batch.jobs(night="type: box, warn: {longer_than: 30m, shorter_than: 30%}", a="box: night")
    batch.behave("a", "1m", "40m", "1m")
    batch.at("01:00", "start night")
    batch.at("03:00", "rerun night --from a")
    batch.at("05:00", "start night")
    batch.at("06:00")
    assert batch.notices("night") == ["03:30 WARNING longer_than"]


def test_a_member_s_deadline_by_the_clock_is_in_the_zone_that_its_box_gives_its_schedule(batch):
    batch.jobs(
        tokyo="type: box, zone: Asia/Tokyo",
        a="box: tokyo, schedule: {cron: '0 10 * * *'}, warn: {must_start: {'10:00': 30m}}",
    )
    batch.at("03:00")
    assert batch.notices("a") == ["01:30 WARNING must_start"]
