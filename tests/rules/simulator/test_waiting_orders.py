"""What the forecast and `why` make of orders that sleep, ask, repeat or wait for a notice."""

from datetime import timedelta
from random import Random

import pytest

from nightrun_queries.why import explain
from rules.simulator.foresight import Foresight
from rules.simulator.test_deadlines import first
from rules.simulator.test_partial_replay import told
from rules.support import A_MONDAY, parse

ESTATE = """
    boards: {rates: {lifetime: 3h}}
    jobs:
      fetch: {command: x, expected_duration: 20m}
      price: {command: x, expected_duration: 1h, warn: {must_complete: "06:00"}}
      file: {command: x, expected_duration: 5m}
      alone: {command: x, expected_duration: 5m, schedule: {cron: "0 1 * * *"}}
    chains:
      feed: {steps: {fetch: {job: fetch}, tell: {post: rates}}}
      value: {steps: {WAIT, price: {job: price}, AFTER}}
      archive: {steps: {file: {job: file}}}
    orders:
      value,o: {schedule: {cron: "0 1 * * *"}}
      feed,o: {schedule: {cron: "0 2 * * *"}}
"""
ASK, EXPECT = "gate: {prompt: \"'Go?'\"}", "gate: {expect: rates}"


def estate(batch, wait, after="send: {order: {chain: archive}}"):
    batch.define(ESTATE.replace("WAIT", wait).replace("AFTER", after))
    return Foresight(batch)


def foreseen(foresight, job):
    return [f"{run.start:%H:%M}" for run in foresight.runs(12, job)]


@pytest.mark.parametrize(
    ("wait", "times"),
    [("gate: {sleep: 90m}", ["02:30"]), ("gate: {during: {from: '03:00'}}", ["03:00"]), (EXPECT, ["02:20"])],
)
def test_a_wait_and_the_order_that_is_sent_after_it_are_foreseen(batch, wait, times):
    foresight = estate(batch, wait)
    assert (foreseen(foresight, "price"), len(foreseen(foresight, "file"))) == (times, 1)
    batch.at("01:30")
    assert foreseen(foresight, "price") == times


def test_the_passes_of_a_cycle_are_foreseen(batch):
    loop = "loop: {cycle: {repeat: {during: {from: '02:00', to: '07:00'}, every: 2h}}}"
    assert foreseen(estate(batch, loop, "back: {again: loop}"), "price") == ["02:00", "04:00", "06:00"]


def test_a_question_blocks_a_deadline_as_a_hold_does(batch):
    foresight = estate(batch, ASK)
    assert first(foresight) == ("on_time", "02:00", "05:00", "price")
    assert foresight.deadlines()[0].cause == "price waits for confirm-order at step gate of value"
    batch.at("05:01")
    assert first(foresight) == ("at_risk", "06:01", "05:00", "price")
    assert explain(batch.world.snapshot(), "price").root.cure == "nightrun confirm-order value o"
    assert foresight.what_if("confirm-order value o").starts == ("price",)


def test_a_hold_in_the_chain_that_posts_blocks_the_chain_that_waits(batch):
    foresight = estate(batch, EXPECT)
    batch.do("hold fetch")
    batch.at("03:00")
    assert first(foresight) == ("on_time", "04:20", "04:40", "fetch")
    assert explain(batch.world.snapshot(), "price").root.cure == "nightrun off-hold fetch"


def test_a_notice_that_only_an_operator_posts_blocks_a_deadline(batch):
    foresight = estate(batch, "gate: {expect: rates && signed}")
    batch.define("boards: {signed: {}}", file="more")
    batch.at("03:00")
    assert first(foresight) == ("on_time", "04:00", "05:00", "price")
    assert foresight.deadlines()[0].cause == "price waits for a notice on signed"


@pytest.mark.parametrize("seed", range(6))
def test_partial_plays_equal_whole_ones(batch, seed):
    random = Random(seed)
    foresight = estate(
        batch,
        f"{EXPECT}, ask: {{prompt: '1'}}" if seed % 2 else EXPECT,
        "eat: {consume: gate}, s: {order: {chain: archive}}",
    )
    lines = [f"{verb}-notice rates {A_MONDAY}" for verb in ("post", "delete")] + ["order value", "order feed"]
    lines += [f"{verb}-order value o" for verb in ("confirm", "suspend", "resume")] + ["hold fetch", "off-hold fetch"]
    for step in range(12):
        batch.world.advance_to(batch.world.now + timedelta(minutes=random.choice([0, 15, 50])))
        batch.world.perform(parse(random.choice(lines)))
        assert told(foresight, foresight.refresh()) == told(foresight, foresight.whole()), step
