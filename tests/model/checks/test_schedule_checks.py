"""Schedules that can never start a run, and retries that can never act."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from formats.support import live
from nightrun.checks.estate import check_estate
from nightrun.messages.commands import Apply
from nightrun.model.estate import KINDS, Definitions, Load, Origin
from nightrun_simulator.agents import Agents
from nightrun_simulator.world import World

NOW = datetime(2028, 5, 8, tzinfo=UTC)
CALENDARS = {
    "mondays": {"condition": "MON"},
    "all": {"condition": "DAILY", "on_non_workday": "keep"},
    "no_day": {"condition": "JAN & FEB"},
}
SHARED = {"weekly": {"cron": "0 6 * * mon"}, "idle": {"times": []}}
DAILY = {"cron": "0 6 * * *"}


def problems(job, loaded=KINDS, code="never-runs", **more):
    kinds = {"jobs": {"job": {"command": "work"} | job}, "calendars": CALENDARS, "schedules": SHARED}
    estate = Definitions.model_validate(kinds | more)
    origins = {kind: dict.fromkeys(estate.of_kind(kind), Origin(file=kind, line=1)) for kind in loaded}
    return [each for each in check_estate(estate, origins, whole=True, now=NOW) if each.code == code]


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ({"schedule": {"times": {"months": "feb", "month_days": 30, "at": "06:00"}}}, "no year has"),
        ({"schedule": {"times": {"months": "apr", "month_days": 31, "pause": "1h"}}}, "no year has"),
        ({"schedule": {"times": {"dates": "2028-05-07", "every": "1h"}}}, "none of its dates"),
        ({"schedule": DAILY | {"exclude": "all"}}, "excluded by all"),
        ({"schedule": {"use": "weekly", "exclude": "mondays"}}, "excluded by mondays"),
        ({"schedule": {"calendar": "no_day"}}, "calendar no_day has none"),
        ({"schedule": {"cron": "0 6 * * tue", "calendar": "mondays"}}, "calendar mondays has none"),
        ({"schedule": DAILY | {"between": ["22:00", "02:00"]}}, "between"),
        ({"schedule": {"calendar": "mondays"}, "skip_on": "mondays"}, "day of the calendar mondays"),
        ({"schedule": DAILY, "run_window": "02:00-04:00"}, "past its run_window"),
        ({"schedule": {"cron": "* * 5-9 * * *"}, "run_window": "02:00-04:00"}, "past its run_window"),
    ],
)
def test_a_schedule_that_never_fires_is_named_with_the_cause(job, cause):
    (problem,) = problems(job)
    assert (problem.file, problem.severity) == ("jobs", "warning")
    assert cause in problem.message


@pytest.mark.parametrize(
    "job",
    [
        {"schedule": {"times": []}},
        {"schedule": {"use": "idle"}},
        {"schedule": {"use": "undefined"}},
        {"schedule": {"once": True, "times": {"dates": "2020-01-01", "at": "06:00"}}},
        {"schedule": {"cron": "0 6 29 2 *"}},
        {"schedule": {"times": {"months": "feb", "nth_weekdays": "5 mon", "at": "06:00"}}},
        {"schedule": {"times": {"dates": "2900-01-01", "at": "06:00"}}},
        {"schedule": {"cron": "0 6 * * mon", "exclude": "mondays", "when_holiday": "next"}},
        {"schedule": DAILY | {"exclude": "undefined"}},
        {"schedule": DAILY, "skip_on": "mondays"},
        {"schedule": DAILY, "run_window": "07:00-09:00"},
        {"schedule": {"cron": ["0 6 * * *", "0 3 1 1 *"]}, "run_window": "02:00-04:00"},
        {"schedule": {"cron": "0 12 * * *", "zone": "Asia/Tokyo"}, "run_window": "02:00-04:00"},
    ],
)
def test_one_that_fires_rarely_or_is_meant_not_to_is_left_alone(job):
    assert problems(job) == []


def test_standing_orders_and_shared_schedules_are_searched_too():
    past = {"times": {"dates": "2020-01-01", "at": "06:00"}}
    over = past | {"replaces": "old", "valid_to": "2020-02-01"}
    found = problems({}, orders={"chain,1": {"schedule": past}}, schedules={"old": past, "over": over})
    assert [problem.message.split(":")[0] for problem in found] == ["order chain,1", "schedule old"]


def test_a_calendar_takes_the_blame_for_a_job_that_was_loaded_before():
    job = {"schedule": {"use": "weekly", "exclude": "mondays"}}
    assert [problem.file for problem in problems(job, ["calendars"])] == ["calendars"]
    assert problems(job, ["locks"]) == []


def test_the_search_says_so_when_it_gives_up():
    jobs = {
        f"j{n}": {"command": "x", "schedule": {"times": {"dates": f"{1970 + n % 50}-01-0{1 + n // 50}", "at": "6:00"}}}
        for n in range(300)
    }
    found = problems({}, jobs=jobs)
    assert (len(found), sum("no more were searched" in problem.message for problem in found)) == (201, 1)


def test_check_finds_them_in_jil_and_xml():
    result = live(
        {
            "a.jil": 'insert_job: a  command: x  date_conditions: 1  start_mins: 30  run_window: "2:00-2:10"\n'
            'insert_job: b  command: x  date_conditions: 1  start_times: "06:00"  run_window: "2:00-4:00"',
            "c.job.xml": '<job><script>x</script><run_time><at at="2020-01-01 06:00"/></run_time></job>',
        }
    )
    assert result.warnings == [(1, "never-runs"), (2, "never-runs"), (1, "never-runs")]


@pytest.mark.parametrize("seed", range(25))
def test_the_warning_agrees_with_a_simulated_week(seed):
    pick = random.Random(seed).choice
    schedule = {"cron": f"0 {pick([1, 3, 6, 14, 16])} * * {pick(['mon', 'mon,tue'])}"}
    job = {
        "schedule": schedule | pick([{}, {}, {"exclude": "mondays"}, {"calendar": "mondays"}]),
        "run_window": pick([None, "02:00-04:00", "22:00-01:00"]),
        "skip_on": pick([None, None, "mondays"]),
    }
    world = World("UTC", NOW, Agents({}))
    estate = Definitions.model_validate({"jobs": {"job": {"command": "work"} | job}, "calendars": CALENDARS})
    assert world.perform(Apply(load=Load(definitions=estate))).accepted
    world.advance_to(NOW + timedelta(days=8))
    assert bool(problems(job)) == (not world.agents.executions)


@pytest.mark.parametrize(
    ("own", "common", "blamed"),
    [
        ({"wait_in_queue": True}, None, ["jobs"]),
        ({"wait_in_queue": True, "tries": 1}, {"tries": 3}, ["jobs"]),
        ({"wait_in_queue": True, "tries": 2}, None, []),
        ({"wait_in_queue": True}, {"tries": 3}, []),
        ({}, {"wait_in_queue": True}, ["installation"]),
        ({"tries": 2}, {"wait_in_queue": True}, []),
    ],
)
def test_wait_in_queue_needs_a_second_try(own, common, blamed):
    found = problems({"retry": own}, code="no-effect", installation={"retry": common} if common else {})
    assert [problem.file for problem in found] == blamed


@pytest.mark.parametrize(
    ("hour", "member", "never"),
    [(6, {}, True), (3, {}, False), (1, {}, False), (6, {"zone": "America/Sao_Paulo"}, False)],
)
def test_a_member_is_judged_by_the_starts_of_its_box(hour, member, never):
    jobs = {
        "outer": {"type": "box", "schedule": {"cron": f"0 {hour} * * *"}},
        "inner": {"type": "box", "box": "outer"},
        "job": {"command": "work", "box": "inner", "run_window": "02:00-04:00"} | member,
    }
    world = World("UTC", NOW, Agents({}))
    assert world.perform(Apply(load=Load(definitions=Definitions.model_validate({"jobs": jobs})))).accepted
    world.advance_to(NOW + timedelta(days=3))
    assert bool(problems({}, jobs=jobs)) == (not world.agents.executions) == never
