"""Orders that sleep, ask, wait for a period or repeat, and the blocks that only group instructions."""

from datetime import UTC, date, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

from formats.js7 import attempt, block, fork, lock, run, when
from nightrun.errors import NightrunError
from nightrun.model.times.cycle import Cycle
from nightrun.windows.cycles import Passes, next_pass
from rules.orders.test_workflows import load, starts, status

BREAK = {"TYPE": "Break"}
ASK = {"TYPE": "Prompt", "question": "'Pay ' ++ $SUM ++ '?'", "label": "ask"}


def daily(hour, hours):
    return {"periods": [{"TYPE": "DailyPeriod", "secondOfDay": hour * 3600, "duration": int(hours * 3600)}]}


def cycle(repeat, *body, periods=None, **more):
    schemes = [{"admissionTimeScheme": each, "repeat": repeat} for each in periods or [daily(2, 1)]]
    return {"TYPE": "Cycle", "schedule": {"schemes": schemes}, "cycleWorkflow": block(*body), **more}


def ticking(minutes):
    return {"TYPE": "Ticking", "interval": minutes * 60}


def chain(batch, steps, more=""):
    batch.define(f"jobs: {{a: {{command: x}}, b: {{command: x}}}}\nchains: {{w: {{{more} steps: {{{steps}}}}}}}")


def test_a_sleep_ends_on_time_although_the_order_was_suspended_meanwhile(batch):
    load(batch, {"TYPE": "Sleep", "duration": "$MINUTES * 60"}, run("a"))
    batch.at("01:00", "order w --id o --param MINUTES=30")
    assert "sleeps until" in batch.why("w/a")[0] and "01:30:00" in batch.why("w/a")[0]
    batch.at("01:10", "suspend-order w o")
    batch.at("01:20", "resume-order w o")
    batch.at("02:00")
    assert starts(batch)[0] == ["01:30"]


@pytest.mark.parametrize(("seconds", "result"), [("-5", "SUCCESS"), ("0", "SUCCESS"), ("soon", "FAILURE open")])
def test_a_sleep_of_no_length(batch, seconds, result):
    load(batch, {"TYPE": "Sleep", "duration": "$S"})
    batch.do(f"order w --id o --param S={seconds}")
    assert status(batch) == result


@pytest.mark.parametrize(
    ("edited", "start"),
    [
        ("nap: {sleep: 1h, next: go}, go: {job: a}", ["02:00"]),
        ("nap: {sleep: 5m}, go: {job: a}", ["01:15"]),
        ("nap: {job: a}", ["01:10"]),
        ("go: {job: a}", []),
    ],
)
def test_a_wait_begins_anew_only_if_its_step_is_changed(batch, edited, start):
    chain(batch, "nap: {sleep: 1h}, go: {job: a}")
    batch.at("01:00", "order w --id o")
    batch.at("01:10")
    chain(batch, edited)
    batch.at("03:00")
    assert (batch.starts("a"), status(batch)) == (start, "SUCCESS" if start else "FAILURE")


def test_a_question_warns_once_and_waits_for_an_operator(batch):
    load(batch, ASK, run("a"))
    batch.at("01:00", "order w --id o --param SUM=12", "suspend-order w o")
    assert "resume it first" in batch.refusal("confirm-order w o")
    batch.at("02:00", "resume-order w o")
    [warning] = batch.world.notifications
    assert (warning.type, warning.reason) == ("WARNING", "prompt") and "Pay 12?" in warning.message
    assert "asks: Pay 12?" in batch.why("w/a")[0]
    assert "asks no question at step other" in batch.refusal("confirm-order w o --step other")
    batch.at("03:00", "confirm-order w o --step ask")
    assert "asks no question" in batch.refusal("confirm-order w o")
    batch.at("04:00")
    assert (starts(batch)[0], status(batch)) == (["03:00"], "SUCCESS")


def test_each_branch_is_confirmed_by_itself(batch):
    load(batch, fork(ASK, ASK), run("a"))
    batch.do("order w --id o --param SUM=1")
    assert "2 branches" in batch.refusal("confirm-order w o")
    batch.at("01:00", "confirm-order w o --step ask")
    batch.at("02:00", "confirm-order w o")
    batch.at("03:00")
    assert starts(batch)[0] == ["02:00"]


@pytest.mark.parametrize("instruction", [ASK, {"TYPE": "Sleep", "duration": 7200}, cycle(ticking(20), run("b"))])
def test_a_waiting_order_is_canceled_at_once(batch, instruction):
    load(batch, instruction, run("a"))
    batch.at("01:00", "order w --id o --param SUM=1", "cancel-order w o")
    assert status(batch) == "CANCELED"
    batch.at("05:00")
    assert starts(batch) == [[], [], []]


