"""What an action would do, and the commands that `why` suggests."""

from datetime import timedelta
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from faults.wild import NAMES, a_command, an_estate
from nightrun.messages.commands import Apply
from nightrun.model.estate import Load, Origin
from nightrun_queries.why import explain
from rules.simulator.foresight import Foresight
from rules.support import Batch, daily

FOUR = {
    "night": "type: box",
    "first": "box: night",
    "second": "box: night, condition: s(first)",
    "third": "box: night, condition: s(second)",
    "fourth": "box: night, condition: s(third)",
}


def preview(batch, action, hours=24, **minutes):
    return Foresight(batch, **minutes).what_if(action, hours)


def test_icing_the_second_of_four_would_start_the_third_and_changes_nothing(batch):
    batch.jobs(**FOUR)
    batch.behave("first", "9h")
    batch.at("01:00", "start night")
    batch.at("02:00")
    answer = preview(batch, "ice second")
    assert (answer.starts, answer.blocked) == (("third",), ("second",))
    assert batch.status("second", "third") == "ACTIVATED ACTIVATED"


def test_holding_it_would_block_the_rest_and_miss_a_deadline(batch):
    batch.jobs(**FOUR | {"night": f"type: box, warn: {{must_complete: 1h}}, {daily('01:00')}"})
    batch.at("01:00:30")
    answer = preview(batch, "hold second", hours=12)
    assert (answer.starts, answer.blocked) == ((), ("second", "third", "fourth"))
    assert [(missed.job, missed.reason, f"{missed.time:%H:%M}") for missed in answer.missed] == [
        ("night", "must_complete", "02:00")
    ]


def test_a_kill_a_rerun_a_resume_and_a_refusal_are_foreseen(batch):
    batch.jobs(**FOUR)
    batch.at("01:00", "start night")
    assert preview(batch, "kill first").ends == ("first",)
    assert preview(batch, "hold first").message.startswith("first is RUNNING. A hold only")
    batch.at("02:00")
    answer = preview(batch, "rerun night --from third")
    assert (answer.starts, answer.released) == (("night", "third"), ("fourth",))
    batch.do("pause", "start night")
    assert preview(batch, "resume").starts == ("night", "first")


def test_a_pause_does_not_hide_what_an_action_would_do(batch):
    batch.jobs(**FOUR)
    batch.at("01:00", "start night", "pause")
    answer = preview(batch, "hold second")
    assert (answer.once_resumed, answer.blocked) == (True, ("second", "third", "fourth"))
    assert [moved.job for moved in preview(batch, "ice second").moved] == ["third", "fourth"]
    assert not preview(batch, "resume").once_resumed


def test_killing_a_job_does_not_count_as_saving_its_deadline(batch):
    batch.jobs(slow=f"warn: {{must_complete: 1h}}, {daily('01:00')}")
    batch.behave("slow", "3h")
    batch.at("01:10")
    answer = preview(batch, "kill slow", hours=12, slow=180)
    assert (answer.ends, answer.saved) == (("slow",), ())


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_what_would_start_at_once_is_what_then_starts(tmp_path_factory, seed):
    random, batch = Random(seed), Batch(tmp_path_factory.getbasetemp())
    estate = an_estate(random, [name for name in NAMES[:4] if random.random() < 0.5])
    origins = {kind: dict.fromkeys(names, Origin(file="/jobs", line=1)) for kind, names in estate}
    world = batch.world
    assert world.perform(Apply(load=Load(definitions=estate, origins=origins))).accepted
    for name in NAMES:
        batch.behave(name, f"{random.choice([20, 90, 600])} {random.choice([0, 0, 1])}")
    for _ in range(15):
        world.advance_to(world.now + timedelta(seconds=random.choice([1, 30, 100])))
        action, before = a_command(random), len(world.agents.executions)
        said = preview(batch, action, hours=0)
        assert world.perform(action).accepted == said.accepted
        started = {execution.job for execution in world.agents.executions[before:]}
        assert started == {job for job in said.starts if not world.night.job(job).is_box}


def cures(batch, job):
    return [reason.cure for reason in explain(batch.world.snapshot(), job).reasons if reason.cure]


def test_why_suggests_the_command_that_clears_each_root_cause(batch):
    batch.jobs(**FOUR, report="condition: 's(night) & v(GO) = yes'")
    assert cures(batch, "report") == ["nightrun start night", "nightrun set GO=yes"]
    batch.behave("first", "1m 1", "1m")
    batch.at("01:00", "set GO=yes", "hold third", "start night")
    batch.at("02:00")
    assert sorted(cures(batch, "report")) == ["nightrun off-hold third", "nightrun rerun night --from first"]
    batch.do(*(cure.removeprefix("nightrun ") for cure in cures(batch, "report")))
    batch.at("03:00")
    assert batch.status("report") == "SUCCESS"


def test_why_suggests_how_to_bring_back_an_agent_or_a_unit(batch):
    batch.define("""
        resources: {tape: {units: [d1]}}
        jobs: {a: {command: x, agent: srv}, b: {command: x, resources: {tape: 1}, retry: {queue_on_error: true}}}
    """)
    batch.at("01:00", "agent offline srv", "resource down d1", "start a", "start b")
    assert (cures(batch, "a"), cures(batch, "b")) == (["nightrun agent online srv"], ["nightrun resource up tape/d1"])


def test_why_follows_a_failed_box_down_to_the_member_that_failed(batch):
    batch.jobs(night="type: box", inner="type: box, box: night", a="box: inner", after="condition: s(night)")
    batch.behave("a", "1m 3")
    batch.at("01:00", "start night")
    batch.at("02:00")
    assert "failed: a ended as FAILURE: exit code 3" in batch.why("after")
    assert "nightrun rerun night --from a" in cures(batch, "after")


def test_why_does_not_suggest_killing_a_job_that_is_at_work(batch):
    batch.jobs(**FOUR)
    batch.at("01:00", "start night")
    assert cures(batch, "third") == []


def test_a_deadline_that_is_at_risk_anyway_is_listed_if_it_would_be_missed_by_more(batch):
    batch.jobs(**FOUR | {"night": f"type: box, warn: {{must_complete: 1h}}, {daily('01:00')}"})
    answer = preview(batch, "hold third", hours=12, first=90)
    assert (answer.missed, [each.job for each in answer.worsened]) == ((), ["night"])
    assert preview(batch, "ice third", hours=12, first=90).worsened == ()
