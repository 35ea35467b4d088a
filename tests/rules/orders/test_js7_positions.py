"""Where an order begins and ends, and admission times that are long or are forced."""

import pytest

from formats.js7 import assigned, attempt, block, fork, lock, run, schedule, shell, when, workflow, zipped
from rules.orders.test_js7_expressions import started
from rules.orders.test_js7_schedules import MORNINGS, load

HOUR, DAY = 3600, 86_400
BODY = (
    run("a"),
    {"TYPE": "If", "label": "pick", "predicate": "true", "then": block(run("b"), run("c")), "else": block(run("a"))},
    fork(run("a"), run("b"), label="both"),
    attempt(run("c"), {"TYPE": "Retry"}, label="careful"),
)


def at_two(**keys):
    return schedule("w", assigned("days", "02:00"), orderParameterisations=[keys])


@pytest.mark.parametrize(
    ("positions", "expected"),
    [
        ({"startPosition": [1, "then", 1], "endPositions": [[2]]}, "c"),
        ({"startPosition": [3, "try+0", 0], "endPositions": [[4]]}, "c"),
        ({"blockPosition": "careful+try"}, "c"),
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


def cycle(*body):
    scheme = {"repeat": {"TYPE": "Continuous", "pause": 60, "limit": 3}, "admissionTimeScheme": MORNINGS}
    return {"TYPE": "Cycle", "schedule": {"schemes": [scheme]}, "cycleWorkflow": block(*body)}


@pytest.mark.parametrize(
    ("outer", "name"),
    [
        ({"TYPE": "Segment"}, "segment"),
        ({"TYPE": "AdmissionTime", "admissionTimeScheme": {}}, "admissionTime"),
    ],
)
@pytest.mark.parametrize(
    ("positions", "expected"),
    [
        (lambda name: {"startPosition": [1, name, 1, "then", 1]}, "cac"),
        (lambda name: {"startPosition": [1, name, 0], "endPositions": [[1, name, 2]]}, "bbc"),
        (lambda name: {"blockPosition": [1, name], "startPosition": [1, name, 2]}, "a"),
        (lambda _: {"blockPosition": "part"}, "bbca"),
        (lambda _: {"blockPosition": "pick+then"}, "bc"),
        (lambda _: {"startPosition": [1, "then", 0]}, ""),
    ],
)
def test_positions_in_a_segment_or_an_admission_time(batch, outer, name, positions, expected):
    body = run("a"), outer | {"label": "part", "block": block(run("b"), BODY[1], run("a"))}, run("c")
    load(batch, *body, times=at_two(positions=positions(name)))
    assert started(batch) == expected


FAILING = run("a"), attempt(run("b"), run("a")), run("b"), run("c")


@pytest.mark.parametrize(
    ("outer", "position"),
    [
        (attempt(run("c"), run("c")) | {"try": block(*FAILING)}, [0, "try"]),
        (attempt(run("c"), *FAILING), [0, "catch"]),
        (attempt(lock("x", *FAILING), run("c")), [0, "try", 0, "lock"]),
        (cycle(*FAILING), [0, "cycle"]),
        ({"TYPE": "Fork", "joinIfFailed": True, "branches": [{"id": "x", "workflow": block(*FAILING)}]}, [0, "fork+x"]),
    ],
)
def test_an_order_in_a_block_knows_nothing_of_the_instructions_around_it(batch, outer, position):
    batch.behave("w/b", "1m 1", "1m 1", "1m")
    load(batch, outer, run("a"), times=at_two(positions={"blockPosition": position}))
    batch.at("02:00:30")
    [order] = batch.world.night.orders.values()
    assert order.hold is None
    batch.at("03:00")
    assert (order.status.name, batch.starts("w/c")) == ("FAILURE", [])
    batch.do("resume-order w s")
    assert started(batch) == "ababbc"
    assert not batch.world.night.orders


def test_a_position_is_a_label_although_a_step_has_that_name(batch):
    load(batch, run("a"), run("b", label="a"), run("c", label="b"), times=at_two(positions={"startPosition": "a"}))
    assert started(batch) == "bc"


BREAK, RETRY = {"TYPE": "Break"}, {"TYPE": "Retry"}


@pytest.mark.parametrize(("position", "expected"), [([0, "cycle"], "ab"), ([0, "cycle", 2, "then"], "")])
def test_a_break_without_its_cycle_ends_the_order(batch, position, expected):
    outer = cycle(cycle(run("a"), BREAK), run("b"), when("true", BREAK, run("c")), run("c"))
    load(batch, outer, run("c"), times=at_two(positions={"blockPosition": position}))
    batch.at("12:00")
    assert started(batch) == expected
    assert not batch.world.night.orders


@pytest.mark.parametrize(
    ("around", "path"), [(lambda *body: body, []), (lambda *body: [lock("x", *body), run("a")], [0, "lock"])]
)
def test_a_retry_takes_the_order_out_of_its_block(batch, around, path):
    batch.behave("w/a", "1m 1", "1m")
    careful = attempt(run("a"), run("b"), RETRY, maxTries=5)
    load(batch, *around(careful, run("b"), run("c")), times=at_two(positions={"blockPosition": [*path, 0, "catch"]}))
    assert started(batch) == "bababc"
    assert not batch.world.night.orders


@pytest.mark.parametrize(("codes", "expected"), [(["1m 1"], "b"), (["1m", "1m 1"], "babc")])
def test_an_outer_try_catches_only_after_the_retry(batch, codes, expected):
    batch.behave("w/a", "1m 1")
    batch.behave("w/b", *codes)
    body = attempt(attempt(run("a"), run("b"), RETRY), run("c"))
    load(batch, body, times=at_two(positions={"blockPosition": [0, "try", 0, "catch"]}))
    assert started(batch) == expected


def test_a_block_in_a_lock_takes_only_its_own_locks(batch):
    batch.define("locks: {x: {}, y: {}, z: {}}", file="locks")
    batch.jobs(outer="locks: [x]", inner="locks: [z]")
    batch.behave("outer", "9h")
    batch.behave("inner", "2h")
    body = lock("x", run("a"), lock("y", run("b"), lock("z", run("c"))), run("a"))
    load(batch, body, times=at_two(positions={"blockPosition": [0, "lock"]}))
    batch.at("01:00", "start outer", "start inner")
    batch.at("05:00")
    assert [batch.starts(f"w/{job}") for job in "abc"] == [["02:00", "03:02"], ["03:00"], ["03:01"]]


@pytest.mark.parametrize(
    ("is_forced", "skips", "expected"), [(True, True, "ab"), (False, True, "b"), (False, False, "")]
)
def test_only_a_forced_order_enters_an_admission_time_without_periods(batch, is_forced, skips, expected):
    admission = {"TYPE": "AdmissionTime", "skipIfNoAdmissionStartForOrderDay": skips, "block": block(run("a"))}
    load(batch, admission, run("b"), times=at_two(forceJobAdmission=is_forced))
    assert started(batch) == expected


@pytest.mark.parametrize(("opens", "starts"), [(1, {"b": [], "c": ["04:00"]}), (3, {"b": ["07:00"], "c": []})])
def test_a_forced_job_is_killed_only_with_a_period_in_which_it_began(batch, opens, starts):
    times = {"periods": [{"TYPE": "DailyPeriod", "secondOfDay": opens * HOUR, "duration": 3 * HOUR}]}
    job = shell(admissionTimeScheme=times, killAtEndOfAdmissionPeriod=True)
    batch.behave("w/a", "5h")
    body = attempt(run("a"), run("c")) | {"try": block(run("a"), run("b"))}
    load(batch, body, times=at_two(forceJobAdmission=True), a=job)
    batch.at("12:00")
    assert {name: batch.starts(f"w/{name}") for name in "bc"} == starts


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