@pytest.mark.parametrize(
    ("repeat", "times", "end"),
    [
        (ticking(25), ["02:00", "02:25", "02:50"], "02:51"),
        ({"TYPE": "Periodic", "period": 3600, "offsets": [2400, 600]}, ["02:10", "02:40"], "02:41"),
        ({"TYPE": "Continuous", "pause": 1500}, ["02:00", "02:26", "02:52"], "02:53"),
        ({"TYPE": "Continuous", "pause": 0, "limit": 2}, ["02:00", "02:01"], "02:02"),
    ],
)
def test_a_cycle_repeats_in_its_period_and_then_goes_on(batch, repeat, times, end):
    load(batch, cycle(repeat, run("a")), run("b"))
    batch.at("01:00", "order w --id o")
    batch.at("+1 05:00")
    assert starts(batch) == [times, [end], []]


@pytest.mark.parametrize(("only_one", "times"), [(False, ["02:00", "05:00"]), (True, ["02:00"])])
def test_a_cycle_may_keep_to_one_period(batch, only_one, times):
    load(batch, cycle(ticking(60), run("a"), periods=[daily(2, 1), daily(5, 1)], onlyOnePeriod=only_one))
    batch.at("01:00", "order w --id o")
    batch.at("09:00")
    assert (starts(batch)[0], status(batch)) == (times, "SUCCESS")


@pytest.mark.parametrize(("stop", "go"), [("pause", "resume"), ("suspend-order w o", "resume-order w o")])
@pytest.mark.parametrize(("until", "later"), [("02:45", ["02:45", "02:50"]), ("03:30", [])])
def test_missed_passes_are_made_up_once_and_never_outside_the_period(batch, stop, go, until, later):
    load(batch, cycle(ticking(10), run("a")))
    batch.at("01:00", "order w --id o")
    batch.at("02:05", stop)
    batch.at(until, go)
    batch.at("05:00")
    assert (starts(batch)[0], status(batch)) == (["02:00", *later], "SUCCESS")


@pytest.mark.parametrize(("day", "warnings"), [(0, ["skipped"]), (1, [])])
def test_an_order_that_comes_after_the_last_period_of_its_day_warns(batch, day, warnings):
    period = {"periods": [{"TYPE": "WeekdayPeriod", "secondOfWeek": day * 86400, "duration": 3600}]}
    load(batch, cycle(ticking(10), run("a"), periods=[period]), run("b"))
    batch.at("04:00", "order w --id o")
    assert (starts(batch)[:2], [each.reason for each in batch.world.notifications]) == ([[], ["04:00"]], warnings)


def test_a_cycle_that_runs_no_process_is_no_circle(batch):
    load(batch, cycle({"TYPE": "Continuous", "pause": 0, "limit": 300}), run("a"))
    batch.at("02:00", "order w --id o")
    batch.at("03:00")
    assert (starts(batch)[0], batch.world.notifications) == (["02:00"], [])


def test_a_break_leaves_the_inner_cycle_and_its_lock(batch):
    inner = cycle(ticking(1), lock("x", run("a"), BREAK, run("c")))
    load(batch, cycle(ticking(30), inner, lock("x", run("b"))))
    batch.at("01:00", "order w --id o")
    batch.at("04:00")
    assert starts(batch) == [["02:00", "02:30"], ["02:01", "02:31"], []]
    with pytest.raises(NightrunError, match="a Break stands only in a Cycle"):
        load(batch, cycle(ticking(1), fork(BREAK)))


def passes_on(day, repeat, zone="Europe/Berlin", **more):
    defined, made, found = Cycle.model_validate({"repeat": repeat, **more}), Passes(), []
    now = datetime.combine(day - timedelta(days=1), datetime.min.time(), UTC)
    while coming := next_pass(defined, ZoneInfo(zone), day, made, now, now):
        now = made.latest = max(now, coming.at)
        made.by_period[coming.period] = made.by_period.get(coming.period, 0) + 1
        found.append(now)
    return found


@pytest.mark.parametrize(("day", "ticks", "by_the_clock"), [(date(2027, 3, 28), 23, 24), (date(2027, 10, 31), 25, 24)])
def test_a_clock_change_neither_repeats_a_time_of_day_nor_stretches_an_interval(day, ticks, by_the_clock):
    assert len(passes_on(day, {"every": "1h"})) == ticks
    assert len(passes_on(day, {"every": "1h", "offsets": "30m"})) == by_the_clock


