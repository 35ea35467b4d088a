"""How deadlines stand in the forecast, what blocks them, and the critical path."""

import pytest

from nightrun.messages.base import Unheard
from rules.simulator.foresight import Foresight
from rules.support import daily

NIGHT = {
    "eod": f"type: box, warn: {{must_complete: '06:00'}}, {daily('01:00')}",
    "extract": "box: eod, expected_duration: 1h",
    "quick": "box: eod, expected_duration: 5m",
    "post": "box: eod, condition: s(extract) & s(quick), expected_duration: 2h",
    "report": "box: eod, condition: s(post), expected_duration: 30m",
}


def clock(moment):
    return moment and f"{moment:%H:%M}"


def first(foresight):
    found = foresight.deadlines()[0]
    return found.state, clock(found.expected), clock(found.clear_by), found.blocked_by


def path(foresight, job):
    return [(step.job, clock(step.start), clock(step.end), step.waits_for) for step in foresight.critical_path(job)]


def test_a_deadline_has_its_expected_time_and_slack_before_the_job_is_due(batch):
    batch.jobs(**NIGHT)
    [found] = Foresight(batch).deadlines()
    assert (found.job, found.kind, found.state) == ("eod", "must_complete", "on_time")
    assert (clock(found.expected), found.slack_seconds, found.cause) == ("04:30", 5400, None)
    assert clock(found.pessimistic) == "05:04"


def test_history_overrules_expected_duration_and_a_late_end_is_at_risk_and_then_missed(batch):
    batch.jobs(**NIGHT)
    batch.behave("post", "4h")
    foresight = Foresight(batch, post=240)
    [found] = foresight.deadlines()
    assert (found.state, found.slack_seconds) == ("at_risk", -1800)
    assert found.cause == "the longest job on its critical path is post, at 4h"
    batch.at("06:01")
    assert first(foresight) == ("missed", "06:30", None, None)
    batch.at("07:00")
    assert first(foresight) == ("missed", "06:30", None, None)


def test_a_job_that_overruns_puts_the_deadline_at_risk_with_no_change_of_state(batch):
    batch.jobs(**NIGHT)
    batch.behave("extract", "9h")
    foresight = Foresight(batch)
    batch.at("02:05")
    assert first(foresight)[0] == "on_time"
    batch.at("03:00")
    assert first(foresight)[0] == "at_risk"
    assert foresight.deadlines()[0].cause == "extract is running for longer than usual"


def test_behind_a_hold_it_is_at_risk_from_the_latest_moment_to_clear_that(batch):
    batch.jobs(**NIGHT)
    batch.do("hold post")
    foresight = Foresight(batch)
    assert first(foresight) == ("on_time", "04:30", "03:30", "post")
    assert foresight.deadlines()[0].cause == "post is on hold"
    batch.at("03:00")
    assert first(foresight) == ("on_time", "05:30", "03:30", "post")
    batch.at("03:31")
    assert first(foresight) == ("at_risk", "06:01", "03:30", "post")


@pytest.mark.parametrize(("at", "notices"), [("05:25", []), ("05:26", ["06:00 WARNING must_complete"])])
def test_the_moment_to_clear_it_is_the_last_that_is_in_time(batch, at, notices):
    batch.jobs(
        **NIGHT
        | {
            "sign": "box: eod, expected_duration: 5m",
            "report": "box: eod, condition: s(post) & s(sign), expected_duration: 30m",
        }
    )
    batch.do("hold sign")
    assert first(Foresight(batch)) == ("on_time", "04:30", "05:25", "sign")
    batch.at(at, "off-hold sign")
    batch.at("07:00")
    assert batch.notices("eod") == notices


def test_a_failure_names_the_deadlines_behind_it_with_or_without_an_earlier_plan(batch):
    batch.jobs(**NIGHT, feed="condition: s(eod), expected_duration: 1h, warn: {must_complete: '06:30'}")
    batch.behave("post", "10m 1", "2h")
    warm = Foresight(batch)
    batch.at("02:05")
    warm.refresh()
    batch.at("02:11")
    for foresight in (warm, Foresight(batch)):
        assert [(each.job, clock(each.mend_by)) for each in foresight.threats("post")] == [
            ("feed", "03:00"),
            ("eod", "03:30"),
        ]
    assert first(warm) == ("on_time", "05:41", "03:00", "post")
    batch.do("rerun eod --from post")
    assert first(warm) == ("on_time", "05:41", None, None)


