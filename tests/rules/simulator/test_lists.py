"""What the forecast, what-if and `why` make of a job that goes through a list."""

from nightrun_queries.why import explain
from rules.lists import writes
from rules.simulator.foresight import Foresight

ESTATE = """
    jobs:
      night: {type: box, schedule: {cron: "0 1 * * *"}}
      find: {box: night, command: x, expected_duration: 1m}
      load: {box: night, condition: s(find), command: x, for_each: {in: ALL, as: ONE, parallel: 2}}
      report: {condition: s(load), command: x}
"""
SIX = {"ALL": "[1, 2, 3, 4, 5, 6]"}


def span(foresight, job):
    runs = foresight.runs(12, job)
    assert runs == foresight.runs(12, job, foresight.whole())
    return [f"{run.start:%H:%M}-{run.end:%H:%M}" for run in runs]


def test_a_list_takes_its_usual_time_until_its_items_show_better(batch):
    batch.define(ESTATE)
    writes(batch, "find", SIX)
    batch.behave("load", "5m")
    foresight = Foresight(batch, load=30)
    assert (span(foresight, "load"), span(foresight, "report")[0][:5]) == (["01:01-01:31"], "01:31")
    batch.at("01:02")
    assert span(foresight, "load") == ["01:01-01:31"]
    batch.at("01:07")
    assert (span(foresight, "load"), span(foresight, "report")[0][:5]) == (["01:01-01:16"], "01:16")


def test_a_list_that_nothing_can_write_is_foreseen_to_fail(batch):
    batch.jobs(load="for_each: {in: ALL, as: ONE}, schedule: {cron: '0 1 * * *'}", report="condition: s(load)")
    assert Foresight(batch).runs(12, "report") == []


def test_the_cure_for_a_failed_list_is_to_repeat_its_failed_items(batch):
    batch.define(ESTATE)
    writes(batch, "find", SIX)
    batch.behave("load", "5m 1", "5m")
    batch.at("01:03")
    assert Foresight(batch).what_if("kill load").ends == ("night", "load")
    batch.at("02:00")
    cure = explain(batch.world.snapshot(), "report").root.cure
    assert cure == "nightrun rerun load --failed-items"
    assert Foresight(batch).what_if(cure.removeprefix("nightrun ")).starts == ("night", "load")
    assert len(batch.starts("load")) == 6
