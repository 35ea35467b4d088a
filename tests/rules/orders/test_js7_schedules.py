"""An export's schedules, and the keys of its jobs."""

import json

import pytest

from formats.js7 import WEEKDAYS, assigned, attempt, run, schedule, shell, workflow, zipped

MORNINGS = {"periods": [{"TYPE": "DailyPeriod", "secondOfDay": 6 * 3600, "duration": 3600}]}


def load(batch, *instructions, times=None, more=None, **jobs):
    export = {
        "w.workflow.json": json.loads(workflow(*instructions, **jobs)) | (more or {}),
        "days.calendar.json": WEEKDAYS,
        "off.calendar.json": {"includes": {"dates": ["2028-05-10", "2029-01-01"]}},
        **({"s.schedule.json": times} if times else {}),
    }
    (batch.folder / "export.zip").write_bytes(zipped(export))
    batch.do(f"apply {batch.folder / 'export.zip'}")


def running_env(batch):
    [claim] = batch.world.locks.claims.values()
    return claim.specification.env


@pytest.mark.parametrize(
    ("when_holiday", "days"),
    [("SUPPRESS", [1]), ("IGNORE", [1, 2]), ("PREVIOUSNONWORKINGDAY", [1]), ("NEXTNONWORKINGDAY", [1, 3])],
)
def test_a_holiday(batch, when_holiday, days):
    period = {"singleStart": "08:00:00", "whenHoliday": when_holiday}
    some = assigned("days", period, timeZone="Europe/Berlin", includes={"weekdays": [{"days": [2, 3]}]})
    load(batch, run("a"), times=schedule("w", some, nonWorkingDayCalendars=[{"calendarName": "off"}]))
    batch.at("+7 00:00")
    assert batch.starts("w/a") == [f"+{day} 06:00" for day in days]


def test_a_time_that_two_calendars_give_is_one_start(batch):
    period = {"begin": "06:00:00", "end": "07:00:00", "repeat": "00:30:00"}
    load(batch, run("a"), times=schedule("w", assigned("days", period), assigned("days", "06:30", "09")))
    batch.at("23:00")
    assert batch.starts("w/a") == ["06:00", "06:30", "09:00"]


def test_a_failed_order_does_not_keep_the_next_from_starting(batch):
    load(batch, run("a"), times=schedule("w", assigned("days", "06:00")))
    batch.behave("w/a", "1m 1")
    batch.at("+2 07:00")
    assert batch.starts("w/a") == ["06:00", "+1 06:00", "+2 06:00"]
    assert [order.id for order in batch.world.night.orders.values()] == ["s", "s#2", "s#3"]


def test_a_schedule_that_is_not_planned_waits_to_be_sent(batch):
    load(batch, run("a"), times=schedule("w", assigned("days", "06:00"), planOrderAutomatically=False))
    batch.at("07:00", "order w --id s")
    assert batch.starts("w/a") == ["07:00"]


def test_a_job_gets_the_variables_of_its_schedule_and_of_js7(batch):
    parameters = {"rows": {"type": "List"}, "began": {"type": "String", "default": "now('HH:mm')"}}
    env = {"ID": "$rows(1).id", "TIMES": "$began ++ now('-HH:mm')", "NONE": "$nothing?"}
    orders = [{"orderName": "east", "variables": {"rows": [{"id": 1}, {"id": "é"}]}}]
    times = schedule("w", assigned("days", "06:00"), orderParameterisations=orders)
    more = {"timeZone": "Europe/Berlin", "orderPreparation": {"parameters": parameters}}
    load(batch, run("a"), run("b"), times=times, more=more, b=shell(executable={"env": env}))
    batch.at("06:01:30")
    wanted = {
        "ID": "é",
        "TIMES": "08:00-08:01",
        "JS7_ORDER_ID": "#2028-05-08#P00000000001-east",
        "JS7_JOB_NAME": "b",
        "JS7_SCHEDULED_DATE": "2028-05-08 08:00:00+0200",
        "JS7_JOBSTART_MINUTE": "01",
    }
    assert {name: running_env(batch)[name] for name in wanted} == wanted
    assert "must be a list" in batch.refusal("order w --param rows=1")


def test_a_job_is_skipped_on_a_day_on_which_no_period_begins(batch):
    long = {"periods": [{"TYPE": "WeekdayPeriod", "secondOfWeek": 6 * 3600, "duration": 48 * 3600}]}
    load(batch, run("a"), run("b"), a=shell(admissionTimeScheme=long, skipIfNoAdmissionForOrderDay=True))
    batch.at("01:00", "order w")
    batch.at("+1 01:00", "order w")
    batch.at("+8 00:00")
    assert (batch.starts("w/a"), batch.starts("w/b")) == (["06:00"], ["06:01", "+1 01:00"])


def test_a_job_is_killed_at_the_end_of_its_period(batch):
    load(batch, run("a"), run("b"), a=shell(admissionTimeScheme=MORNINGS, killAtEndOfAdmissionPeriod=True))
    batch.behave("w/a", "5h")
    batch.at("06:40", "order w")
    batch.at("12:00")
    assert (batch.ends("w/a"), batch.starts("w/b")) == (["07:00"], [])
    assert "window closed" in next(iter(batch.world.night.orders.values())).message


@pytest.mark.parametrize(("start", "end"), [([1], [2]), ("b", "c")])
def test_a_schedule_may_begin_and_end_its_orders_inside_the_workflow(batch, start, end):
    orders = [{"positions": {"startPosition": start, "endPositions": [end]}}]
    times = schedule("w", assigned("days", "06:00"), orderParameterisations=orders)
    load(batch, run("a"), run("b"), run("c"), times=times)
    batch.at("07:00")
    assert [batch.starts(f"w/{job}") for job in "abc"] == [[], ["06:00"], []]


def test_a_job_knows_its_try_and_its_arguments(batch):
    env = {"SEEN": "tryCount ++ maxTries ++ $js7JobExecutionCount ++ argument('x') ++ argument('y', default='-')"}
    load(batch, run("a"), attempt(run("a"), {"TYPE": "Retry"}, maxTries=5), a=shell(executable={"env": env}))
    batch.behave("w/a", "1m", "1m 1")
    batch.at("01:00", "order w --param x=X")
    batch.at("01:02:30")
    assert running_env(batch)["SEEN"] == "253X-"
