import pytest

from nightrun.checks.flow import check_flow
from nightrun.model.estate import Origin
from nightrun.model.job import Job


def check(**jobs):
    estate = {name: Job(**keys) if keys.get("type") else Job(command="true", **keys) for name, keys in jobs.items()}
    return [(p.code, p.message) for p in check_flow(estate, dict.fromkeys(estate, Origin(file="/jobs", line=1)))]


def codes(**jobs):
    return [code for code, _ in check(**jobs)]


def test_a_cycle_is_reported_once_with_its_path():
    [(code, message)] = check(after={"condition": "s(a)"}, a={"condition": "s(b)"}, b={"condition": "d(a)"})
    assert (code, "(a -> b -> a)" in message) == ("cycle", True)


def test_one_loaded_job_that_closes_a_cycle_through_the_estate_is_blamed():
    estate = {name: Job(command="true", condition=f"s({other})") for name, other in ("ab", "bc", "ca")}
    [problem] = check_flow(estate, {"b": Origin(file="/jobs", line=1)})
    assert "(b -> c -> a -> b)" in problem.message


def test_a_box_that_waits_for_its_own_member_is_a_cycle():
    assert codes(night={"type": "box", "condition": "s(a)"}, a={"box": "night"}) == ["cycle"]


@pytest.mark.parametrize("condition", ["n(a)", "s(a) | s(c)"])
def test_keeping_apart_or_having_another_way_in_is_no_cycle(condition):
    assert codes(a={"condition": "s(b)"}, b={"condition": condition}, c={}) == []


def test_a_long_chain_needs_no_recursion():
    chain = {f"j{n}": {"condition": f"s(j{(n + 1) % 3000})"} for n in range(3000)}
    assert codes(**chain) == ["cycle"]


def test_two_lasting_successes_fire_twice_and_the_cure_is_given():
    [(code, message)] = check(a={}, b={}, c={"condition": "s(a) & d(b)"})
    assert (code, message.endswith("write s(a,0) & d(b,0)")) == ("fires-twice", True)


@pytest.mark.parametrize(
    "jobs",
    [
        {"c": {"condition": "s(a,0) & s(b,0)"}},
        {"c": {"condition": "s(a) & s(b)", "schedule": {"cron": "@daily"}}},
        {"c": {"condition": "s(a) & s(b)", "box": "night"}},
        {"c": {"condition": "s(a) & s(b)"}, "a": {"box": "night"}, "b": {"box": "night"}},
    ],
)
def test_a_look_back_a_time_or_a_box_makes_it_once(jobs):
    assert codes(**{"night": {"type": "box"}, "a": {}, "b": {}} | jobs) == []


@pytest.mark.parametrize(("box", "expected"), [({}, ["keeps-box-open"]), ({"box_success": "s(a)"}, [])])
def test_an_unused_failure_handler_keeps_a_box_open_unless_it_has_its_own_rule(box, expected):
    assert (
        codes(night={"type": "box"} | box, a={"box": "night"}, page={"box": "night", "condition": "f(a)"}) == expected
    )
