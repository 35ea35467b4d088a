"""Deadlines that are a time of day on the business date."""

import pytest

from rules.definitions.test_jil_scripts import Jil
from rules.support import Batch, daily, hourly

BY_SIX = "warn: {must_complete: 06:00}"
WEEKDAYS = "schedule: {cron: '0 22 * * mon-fri'}"


def missed(batch, job):
    return [each.removesuffix(" WARNING must_complete") for each in batch.notices(job) if "must_complete" in each]


def test_a_dependant_is_expected_on_its_origin_s_days_alone(batch):
    batch.jobs(a=WEEKDAYS, b="condition: s(a)", c=f"condition: s(b), {BY_SIX}")
    batch.do("hold b")
    batch.at("+7 12:00")
    assert missed(batch, "c") == [f"+{day} 06:00" for day in range(1, 6)]


@pytest.mark.parametrize(("mended", "times"), [("05:00", []), ("06:30", ["06:00"])])
def test_only_a_success_meets_it(batch, mended, times):
    batch.jobs(a=f"{daily('02:00')}, {BY_SIX}")
    batch.behave("a", "1m 1", "1m")
    batch.at(mended, "start a")
    batch.at("+1 12:00")
    assert missed(batch, "a") == times


def test_a_box_and_its_members_have_theirs_in_the_box_s_zone_and_rollover(batch):
    batch.jobs(
        night=f"type: box, zone: Asia/Tokyo, rollover: '12:00', {daily('20:00')}, {BY_SIX}",
        a="box: night, warn: {must_start: 'at 5:00:30', must_complete: '55:00'}",
    )
    batch.do("hold a")
    batch.at("23:00")
    assert (batch.notices("a"), missed(batch, "night")) == (["20:00:30 WARNING must_start"], ["21:00"])
    batch.at("+1 23:00")
    assert missed(batch, "a") == ["+1 22:00"]


@pytest.mark.parametrize(("day", "expected"), [("2028-03-26", "01:00"), ("2028-10-29", "00:30")])
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(tmp_path, day, expected):
    batch = Batch(tmp_path, day, "Europe/Berlin")
    batch.jobs(a="warn: {must_complete: '02:30'}")
    batch.at("12:00")
    assert missed(batch, "a") == [expected]


def test_many_due_times_arm_it_once(batch):
    batch.jobs(a=hourly(), b=f"condition: s(a), {BY_SIX}, alarm_if_fail: false")
    batch.behave("b", "1m", "1m 1")
    batch.at("12:00")
    assert missed(batch, "b") == []


def test_beside_a_look_back_an_old_result_is_no_origin(batch):
    batch.jobs(
        a=daily("01:00"), weekly="schedule: {cron: '0 1 * * wed'}", b=f"condition: 's(a) & s(weekly,0)', {BY_SIX}"
    )
    batch.do("hold b")
    batch.at("+6 12:00")
    assert missed(batch, "b") == ["+2 06:00"]


@pytest.mark.parametrize(
    ("box", "member", "days"),
    [
        ("0 22 * * mon,tue", "0 2 * * *", [1, 2]),
        ("0 3 * * tue,wed", "0 2 * * *", [1, 2]),
        ("0 2 * * tue,wed", "0 2 * * *", [1, 2]),
        ("0 1 * * *", "0 2 * * wed", [2]),
    ],
)
def test_a_scheduled_member_of_a_scheduled_box_is_expected_when_both_are_due(batch, box, member, days):
    batch.jobs(
        night=f"type: box, schedule: {{cron: '{box}'}}", a=f"box: night, schedule: {{cron: '{member}'}}, {BY_SIX}"
    )
    batch.behave("a", "1m 1")
    batch.at("+6 12:00")
    assert missed(batch, "a") == [f"+{day} 06:00" for day in days]


@pytest.mark.parametrize("iced", ["a", "b"])
def test_ice_expects_nothing(batch, iced):
    batch.jobs(a=daily("01:00"), b=f"condition: 's(a) & v(GO) = 1', {BY_SIX}")
    batch.do(f"ice {iced}")
    batch.at("+1 12:00")
    assert missed(batch, "b") == []


def test_a_box_that_is_skipped_after_midnight_calls_off_its_members(batch):
    batch.define("""
        calendars: {off: {dates: [2028-05-09]}}
        jobs:
          a: {command: x, schedule: {cron: 0 23 * * *}}
          night: {type: box, condition: s(a), skip_on: off}
          b: {command: x, box: night, warn: {must_complete: 6:00}}
    """)
    batch.behave("a", "2h")
    batch.at("+1 12:00")
    assert (batch.starts("b"), missed(batch, "b")) == ([], [])