@pytest.mark.parametrize("steps", [[], ["hold report"]])
def test_a_failure_blocks_its_box_while_the_other_members_still_run(batch, steps):
    batch.jobs(**NIGHT, side="box: eod, expected_duration: 3h")
    batch.behave("side", "10m 1", "3h")
    batch.at("01:20", *steps)
    assert first(Foresight(batch)) == ("on_time", "04:30", "03:00", "side")


def test_an_overrun_within_the_usual_spread_puts_no_deadline_at_risk_that_allows_for_that_spread(batch):
    batch.jobs(load=f"expected_duration: 2h, warn: {{must_complete: '03:35'}}, {daily('01:00')}")
    batch.behave("load", "9h")
    foresight = Foresight(batch)
    for at in ("03:01", "03:10", "03:20"):
        batch.at(at)
        assert first(foresight)[0] == "on_time"
    batch.at("03:30")
    assert first(foresight)[0] == "at_risk"


def test_last_nights_failure_does_not_block_tonights_run(batch):
    batch.jobs(**NIGHT)
    batch.behave("report", "1m 1", "30m")
    batch.at("+1 01:30")
    assert [(each.state, each.blocked_by) for each in Foresight(batch).deadlines()] == [("on_time", None)]


def test_a_silent_agent_blocks_what_runs_there_and_what_is_yet_to(batch):
    batch.jobs(**NIGHT | {"post": NIGHT["post"] + ", agent: far"})
    batch.at("01:10")
    batch.world.tell("locks", Unheard(agent="far"))
    assert first(Foresight(batch)) == ("on_time", "04:30", "03:30", "post")
    batch.at("01:20")
    batch.world.tell("locks", Unheard(agent="localhost"))
    assert first(Foresight(batch)) == ("on_time", "04:30", "03:30", "extract")


@pytest.mark.parametrize(
    ("keys", "step", "cause", "clear_by"),
    [
        ("condition: 's(extract) & v(GO) = yes'", "", 'post needs v(GO) = "yes"', "03:30"),
        ("condition: s(extract), command: post $$DAY", "", "post needs the global DAY, which is not set", "03:30"),
        ("condition: s(extract), on_event: files", "", "post waits for the event files", "03:30"),
        ("condition: s(extract), hold_on_run: true", "", "post will be put on hold", "03:30"),
        ("condition: s(extract), completion: external", "", "post waits for `complete`", "05:30"),
        ("condition: s(extract)", "pause", "the scheduler is paused", "02:30"),
    ],
)
def test_whatever_needs_a_person_has_its_last_moment(batch, keys, step, cause, clear_by):
    batch.jobs(**NIGHT | {"post": f"box: eod, expected_duration: 2h, {keys}"})
    batch.do(*filter(None, [step]))
    [found] = Foresight(batch).deadlines()
    assert (found.state, found.cause, clock(found.clear_by)) == ("on_time", cause, clear_by)


def test_a_window_that_closes_on_the_way_brings_the_last_moment_forward(batch):
    batch.define("windows: {early: {open: {from: '00:00', to: '05:00'}}}", file="windows")
    batch.jobs(**NIGHT | {"report": NIGHT["report"] + ", window: early"})
    batch.do("hold post")
    assert first(Foresight(batch)) == ("on_time", "04:30", "03:00", "post")


def test_the_critical_path_leaves_out_what_has_slack_and_begins_with_what_runs(batch):
    batch.jobs(**NIGHT)
    foresight = Foresight(batch)
    assert path(foresight, "eod") == [
        ("extract", "01:00", "02:00", "its start time"),
        ("post", "02:00", "04:00", "extract"),
        ("report", "04:00", "04:30", "post"),
    ]
    batch.at("02:30")
    assert path(foresight, "report") == [("post", "02:00", "04:00", None), ("report", "04:00", "04:30", "post")]


