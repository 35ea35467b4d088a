"""Start times, holds that come with a run, events, completion strategies and skipping."""

import pytest

from nightrun import topics
from nightrun.messages.agent import Ended, Outcome
from nightrun.messages.services import Perform
from nightrun_dependencies.rules.state.runs import try_id_of
from rules.support import daily, parse


def reply_to(batch, line):
    return batch.world.perform(parse(line)).message


def test_a_time_of_day_that_has_passed_means_tomorrow_and_the_reply_says_so(batch):
    batch.jobs(a="", b="")
    batch.at("10:00")
    assert "tomorrow" in reply_to(batch, "start a --at 09:30")
    assert "tomorrow" not in reply_to(batch, "start b --at 10:30:15")
    assert batch.status("a") == "INACTIVE"
    batch.at("+2 00:00")
    assert (batch.starts("a"), batch.starts("b")) == (["+1 09:30"], ["10:30:15"])


def test_start_at_is_the_default_of_at_in_the_job_s_zone(batch):
    batch.jobs(a="start_at: '12:00', zone: Asia/Tokyo", b="start_at: '12:00'", c="start_at: '12:00'")
    batch.at("01:00", "start a", "start b --at '2028-05-08 05:00' --zone Europe/Paris", "force-start c")
    batch.at("23:00")
    assert [batch.starts(job) for job in "abc"] == [["03:00"], ["03:00"], ["01:00"]]


def test_a_booked_start_outlasts_a_hold_and_a_forced_run(batch):
    batch.jobs(a="", b="")
    batch.at("01:00", "start a --at 05:00", "hold a", "start b --at 05:00")
    batch.at("02:00", "off-hold a", "force-start b")
    batch.at("23:00")
    assert (batch.starts("a"), batch.starts("b")) == (["05:00"], ["02:00", "05:00"])


def test_a_box_waits_for_its_start_time(batch):
    batch.jobs(night="type: box", a="box: night")
    batch.at("01:00", "start night --at 02:00")
    batch.at("03:00")
    assert (batch.starts("a"), batch.status("night")) == (["02:00"], "SUCCESS")


def test_hold_on_run_can_be_overridden_both_ways(batch):
    batch.jobs(a="hold_on_run: true", b="", c="hold_on_run: true")
    batch.at("01:00", "start a --no-hold", "start b --hold", "force-start c")
    assert batch.status("a", "b", "c") == "RUNNING ON_HOLD RUNNING"


def test_canceling_a_run_that_was_held_on_submission_leaves_no_hold(batch):
    batch.jobs(a="")
    batch.at("01:00", "start a --hold", "cancel a")
    assert batch.status("a") == "CANCELED"


def test_a_box_that_is_held_on_run_opens_when_it_is_released(batch):
    batch.jobs(night=f"type: box, hold_on_run: true, {daily('01:00')}", a="box: night")
    batch.at("02:00", "off-hold night")
    batch.at("03:00")
    assert (batch.starts("a"), batch.status("night")) == (["02:00"], "SUCCESS")


def test_each_raise_makes_one_run_through_a_run_a_hold_and_an_outage(batch):
    batch.jobs(a="on_event: FEED")
    batch.at("01:00", "raise FEED", "raise FEED")
    batch.at("02:00", "hold a", "raise FEED", "raise FEED", "down", "up", "off-hold a")
    batch.at("03:00")
    assert batch.starts("a") == ["01:00", "01:01", "02:00", "02:01"]


def test_ice_discards_raises(batch):
    batch.jobs(a="on_event: FEED")
    batch.at("01:00", "hold a", "raise FEED", "ice a", "raise FEED", "off-ice a")
    batch.at("02:00", "raise FEED")
    batch.at("03:00")
    assert batch.starts("a") == ["02:00"]


def test_a_raise_waits_for_the_job_s_condition(batch):
    batch.jobs(a="", b="on_event: FEED, condition: s(a)")
    batch.at("01:00", "raise FEED")
    batch.at("02:00", "start a")
    batch.at("03:00", "start a")
    batch.at("04:00")
    assert batch.starts("b") == ["02:01"]


def test_a_waiting_run_keeps_its_lock_and_frees_its_slot(batch):
    batch.define("""
        agents: {localhost: {slots: 1}}
        locks: {db: {}}
        jobs: {a: {command: x, completion: external, locks: [db]}, b: {command: x, locks: [db]}, c: {command: x}}
    """)
    batch.at("01:00", "start a", "start b", "start c")
    batch.at("02:00")
    assert batch.status("a") == "WAITING"
    batch.do("complete a --status FAILURE")
    assert (batch.status("a"), batch.starts("b"), batch.starts("c")) == ("FAILURE", ["02:00"], ["01:01"])