@pytest.mark.parametrize("rollover", ["", "rollover: '07:00', "])
def test_with_no_origin_an_evening_s_run_meets_it_and_a_late_one_does_not_meet_the_next(batch, rollover):
    batch.at("12:00")
    batch.jobs(a=f"{rollover}on_event: file, {BY_SIX}")
    batch.behave("a", "1h")
    for when in ("22:00", "+1 23:30", "+3 06:30", "+4 23:00"):
        batch.at(when, "raise file")
    batch.at("+5 12:00")
    assert missed(batch, "a") == ["+3 06:00", "+4 06:00"]


def test_with_no_origin_one_run_serves_one_date(batch):
    batch.jobs(a="warn: {must_complete: '30:00'}")
    batch.at("+1 02:00", "start a")
    batch.at("+2 12:00")
    assert missed(batch, "a") == ["+2 06:00"]


@pytest.mark.parametrize(("start", "times"), [("start night", ["06:00"]), ("start night --date 2028-05-01", [])])
def test_a_start_by_hand_arms_it(batch, start, times):
    batch.jobs(night="type: box, schedule: {cron: '0 1 * * sun'}", a=f"box: night, {BY_SIX}")
    batch.behave("a", "9h")
    batch.at("01:00", start)
    batch.at("+1 12:00")
    assert missed(batch, "a") == times


@pytest.mark.parametrize("first", ["", BY_SIX, "warn: {must_complete: '08:00'}"])
@pytest.mark.parametrize(("takes", "times"), [("1m", []), ("9h", ["07:00"])])
def test_a_new_time_applies_at_once(batch, first, takes, times):
    batch.jobs(a=daily("01:00"), b=f"condition: s(a), {first}")
    batch.behave("a", takes)
    batch.at("02:00")
    batch.jobs(a=daily("01:00"), b="condition: s(a), warn: {must_complete: '07:00'}")
    batch.at("23:00")
    assert missed(batch, "b") == times


@pytest.mark.parametrize("when", ["02:00", "07:00"])
@pytest.mark.parametrize("undo", [lambda batch: batch.jobs(a=""), lambda batch: batch.do("delete a")])
def test_nothing_is_left_of_one_that_is_removed(batch, when, undo):
    batch.jobs(a=BY_SIX)
    batch.at(when)
    undo(batch)
    assert (len(batch.world.notifier.deadlines), len(batch.world.night.timers)) == (0, 0)
    batch.at("+1 12:00")
    assert len(missed(batch, "a")) == (when > "06:00")


def test_it_follows_a_job_to_its_new_name(batch):
    jil = Jil(batch)
    jil('insert_job: a  command: x  machine: localhost  nightrun_must_complete: "06:00"')
    batch.at("02:00")
    jil("rename_job: a  new_name: b")
    batch.at("+1 12:00")
    assert (missed(batch, "a"), missed(batch, "b")) == ([], ["06:00", "+1 06:00"])


def test_a_job_that_loses_its_origin_is_expected_daily(batch):
    batch.jobs(a="schedule: {cron: '0 1 * * sun'}", b=f"condition: s(a), {BY_SIX}")
    batch.at("+1 12:00")
    batch.jobs(a="", b=f"condition: s(a), {BY_SIX}")
    batch.at("+2 12:00")
    assert missed(batch, "b") == ["+2 06:00"]


def test_a_missed_one_is_kept_with_its_late_end_until_the_next_is_armed(batch):
    batch.jobs(a=f"{daily('02:00')}, {BY_SIX}")
    batch.behave("a", "5h")
    for when, kept in (("12:00", [(8, 7)]), ("+1 03:00", [(9, None)])):
        batch.at(when)
        assert [(row.at.day, row.met_at and row.met_at.hour) for row in batch.world.notifier.deadlines.values()] == kept


@pytest.mark.parametrize(("condition", "times"), [("s(c)", ["06:00"]), ("s(c) | s(other)", ["+1 06:00", "06:00"])])
def test_a_skipped_job_on_every_way_to_it_calls_it_off(batch, condition, times):
    batch.define(f"""
        calendars: {{off: {{dates: [2028-05-09]}}}}
        jobs:
          a: {{command: x, schedule: {{cron: 0 1 * * *}}}}
          b: {{command: x, condition: s(a), skip_on: off}}
          c: {{command: x, condition: s(b)}}
          other: {{command: x, condition: s(a)}}
          last: {{command: x, condition: "{condition}", {BY_SIX}}}
    """)
    batch.do("hold last")
    batch.at("+1 12:00")
    assert sorted(missed(batch, "last")) == times
