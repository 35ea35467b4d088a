"""The first day is Monday, 2028-05-08."""

from datetime import date, timedelta
from random import Random

import pytest

from nightrun.messages.restores import Restored
from nightrun.topics import DEPENDENCIES
from rules.definitions.test_jil_scripts import Jil
from rules.simulator.foresight import Foresight
from rules.support import Batch, daily, hourly, parse

WEEKDAYS = "schedule: {cron: '0 22 * * 1-5'}"
LAST_WEEK = "--from 2028-05-01 --to 2028-05-07"


def days(batch, job):
    """The business dates of its runs, as days of the month."""
    return [run.date.day for run in batch.world.runs.values() if run.job == job]


def listed(batch, line):
    reply = batch.world.perform(parse(f"backfill {line} --dry-run"))
    assert reply.accepted, reply.message
    return [row.split()[0] for row in reply.message.splitlines()[1:]]


def test_it_runs_the_due_dates_in_turn_and_leaves_tonight_alone(batch):
    batch.jobs(close=WEEKDAYS, report="condition: s(close)")
    batch.do("backfill close --from 2028/4/28 --to yesterday --param WHY='$(audit)'")
    assert any("is running 2028-04-28, date 1 of 6" in line for line in batch.why("close"))
    batch.at("01:00")
    assert days(batch, "close") == [28, 1, 2, 3, 4, 5]
    assert batch.starts("close") == [f"00:0{minute}" for minute in range(6)]
    assert all(run.params == {"WHY": "$(audit)"} for run in batch.world.runs.values())
    assert batch.status("close", "report") == "INACTIVE INACTIVE"
    assert not batch.world.night.backfills


def test_dates_follow_calendars_zone_and_rollover(batch):
    batch.define("""
        calendars: {shut: {dates: [2028-05-03]}, stock: {dates: [2028-05-04]}}
        jobs:
          late: {command: x, zone: Asia/Tokyo, rollover: "06:00", schedule: {cron: '0 2 * * 2-6'}}
          often: {command: x, skip_on: stock, schedule: {cron: '0 * * * 1-5', exclude: [shut]}}
          eod: {type: box, schedule: {cron: '0 22 * * 1-5'}, skip_on: shut}
          weekly: {command: x, box: eod, schedule: {cron: '0 23 * * 3,5,6'}}
          manual: {command: x, skip_on: shut}
    """)
    for job, expected in {"late": "12345", "often": "125", "weekly": "5", "manual --every-day": "124567"}.items():
        assert listed(batch, f"{job} {LAST_WEEK}") == [f"2028-05-0{day}" for day in expected], job
    assert not batch.world.runs


@pytest.mark.parametrize("seed", range(5))
def test_the_dates_are_those_that_the_schedule_really_ran(tmp_path, seed):
    random = Random(seed)
    batch = Batch(tmp_path, "2028-03-04", random.choice(["UTC", "America/New_York", "Pacific/Auckland"]))
    weekdays = ",".join(map(str, random.sample(range(7), 3)))
    batch.jobs(
        a=f"rollover: '0{random.randrange(7)}:00', schedule: {{cron: '30 2,{random.randrange(24)} * * {weekdays}'}}"
    )
    batch.at("+16 00:00")
    span = [date(2028, 3, 6) + timedelta(days=later) for later in range(11)]
    ran = sorted({str(run.date) for run in batch.world.runs.values() if run.date in span})
    assert listed(batch, f"a --from {span[0]} --to {span[-1]}") == ran


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("close --from 2028-05-03 --to 2028-05-01", "give the older date first"),
        ("close --from 2028-05-03 --to 2028-05-08", "not before the current business date"),
        ("close --from 2008-05-03 --to yesterday", "at most 1,000"),
        ("close --from 2028-05-06 --to 2028-05-07", "would not have been due"),
        ("close --from 03/05/2028 --to yesterday", "year first"),
        (f"close {LAST_WEEK} --param PATH=/tmp", "cannot set PATH"),
        (f"manual {LAST_WEEK}", "--every-day"),
        (f"clos {LAST_WEEK}", "close"),
    ],
)
def test_what_cannot_be_meant_is_refused(batch, line, why):
    batch.jobs(close=WEEKDAYS, manual="")
    assert why in batch.refusal(f"backfill {line}")
    assert not batch.world.runs


