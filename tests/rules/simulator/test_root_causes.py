"""`why` of a chain's step, and of a job that is not the only one to have failed."""

import pytest

from nightrun_queries.why import explain
from rules.support import parse


def payments(batch, on_error="suspend"):
    batch.define(f"""
        jobs: {{check: {{command: x}}, pay: {{command: x}}, tell: {{command: x}}}}
        chains:
          flow: {{steps: {{one: {{job: check}}, two: {{job: pay, on_error: {on_error}}}, three: {{job: tell}}}}}}
    """)
    batch.behave("pay", "1m 1", "1m")


def why(batch, job):
    return explain(batch.world.snapshot(), job)


def cures(batch, job):
    return {reason.cure for reason in why(batch, job).reasons} - {None}


@pytest.mark.parametrize("on_error", ["suspend", "halt"])
def test_a_stopped_order_is_the_root_cause_of_its_step_and_of_later_ones(batch, on_error):
    payments(batch, on_error)
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    for job in ("pay", "tell"):
        root = why(batch, job).root
        assert "order o of chain flow" in root.message
        assert cures(batch, job) == {root.cure} == {"nightrun resume-order flow o"}
    assert (why(batch, "check").root.kind, cures(batch, "check")) == ("step", set())
    batch.at("03:00", "resume-order flow o")
    batch.at("04:00")
    assert batch.status("pay", "tell") == "SUCCESS SUCCESS"


def test_a_step_is_offered_no_start_before_during_or_after_its_order(batch):
    payments(batch, "continue")
    assert "a step of chain flow" in why(batch, "pay").root.message
    assert not cures(batch, "pay")
    batch.at("01:00", "order flow --id o")
    assert "on its way to pay" in why(batch, "pay").reasons[0].message
    assert not cures(batch, "pay")
    batch.at("02:00")
    assert (why(batch, "pay").root.kind, cures(batch, "pay")) == ("failed", set())


@pytest.mark.parametrize("line", ["start pay", "force-start pay", "start pay --at 12:00"])
def test_a_start_by_hand_says_that_the_order_would_still_run_the_step(batch, line):
    payments(batch)
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    assert "outside order o of chain flow, which would still run pay" in batch.world.perform(parse(line)).message
    assert "outside any order" in batch.world.perform(parse("start check")).message


def test_another_failure_in_the_box_is_not_the_root_cause(batch):
    batch.jobs(outer="type: box", inner="type: box, box: outer", a="box: inner", b="box: inner", c="box: outer")
    batch.jobs(after="condition: s(a)")
    for job in "abc":
        batch.behave(job, "1m 1")
    batch.at("01:00", "start outer")
    batch.at("02:00")
    for asked, failed in {"a": "a", "b": "b", "c": "c", "after": "a", "inner": "a"}.items():
        root = why(batch, asked).root
        assert (root.job, root.cure.split()[-1]) == (failed, failed), asked