@pytest.mark.parametrize("seed", range(20))
def test_passes_go_forward_and_stay_in_their_periods_and_day(seed):
    random = Random(seed)
    kinds = [{"every": "47m"}, {"every": "2h", "offsets": ["5m", "1h"]}, {"pause": "50m", "limit": 4}]
    hours = [random.sample(range(24), 2) for _ in range(random.randint(1, 3))]
    repeats = [{"during": {"from": f"{a:02}:00", "to": f"{b:02}:00"}, **random.choice(kinds)} for a, b in hours]
    start = datetime(2027, 5, 3, 6, tzinfo=UTC)
    found = passes_on(start.date(), repeats, "UTC", day_starts="06:00")
    assert found and found == sorted(found)
    for at in found:
        assert start <= at < start + timedelta(days=1)
        assert any((at.hour - a) % 24 < (b - a) % 24 for a, b in hours)


@pytest.mark.parametrize(("skips", "times"), [(False, [["+1 02:00"], ["+1 02:01"]]), (True, [[], ["01:00"]])])
def test_an_admission_time_waits_or_is_skipped_on_a_day_without_one(batch, skips, times):
    tuesday = {"periods": [{"TYPE": "WeekdayPeriod", "secondOfWeek": 26 * 3600, "duration": 60}]}
    keys = {"admissionTimeScheme": tuesday, "skipIfNoAdmissionStartForOrderDay": skips}
    load(batch, {"TYPE": "AdmissionTime", "block": block(run("a")), **keys}, run("b"))
    batch.at("01:00", "order w --id o")
    batch.at("+2 00:00")
    assert starts(batch)[:2] == times


def test_a_period_that_never_opens_again_fails_the_step(batch):
    chain(batch, "gate: {during: {dates: 2020-01-01}}, go: {job: a}")
    batch.do("order w --id o")
    assert status(batch) == "FAILURE"


def test_stop_on_failure_keeps_the_order_at_its_job_even_in_a_try(batch):
    segment = {"TYPE": "Segment", "block": block(lock("x", run("a"), attempt(run("b"), run("c"))))}
    load(batch, {"TYPE": "Options", "stopOnFailure": True, "block": block(segment)})
    batch.behave("w/b", "1m 1", "1m")
    batch.at("01:00", "order w --id o")
    batch.at("02:00", "resume-order w o")
    batch.at("03:00")
    assert (starts(batch), status(batch)) == ([["01:00"], ["01:01", "02:00"], []], "SUCCESS")


def with_results(*branches):
    return {
        "TYPE": "Fork",
        "branches": [{"id": "x", "workflow": block(*body) | {"result": r}} for r, *body in branches],
    }


def test_the_results_of_branches_reach_the_order_even_after_a_finish(batch):
    both = with_results(({"ONE": "$N + 1"}, run("a")), ({"TWO": "'2'"}, {"TYPE": "Finish"}, run("c")))
    load(batch, both, when("$ONE == 5 && $TWO == 2", run("b"), run("c")))
    batch.at("01:00", "order w --id o --param N=4")
    batch.at("02:00")
    assert starts(batch) == [["01:00"], ["01:01"], []]


def test_a_result_that_cannot_be_worked_out_fails_the_fork(batch):
    load(batch, attempt(with_results(({"ONE": "$UNSET"},)), run("c")))
    batch.at("01:00", "order w --id o")
    assert starts(batch) == [[], [], ["01:00"]]


def test_a_catch_sees_the_named_values_of_a_fail(batch):
    fail = {"TYPE": "Fail", "namedValues": {"returnCode": 7, "WHY": "$late"}}
    load(batch, attempt(fail, when("$returnCode == 7 && $WHY == '$late'", run("a"), run("b"))))
    batch.at("01:00", "order w --id o")
    assert starts(batch) == [["01:00"], [], []]


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ("sleep: soon", "is not a duration"),
        ("cycle: {repeat: {pause: 0}}", "needs a limit"),
        ("cycle: {repeat: {every: 1m, offsets: 2m}}", "shorter than that"),
        ("expect: a b", "'b' is not understood here"),
        ("expect: '(a ||'", "ends too early"),
        ("consume: s", "has no expect"),
        ("sleep: 1m, job: a", "not both"),
    ],
)
def test_a_bad_step_is_refused(batch, step, fault):
    with pytest.raises(NightrunError, match=fault):
        chain(batch, f"s: {{{step}}}")