def test_the_critical_path_goes_through_locks_slots_and_windows(batch):
    batch.define(
        "locks: {db: {}}\nagents: {small: {slots: 1}}\nwindows: {late: {open: {from: '02:00', to: '09:00'}}}",
        file="site",
    )
    batch.jobs(
        backup=f"window: late, agent: small, expected_duration: 1h, {daily('01:00')}",
        purge=f"agent: small, locks: [db], expected_duration: 1h, {daily('02:10')}",
        load=f"locks: [db], expected_duration: 1h, {daily('03:10')}",
    )
    assert path(Foresight(batch), "load") == [
        ("backup", "02:00", "03:00", "window late"),
        ("purge", "03:00", "04:00", "a slot on agent small"),
        ("load", "04:00", "05:00", "lock db"),
    ]


def test_a_blocked_critical_path_is_shown_as_if_it_were_cleared_now(batch):
    batch.jobs(**NIGHT)
    batch.do("hold post")
    batch.at("03:00")
    assert path(Foresight(batch), "eod") == [
        ("post", "03:00", "05:00", "an operator, as it is on hold"),
        ("report", "05:00", "05:30", "post"),
    ]


@pytest.mark.parametrize("keys", ["on_event: feed", "condition: v(GO) = yes", "description: by hand"])
def test_a_job_that_no_schedule_leads_to_is_not_at_risk_a_day_ahead(batch, keys):
    batch.jobs(load=f"{keys}, expected_duration: 5m, warn: {{must_complete: '06:00'}}")
    batch.behave("load", "5m", "1m 1")
    batch.at("05:00", "force-start load")
    foresight = Foresight(batch)
    for at, steps in (("05:10", []), ("07:24", []), ("08:00", ["force-start load"]), ("08:10", []), ("23:00", [])):
        batch.at(at, *steps)
        coming = [(each.state, clock(each.clear_by)) for each in foresight.deadlines() if each.deadline.day == 9]
        assert coming == [("on_time", "05:55")], at


def test_todays_hold_must_be_cleared_for_tomorrow_only_so_that_the_box_ends_before_it_is_due(batch):
    batch.jobs(**NIGHT)
    batch.do("hold post")
    batch.at("09:00")
    today, tomorrow = Foresight(batch).deadlines()
    assert (today.state, tomorrow.state, tomorrow.blocked_by) == ("missed", "on_time", "post")
    assert (f"{tomorrow.clear_by:%d %H:%M}", clock(tomorrow.expected)) == ("08 22:30", "04:30")


def test_a_second_failure_names_the_deadline_too(batch):
    batch.jobs(**NIGHT)
    batch.behave("quick", "1m 1")
    batch.behave("extract", "10m 1")
    foresight = Foresight(batch)
    batch.at("01:05")
    foresight.refresh()
    batch.at("01:11")
    assert [(each.job, clock(each.mend_by)) for each in foresight.threats("extract")] == [("eod", "02:30")]


def test_a_pause_hides_no_other_blocker(batch):
    batch.jobs(**NIGHT)
    batch.do("hold post", "pause")
    assert Foresight(batch).deadlines()[0].cause == "the scheduler is paused; post is on hold"


def test_the_cause_names_a_retry_a_timeout_and_a_lock(batch):
    due = f"warn: {{must_complete: '02:00'}}, {daily('01:00')}"
    batch.define("locks: {db: {}}", file="locks")
    batch.jobs(
        again=f"retry: {{tries: 2, delay: 2h}}, {due}",
        cut=f"expected_duration: 40m, timeout: 20m, {due}",
        hog=f"locks: [db], expected_duration: 3h, {daily('00:30')}",
        locked=f"locks: [db], {due}",
    )
    batch.behave("again", "1m 1")
    batch.behave("cut", "40m")
    batch.behave("hog", "3h")
    batch.at("01:05")
    assert {each.job: each.cause for each in Foresight(batch).deadlines()} == {
        "again": "again waits 1h56m for its next try",
        "cut": "cut is expected to fail: it ran for longer than 20m",
        "locked": "locked waits 2h25m for lock db, behind hog",
    }


def test_a_new_expected_duration_counts_for_a_try_that_is_running(batch):
    batch.jobs(**NIGHT)
    batch.behave("extract", "5h")
    batch.at("01:10")
    batch.jobs(**NIGHT | {"extract": "box: eod, expected_duration: 5h"})
    assert first(Foresight(batch))[:2] == ("at_risk", "08:30")
