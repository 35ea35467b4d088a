"""The inventory's own spellings, the members of lists, and what is said of an order that waits."""

import pytest

from formats.js7 import assigned, attempt, block, run, schedule, shell, when, zipped
from nightrun.errors import Forbidden
from nightrun.reports.jobs import OrderReport
from nightrun.rights.ownership import Ownership, Scope
from nightrun_queries.actions import _with_actions
from nightrun_queries.why import explain
from rules.orders.test_js7_schedules import MORNINGS, load, running_env


@pytest.mark.parametrize("key", ["namedValues", "outcome", "arguments"])
def test_the_values_of_a_fail(batch, key):
    load(batch, attempt({"TYPE": "Fail", key: {"returnCode": 7}}, when("$returnCode == 7", run("a"), run("b"))))
    batch.at("01:00", "order w")
    batch.at("02:00")
    assert (batch.starts("w/a"), batch.starts("w/b")) == (["01:00"], [])


def test_the_whens_of_a_case(batch):
    whens = [{"predicate": truth, "then": block(run(job))} for truth, job in (("false", "a"), ("true", "b"))]
    load(batch, {"TYPE": "CaseWhen", "whens": whens, "else": block(run("c"))})
    batch.at("01:00", "order w")
    batch.at("02:00")
    assert [batch.starts(f"w/{job}") for job in "abc"] == [[], ["01:00"], []]


def test_a_calendar_and_a_cycle_with_no_days_start_nothing(batch):
    scheme = {"repeat": {"TYPE": "Ticking", "interval": 60}, "admissionTimeScheme": {"periods": []}}
    cycle = {"TYPE": "Cycle", "schedule": {"schemes": [scheme]}, "cycleWorkflow": block(run("a"))}
    load(batch, cycle, run("b"), times=schedule("w", assigned("days", "06:00")))
    (file := batch.folder / "none.zip").write_bytes(zipped({"days.calendar.json": {"includes": {"ultimos": [{}]}}}))
    batch.at("01:00", f"apply {file}", "order w")
    batch.at("+2 00:00")
    assert (batch.starts("w/a"), batch.starts("w/b")) == ([], ["01:00"])


def test_members_have_types_and_defaults(batch):
    members = {"n": {"type": "Number"}, "desk": {"type": "String", "default": '"north"'}}
    parameters = {name: {"type": name.title(), "listParameters": members} for name in ("list", "map")}
    job = shell(executable={"env": {"SEEN": "$list(0).desk ++ $list(1).desk ++ $map.desk"}})
    load(batch, run("a"), more={"orderPreparation": {"parameters": parameters}}, a=job)
    order = "order w --param 'list={}' --param 'map={}'".format
    assert "lacks n in item 2" in batch.refusal(order('[{"n": 1}, {}]', '{"n": 1}'))
    assert "must have a number as n" in batch.refusal(order("[]", '{"n": "x"}'))
    batch.at("01:00", order('[{"n": 1}, {"n": 2, "desk": "-"}]', '{"n": 1}'))
    batch.at("01:00:30")
    assert running_env(batch)["SEEN"] == "north-north"


def test_an_order_says_what_its_run_waits_for(batch):
    load(batch, run("a"), a=shell(admissionTimeScheme=MORNINGS))
    batch.at("01:00", "order w --id o")
    batch.at("02:00")
    [listed] = _with_actions(batch.world.snapshot(), [OrderReport(chain="w", id="o", status="RUNNING", number=1)])
    assert listed.message == "w/a is WINDOW_WAIT, and waits for its window to open"
    answer = explain(batch.world.snapshot(), "w")
    assert (answer.reasons[0].job, answer.root.job, answer.root.kind) == ("w,o", "w/a", "window")


def test_why_explains_each_order_of_a_chain_to_those_who_may_read_it(batch):
    load(batch, {"TYPE": "Prompt", "question": "'go?'"}, {"TYPE": "Fail"})
    assert "no unfinished order" in explain(batch.world.snapshot(), "w").root.message
    batch.at("01:00", "order w --id x", "order w --id y", "confirm-order w y")
    reasons = explain(batch.world.snapshot(), "w").reasons
    assert [(each.job, each.kind) for each in reasons] == [("w,x", "prompt"), ("w,y", "stopped_order")]
    assert reasons[0].cure == "nightrun confirm-order w x"
    with pytest.raises(Forbidden):
        explain(batch.world.snapshot(), "w", Scope(Ownership({}, {}), frozenset({"pay"})))