def test_it_stops_at_a_failure_and_goes_on_when_told(batch):
    batch.jobs(close=f"{WEEKDAYS}, stop_on_error: true")
    batch.behave("close", "1m", "1m 3", "1m 3", "1m")
    batch.do(f"backfill close {LAST_WEEK}")
    batch.at("01:00")
    assert batch.notices("close") == ["00:02 ERROR failed", "00:02 WARNING backfill"]
    assert batch.status("close") == "INACTIVE"
    assert "resume-backfill or cancel-backfill" in batch.refusal(f"backfill close {LAST_WEEK}")
    batch.do("resume-backfill close")
    batch.at("02:00", "resume-backfill close --skip-date")
    batch.at("23:00")
    assert days(batch, "close") == [1, 2, 2, 3, 4, 5, 8]


def test_a_cancel_lets_the_running_date_end(batch):
    batch.jobs(close=WEEKDAYS)
    batch.do(f"backfill close {LAST_WEEK}")
    batch.at("00:01:30", "cancel-backfill close")
    batch.at("01:00")
    assert batch.ends("close") == ["00:01", "00:02"]
    assert batch.refusal("resume-backfill close") == "close has no unfinished backfill"


def test_each_time_that_comes_meanwhile_gets_its_own_run(batch):
    batch.jobs(sweep=hourly(), after="condition: s(sweep)")
    batch.behave("sweep", "150m", "40m")
    batch.at("00:10", "backfill sweep --from 2028-05-01 --to 2028-05-02")
    batch.at("08:50")
    assert days(batch, "sweep").count(8) == len(batch.starts("after")) == 8
    assert days(batch, "sweep")[:3] == [1, 8, 8]
    assert 2 in days(batch, "sweep")
    assert batch.notices("sweep") == ["01:00 WARNING backfill"]


def test_a_run_that_it_has_delayed_is_not_skipped_as_late(batch):
    batch.jobs(close=f"{daily('02:00')}, run_window: 01:00-02:30")
    batch.behave("close", "3h", "1m")
    batch.at("01:30", "backfill close --from yesterday --to yesterday")
    batch.at("+1 03:00")
    assert days(batch, "close") == [7, 8, 9]


def test_nor_is_one_whose_condition_came_true_meanwhile(batch):
    batch.jobs(close=f"{daily('01:00')}, run_window: 01:00-02:30, condition: s(feed)", feed="")
    batch.behave("close", "3h", "1m")
    batch.at("01:30", "backfill close --from yesterday --to yesterday", "start feed")
    batch.at("+1 03:00")
    assert days(batch, "close") == [7, 8, 9]


def test_a_booked_start_goes_between_two_dates(batch):
    batch.jobs(close=WEEKDAYS)
    batch.do("start close --at 00:01:30", f"backfill close {LAST_WEEK}")
    batch.at("01:00")
    assert days(batch, "close") == [1, 2, 8, 3, 4, 5]


def test_a_date_that_is_still_owed_is_left_to_the_schedule(batch):
    batch.jobs(close=WEEKDAYS)
    batch.do("hold close")
    batch.at("+1 08:00", "backfill close --from 2028-05-05 --to yesterday", "off-hold close")
    batch.at("+1 09:00")
    assert days(batch, "close") == [8, 5]


