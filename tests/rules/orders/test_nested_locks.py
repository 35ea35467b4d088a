"""Locks that an order takes while it holds others."""

import pytest

from formats.js7 import attempt, block, fork, lock, run
from formats.support import live
from nightrun.errors import NightrunError
from rules.orders.test_orders import chain
from rules.orders.test_workflows import load, starts, status
from rules.simulator.foresight import Foresight
from rules.simulator.test_waiting_orders import foreseen

LOCKS = "locks: {x: {}, y: {}}"
TURNS = lock("x", fork(lock("y", run("a")), lock("y", run("b"))), run("c"))


def test_branches_in_a_lock_take_their_own_in_turn(batch):
    batch.jobs(wants_x="locks: [x]", wants_y="locks: [y]")
    load(batch, TURNS)
    batch.at("01:00", "order w --id o", "start wants_x", "start wants_y")
    assert any("waits for lock y" in line for line in batch.why("w"))
    assert any("lock y is held by w" in line for line in batch.why("w"))
    batch.at("02:00")
    assert (starts(batch), status(batch)) == ([["01:00"], ["01:01"], ["01:02"]], "SUCCESS")
    assert (batch.starts("wants_y"), batch.starts("wants_x")) == (["01:02"], ["01:03"])


def test_the_children_of_a_list_share_a_lock_up_to_its_limit(batch):
    children = {"TYPE": "ForkList", "children": "all", "workflow": block(lock("y", run("a"), count=1))}
    load(batch, lock("x", children), limit=2)
    batch.at("01:00", "order w --param 'all=[{}, {}, {}, {}, {}]'")
    batch.at("02:00")
    assert batch.starts("w/a") == ["01:00", "01:00", "01:01", "01:01", "01:02"]


def test_the_order_itself_takes_the_lock_before_and_after_its_branches(batch):
    load(batch, lock("x", lock("y", run("c")), fork(lock("y", run("a")), lock("y", run("b"))), lock("y", run("c"))))
    batch.at("01:00", "order w")
    batch.at("02:00")
    assert starts(batch) == [["01:01"], ["01:02"], ["01:00", "01:03"]]


def test_branches_go_ahead_of_a_run_that_waits_for_both_locks(batch):
    batch.jobs(both="locks: [x, y], priority: 100")
    load(batch, lock("x", run("c"), fork(lock("y", run("a")), lock("y", run("b")))))
    batch.at("01:00", "order w", "start both")
    batch.at("02:00")
    assert (starts(batch), batch.starts("both")) == ([["01:01"], ["01:02"], ["01:00"]], ["01:03"])


def test_a_halted_branch_leaves_the_lock_to_the_others(batch):
    load(batch, TURNS)
    batch.behave("w/a", "1m 1", "1m")
    batch.at("01:00", "order w --id o")
    batch.at("02:00", "resume-order w o")
    batch.at("03:00")
    assert starts(batch) == [["01:00", "02:00"], ["01:01"], ["02:01"]]


def test_a_catch_gives_up_only_the_locks_in_its_try(batch):
    batch.jobs(wants_x="locks: [x]", wants_y="locks: [y]")
    load(batch, lock("x", attempt(lock("y", run("a")), run("c")), fork(lock("y"), lock("y"))))
    batch.behave("w/a", "1m 1")
    batch.at("01:00", "order w", "start wants_x", "start wants_y")
    batch.at("02:00")
    assert (batch.starts("wants_y"), batch.starts("wants_x")) == (["01:01"], ["01:02"])


NESTED = """{outer: {locks: {x: all}}, one: {job: a, within: outer}, inner: {locks: {y: all}, within: outer},
      two: {job: b, within: inner, on_error: halt}}"""


def test_an_order_keeps_its_outer_lock_while_it_is_suspended_and_none_when_it_halts(batch):
    chain(batch, NESTED, more=LOCKS, c="locks: [y]")
    batch.behave("c", "30m")
    batch.behave("b", "1m 1", "1m")
    batch.at("01:00", "start c", "order flow --id o")
    batch.at("01:10", "suspend-order flow o")
    assert [claim.needs.locks for claim in batch.world.locks.claims.values()] == [("y",), ("x",)]
    batch.at("02:00", "resume-order flow o")
    batch.at("02:30")
    assert not batch.world.locks.claims
    batch.at("03:00", "resume-order flow o")
    batch.at("04:00")
    assert (batch.starts("a"), batch.starts("b")) == (["01:00", "03:00"], ["02:00", "03:01"])


def test_an_order_that_begins_inside_takes_the_locks_from_the_outside_in(batch):
    chain(batch, NESTED, more=LOCKS, c="locks: [x]")
    batch.at("01:00", "start c", "order flow --step two")
    assert [claim.needs.locks for claim in batch.world.locks.claims.values()] == [("x",), ("x",)]
    batch.at("01:01:30")
    assert [claim.needs.locks for claim in batch.world.locks.claims.values()] == [("x",), ("y",), ()]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("{p: {locks: {x: 1}}, q: {locks: {x: all}, within: p}}", "needs more of lock x"),
        ("{p: {locks: {x: 1}, within: q}, q: {locks: {y: 1}, within: p}}", "within itself"),
    ],
)
def test_locks_that_could_never_be_had_are_refused(batch, steps, words):
    with pytest.raises(NightrunError, match=words):
        chain(batch, steps, more=LOCKS)


@pytest.mark.parametrize(("second", "is_warned"), [("xy", False), ("yx", True)])
def test_check_warns_of_locks_in_opposite_orders(second, is_warned):
    steps = "{{steps: {{p: {{locks: {{{}: all}}}}, q: {{locks: {{{}: all}}, within: p}}}}}}".format
    said = live({"a.yaml": f"{LOCKS}\nchains: {{v: {steps(*'xy')}, w: {steps(*second)}}}"}).said
    assert ("the locks x, y in opposite orders" in said) == is_warned


def test_the_turns_of_branches_are_foreseen(batch):
    load(batch, TURNS)
    batch.at("01:00", "order w")
    batch.at("02:00", "order w")
    assert [foreseen(Foresight(batch), f"w/{job}") for job in "bc"] == [["02:01"], ["02:02"]]
