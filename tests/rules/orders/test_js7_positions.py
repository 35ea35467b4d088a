"""Where an order begins and ends, and admission times that are long or are forced."""

import pytest

from formats.js7 import assigned, attempt, block, fork, run, schedule, shell, when, workflow, zipped
from rules.orders.test_js7_expressions import started
from rules.orders.test_js7_schedules import MORNINGS, load

HOUR, DAY = 3600, 86_400
BODY = (
    run("a"),
    {"TYPE": "If", "label": "pick", "predicate": "true", "then": block(run("b"), run("c")), "else": block(run("a"))},
    fork(run("a"), run("b"), label="both"),
    attempt(run("c"), label="careful"),
)


def at_two(**keys):
    return schedule("w", assigned("days", "02:00"), orderParameterisations=[keys])


@pytest.mark.parametrize(
    ("positions", "expected"),
    [
        ({"startPosition": [1, "then", 1], "endPositions": [[2]]}, "c"),
        ({"startPosition": [3, "try+0", 0], "endPositions": [[4]]}, "c"),
        ({"endPositions": [[1, "then", 1]]}, "ab"),
        ({"blockPosition": "pick+then"}, "bc"),
        ({"blockPosition": "pick+else"}, "a"),
        ({"blockPosition": "both+1"}, "b"),
        ({"blockPosition": [1, "then"], "startPosition": [1, "then", 1]}, "c"),
    ],
)
@pytest.mark.parametrize("is_added", [False, True])
def test_positions_and_blocks(batch, positions, expected, is_added):
    if is_added:
        sender = workflow({"TYPE": "AddOrder", "workflowName": "w", **positions})
        (file := batch.folder / "x.zip").write_bytes(
            zipped({"v.workflow.json": sender, "w.workflow.json": workflow(*BODY)})
        )
        batch.at("02:00", f"apply {file}", "order v")
    else:
        load(batch, *BODY, times=at_two(positions=positions))
    assert started(batch) == expected
    assert not batch.world.night.orders


@pytest.mark.parametrize(
    ("positions", "words"),
    [
        ({"blockPosition": "careful+try"}, "needs the instruction around it"),
        ({"blockPosition": "nothing"}, "has no block"),
        ({"blockPosition": [[1]]}, "has no block"),
        ({"startPosition": [9]}, "no instruction"),
        ({"endPositions": [[1, "then", 2], {}]}, "no instruction"),
        ({"blockPosition": "pick+then", "startPosition": [0]}, "no instruction"),
    ],
)
def test_a_position_that_cannot_be_honoured_runs_nothing(batch, positions, words):
    load(batch, *BODY, times=at_two(positions=positions))
    assert words in batch.world.night.standing["w,s"].definition.unsupported[0]
    assert started(batch) == ""


@pytest.mark.parametrize(
    ("is_forced", "starts"), [(True, (["02:00"], ["02:01"], ["02:02"])), (False, (["06:00"], [], []))]
)
def test_forced_admission(batch, is_forced, starts):
    sundays = {"periods": [{"TYPE": "WeekdayPeriod", "secondOfWeek": 6 * DAY, "duration": HOUR}]}
    jobs = {
        "a": shell(admissionTimeScheme=MORNINGS),
        "b": shell(admissionTimeScheme=sundays, skipIfNoAdmissionForOrderDay=True),
    }
    admission = {"TYPE": "AdmissionTime", "admissionTimeScheme": sundays, "block": block(run("c"))}
    load(batch, fork(run("a")), run("b"), admission, times=at_two(forceJobAdmission=is_forced), **jobs)
    batch.at("12:00")
    assert tuple(batch.starts(f"w/{job}") for job in "abc") == starts


FROM_THE_SECOND = {"periods": [{"TYPE": "MonthlyDatePeriod", "secondOfMonth": DAY + 6 * HOUR, "duration": 7 * DAY}]}


def test_a_monthly_period_of_several_days(batch):
    load(batch, run("a"), a=shell(admissionTimeScheme=FROM_THE_SECOND))
    batch.at("+1 05:00", "order w")
    batch.at("+1 07:00", "order w")
    batch.at("+26 00:00")
    assert batch.starts("w/a") == ["+1 05:00", "+25 06:00"]


def test_only_the_first_day_of_a_long_period_is_not_skipped(batch):
    admission = {"TYPE": "AdmissionTime", "admissionTimeScheme": FROM_THE_SECOND, "block": block(run("a"))}
    load(batch, admission | {"skipIfNoAdmissionStartForOrderDay": True}, when("true", run("b"), run("c")))
    batch.at("01:00", "order w")
    batch.at("02:00", "order w --date 2028-05-02")
    assert started(batch) == "bab"


def test_a_cycle_counts_its_limit_once_in_a_long_period(batch):
    scheme = {"repeat": {"TYPE": "Continuous", "pause": 60, "limit": 2}, "admissionTimeScheme": FROM_THE_SECOND}
    load(batch, {"TYPE": "Cycle", "schedule": {"schemes": [scheme]}, "cycleWorkflow": block(run("a"))})
    batch.at("01:00", "order w")
    assert started(batch) == "aa"