@pytest.mark.parametrize(("process", "status"), [("1m", "SUCCESS"), ("1m 1", "FAILURE")])
def test_an_early_complete_counts_only_if_the_process_ends_well(batch, process, status):
    batch.jobs(a="completion: external")
    batch.behave("a", process)
    batch.at("01:00", "start a", "complete a --status SUCCESS")
    assert batch.status("a") == "RUNNING"
    batch.at("02:00")
    assert batch.status("a") == status


def test_complete_is_refused_without_external_completion_and_kill_ends_a_waiting_run(batch):
    batch.jobs(a="", b="completion: external")
    batch.at("01:00", "start a", "start b")
    assert "its exit code decides" in batch.refusal("complete a --status SUCCESS")
    batch.at("02:00", "kill b")
    assert batch.status("b") == "TERMINATED"


def test_a_parent_waits_for_all_its_children(batch):
    batch.jobs(parent="completion: external_wait_children", one="", two="")
    batch.behave("two", "1h 1")
    assert "no unfinished run" in batch.refusal("start one --parent parent")
    batch.at("01:00", "start parent", "start one --parent parent", "start two --parent parent")
    batch.at("01:30", "complete parent --status SUCCESS")
    assert batch.status("parent") == "WAITING"
    batch.at("02:00")
    assert batch.status("parent") == "SUCCESS"


@pytest.mark.parametrize(("completion", "starts"), [("resilient", 4), ("default", 1)])
def test_only_a_resilient_job_runs_again_when_it_is_lost(batch, completion, starts):
    batch.jobs(a=f"completion: {completion}, retry: {{tries: 2}}")
    batch.at("01:00", "start a")
    night = batch.world.night
    while run := night.unfinished_run("a"):
        lost = Ended(agent="localhost", try_id=try_id_of(run), outcome=Outcome.LOST, at=batch.world.now)
        batch.world.tell(topics.DEPENDENCIES, lost)
    assert (len(batch.starts("a")), batch.notices("a")) == (starts, ["01:00 ERROR lost"])


def test_a_job_s_token_does_only_what_it_is_granted(batch):
    batch.jobs(a="grants: [set]", b="", c="")
    batch.at("01:00", "start a")
    run = batch.world.night.jobs["a"].run
    for number, line in enumerate(["set X=1", "start b", "hold c", "force-start c", "start c --parent b"]):
        batch.world.tell(topics.DEPENDENCIES, Perform(id=f"j{number}", by="a", action=parse(line), as_run=run))
    assert "X" in batch.world.night.globals
    assert (batch.world.night.unfinished_run("b").parent, batch.status("c")) == (run, "INACTIVE")
    batch.at("02:00")
    batch.world.tell(topics.DEPENDENCIES, Perform(id="late", by="a", action=parse("start c"), as_run=run))
    assert batch.status("c") == "INACTIVE"


@pytest.mark.parametrize(
    ("ready", "starts"), [("04:00:59", ["04:00:59"]), ("04:01", []), ("14:59", []), ("15:01", ["+1 02:00"])]
)
def test_a_run_window_includes_its_closing_minute_and_goes_by_the_nearer_edge(batch, ready, starts):
    batch.jobs(a="run_window: '02:00-04:00', condition: 'v(GO) = 1'")
    batch.at(ready, "set GO=1")
    batch.at("+2 00:00")
    assert batch.starts("a") == starts


def test_a_member_that_is_past_its_run_window_does_not_keep_its_box_open(batch):
    batch.jobs(night="type: box", a="box: night", b="box: night, run_window: '02:00-04:00', condition: f(a)")
    batch.at("04:05", "start night")
    batch.at("05:00")
    assert batch.status("night", "b") == "SUCCESS INACTIVE"


def test_a_job_is_inactive_on_a_day_that_it_skips(batch):
    batch.define(f"""
        calendars: {{closed: {{dates: [2028-05-09]}}}}
        jobs:
          a: {{command: x, skip_on: closed, {daily("01:00")}}}
          b: {{command: x, condition: s(a), {daily("02:00")}}}
    """)
    batch.at("+1 12:00")
    assert (batch.status("a"), batch.starts("b")) == ("INACTIVE", ["02:00"])
    batch.at("+2 01:00")
    assert batch.starts("a") == ["01:00", "+2 01:00"]


def test_a_remembered_time_does_not_start_a_job_on_a_day_that_it_skips(batch):
    batch.define("""
        calendars: {closed: {dates: [2028-05-09]}}
        jobs: {a: {command: x, skip_on: closed, condition: v(GO) = 1, schedule: {cron: 0 22 * * mon}}}
    """)
    batch.at("+1 07:00", "set GO=1")
    batch.at("+2 07:00", "set GO=1")
    assert batch.starts("a") == []


def test_the_reply_to_a_start_says_that_the_run_waits(batch):
    batch.jobs(a="")
    assert "it waits" in reply_to(batch, "start a --window mistyped")