@pytest.mark.parametrize(
    ("keep", "free", "why"),
    [
        ("hold load", "off-hold load", "load is on hold"),
        ("ice eod", "off-ice eod", "eod is on ice"),
        ("noexec eod", "off-noexec eod", "eod is on noexec"),
        ("pause", "resume", "the scheduler is paused"),
        ("start rival", "kill rival", "keeps it apart from rival"),
    ],
)
def test_it_waits_for_what_keeps_the_job_back(batch, keep, free, why):
    batch.jobs(eod=f"type: box, {WEEKDAYS}, condition: n(rival) & s(feed)", load="box: eod", rival="", feed="")
    batch.behave("rival", "5h")
    batch.do(keep, f"backfill eod {LAST_WEEK}")
    batch.at("01:00")
    assert days(batch, "load") == []
    assert any(line.startswith("backfill:") and why in line for line in batch.why("eod"))
    batch.do(free)
    batch.at("02:00")
    assert days(batch, "load") == [1, 2, 3, 4, 5]


def test_a_member_sits_out_its_past_holidays(batch):
    batch.define("""
        calendars: {shut: {dates: [2028-05-01, 2028-05-03]}}
        jobs:
          eod: {type: box, schedule: {cron: '0 22 * * 1-5'}}
          trade: {command: x, box: eod, skip_on: shut}
          count: {command: x, box: eod}
    """)
    batch.do(f"backfill eod {LAST_WEEK}")
    batch.at("01:00")
    assert (days(batch, "trade"), days(batch, "count")) == ([2, 4, 5], [1, 2, 3, 4, 5])


def test_a_member_runs_alone_and_gives_way_to_its_box(batch):
    batch.jobs(eod=f"type: box, {WEEKDAYS}", first="box: eod", second="box: eod, condition: s(first)")
    batch.at("21:58:30", f"backfill second {LAST_WEEK}")
    batch.at("23:00")
    assert (days(batch, "first"), days(batch, "second")) == ([8], [1, 2, 8, 3, 4, 5])
    assert batch.status("eod", "second") == "SUCCESS SUCCESS"


def test_it_follows_a_rename_and_ends_with_a_deletion(batch):
    batch.jobs(close=WEEKDAYS, gone=WEEKDAYS)
    batch.do("pause", f"backfill close {LAST_WEEK}", f"backfill gone {LAST_WEEK}", "delete gone")
    jil = Jil(batch)
    jil.running.estate = batch.world._estate
    assert jil("rename_job: close new_name: shut") == [True]
    batch.do("resume")
    batch.at("01:00")
    assert days(batch, "shut") == [1, 2, 3, 4, 5]
    assert batch.notices("gone") == ["00:00 WARNING backfill"]
    assert not batch.world.night.backfills


def test_after_a_restore_it_waits_for_an_operator(batch):
    batch.jobs(close=WEEKDAYS)
    batch.do("pause", f"backfill close {LAST_WEEK}")
    batch.world.tell(DEPENDENCIES, Restored())
    batch.at("01:00", "resume")
    assert days(batch, "close") == []
    batch.do("resume-backfill close")
    assert days(batch, "close") == [1]


def test_what_if_and_the_forecast_know_it(batch):
    batch.jobs(close=WEEKDAYS, other=WEEKDAYS)
    foresight = Foresight(batch, close=10)
    answer = foresight.what_if(f"backfill close {LAST_WEEK}")
    assert (answer.accepted, answer.starts) == (True, ("close",))
    assert not batch.world.runs
    batch.do(f"backfill close {LAST_WEEK}")
    assert [f"{run.start:%H:%M}" for run in foresight.runs(pattern="close")][-5:] == [
        *("00:10", "00:20", "00:30", "00:40", "22:00")
    ]
    assert foresight.runs() == foresight.runs(forecast=foresight.whole())
    assert foresight.what_if("cancel-backfill close").blocked == ("close",)


def test_a_date_ends_only_when_all_items_of_its_list_have(batch):
    batch.jobs(close=f"{WEEKDAYS}, for_each: {{in: L, as: ITEM, parallel: 1}}")
    batch.do("""backfill close --from 2028-05-04 --to yesterday --param 'L=["a", "b"]'""")
    batch.at("01:00")
    assert batch.starts("close") == ["00:00", "00:01", "00:02", "00:03"]
    assert batch.status("close") == "INACTIVE"
    assert not batch.world.night.backfills
