"""An order's business date, and the orders that jobs send."""

import pytest

from nightrun.messages.services import Perform
from rules.orders.test_orders import STRAIGHT, chain, results
from rules.support import parse

WAITS = "completion: external_wait_children, grants: [order]"


def dates(batch, job):
    return [str(run.date) for run in batch.world.runs.values() if run.job == job]


def as_job(batch, job, line):
    run = batch.world.night.jobs[job].run
    return batch.world._ask(Perform(id=f"{run} {line}", by=job, action=parse(line), as_run=run))


def test_every_step_and_branch_has_the_date_that_the_reply_names(batch):
    chain(batch, "{one: {job: a}, split: {fork: [two], next: end}, two: {job: b}, end: {}}")
    assert batch.world.perform(parse("order flow --id o --date 2028-05-01")).message.endswith("for 2028-05-01")
    batch.at("01:00")
    assert dates(batch, "a") == dates(batch, "b") == ["2028-05-01"]


def test_a_rollover_counts_for_the_whole_order(batch):
    chain(batch, STRAIGHT, b="rollover: '06:00'")
    assert batch.world.perform(parse("order flow")).message.endswith("for 2028-05-07")
    batch.at("01:00")
    assert dates(batch, "a") == dates(batch, "b") == ["2028-05-07"]


def test_a_date_far_ahead_is_refused(batch):
    chain(batch, STRAIGHT)
    assert "more than a week" in batch.refusal("order flow --date 2028-05-16")
    batch.do("order flow --date 2028-05-15")


@pytest.mark.parametrize("tasks", [1, 2])
def test_an_order_for_an_earlier_date_does_not_mend_tonights(batch, tasks):
    chain(batch, "{one: {job: a}}", a=f"tasks: {tasks}")
    batch.behave("a", "1m 1", "5m")
    batch.at("01:00", "order flow --id o", "order flow --id p --date 2028-05-01")
    batch.at("02:00", "order flow --id o --date 2028-05-01")
    batch.at("03:00")
    assert batch.notices("a") == ["01:01 ERROR failed"]
    batch.do("order flow --id o")
    batch.at("04:00")
    assert batch.notices("a")[1:] == ["03:05 RECOVERED recovered"]


@pytest.mark.parametrize("dates", [("08", "01"), ("01", "08")])
def test_tonights_failure_reaches_dependants_beside_an_order_for_an_earlier_date(batch, dates):
    chain(batch, "{one: {job: a}}", a="tasks: 2", b="condition: s(a)", c="condition: f(a)")
    batch.behave("a", *("1m 1" if day == "08" else "5m" for day in dates))
    batch.do(*(f"order flow --date 2028-05-{day}" for day in dates))
    batch.at("01:00")
    assert [len(batch.starts(job)) for job in "abc"] == [2, 0, 1]


def test_a_step_for_an_earlier_date_releases_no_dependant(batch):
    chain(batch, "{one: {job: a}}", c="condition: s(a)")
    batch.do("order flow --date 2028-05-01")
    batch.at("01:00")
    assert (batch.starts("a"), batch.starts("c")) == (["00:00"], [])


def test_a_job_waits_for_the_order_that_it_sent_which_has_its_date(batch):
    chain(batch, "{one: {job: a}, two: {job: b, delay: 10m}}", c=WAITS)
    batch.at("01:00", "start c --date 2028-05-01")
    assert as_job(batch, "c", "order flow --id o").message.endswith("for 2028-05-01")
    as_job(batch, "c", "complete --status SUCCESS")
    batch.at("01:05")
    assert "children: c waits for the orders that it sent: o of flow" in batch.why("c")
    batch.at("02:00")
    parent, *steps = batch.world.runs.values()
    assert (parent.status, f"{parent.ended_at:%H:%M}") == ("SUCCESS", "01:12")
    assert [(run.parent, str(run.date)) for run in steps] == [(parent.id, "2028-05-01")] * 2


@pytest.mark.parametrize(
    "steps", ["{one: {job: a}}", "{take: {locks: {db: 1}}, one: {job: b, within: take}}"], ids=["job", "step"]
)
def test_the_order_passes_a_run_that_waits_for_its_sender(batch, steps):
    jobs = {"a": "shared_locks: [db]", "c": f"{WAITS}, shared_locks: [db]", "writer": "locks: [db]"}
    chain(batch, steps, more="locks: {db: {}}", **jobs)
    batch.at("01:00", "start c", "start writer")
    as_job(batch, "c", "order flow --id o")
    as_job(batch, "c", "complete --status SUCCESS")
    batch.at("02:00")
    assert (results(batch), batch.status("c", "writer")) == ([("o", "SUCCESS")], "SUCCESS SUCCESS")


def test_an_order_that_needs_its_waiting_senders_lock_is_refused(batch):
    chain(batch, STRAIGHT, more="locks: {db: {}}", b="shared_locks: [db]", c=f"{WAITS}, locks: [db]")
    batch.do("start c")
    reply = as_job(batch, "c", "order flow")
    assert not reply.accepted and "needs lock db, which c keeps" in reply.message


def test_a_sender_that_does_not_wait_may_hold_what_the_order_needs(batch):
    chain(batch, STRAIGHT, more="locks: {db: {}}", a="locks: [db]", c="grants: [order], locks: [db]")
    batch.do("start c")
    as_job(batch, "c", "order flow --id o")
    batch.at("01:00")
    assert (batch.starts("a"), results(batch)) == (["00:01"], [("o", "SUCCESS")])
