"""What a preview tells of globals, lost turns, passed times and its caller."""

import pytest

from rules.simulator.foresight import Foresight
from rules.support import daily
from rules.test_previews import previewed


@pytest.mark.parametrize("stem", ["", "x" * 3000])
@pytest.mark.parametrize(("line", "becomes"), [("set RATE=3", "3"), ("unset RATE", None)])
def test_a_colleagues_change_of_a_global_is_not_overwritten(batch, stem, line, becomes):
    batch.jobs(a="")
    answer, first = previewed(batch, "set RATE=0")
    assert answer.global_change.was is None
    batch.do(f"set RATE={stem}1")
    assert "No longer true: the global RATE is not set" in batch.world.perform(first).message
    answer, command = previewed(batch, line)
    assert (answer.global_change.was, answer.global_change.becomes) == (f"{stem}1", becomes)
    batch.do(f"set RATE={stem}2")
    assert not batch.world.perform(command).accepted
    assert batch.world.night.globals["RATE"].value == f"{stem}2"
    assert batch.world.perform(previewed(batch, line)[1]).accepted


@pytest.mark.parametrize(
    ("line", "dropped"),
    [
        ("kill box", "b c queued"),
        ("ice c", "c"),
        ("set-status c FAILURE", "c"),
        ("cancel queued", "queued"),
        ("cancel booked", "booked"),
        ("hold c", ""),
        ("force-start c", ""),
    ],
)
def test_jobs_that_lose_their_turn_or_a_waiting_run_are_named(batch, line, dropped):
    batch.define("locks: {db: {}}")
    waits = "box: box, condition: v(GO) = 1"
    batch.jobs(box="type: box", a="box: box, locks: [db]", b=waits, c=waits, queued="box: box, locks: [db]", booked="")
    batch.at("01:00", "start box", "start booked --at 12:00")
    answer, command = previewed(batch, line)
    assert answer.dropped == tuple(dropped.split())
    assert batch.world.perform(command).accepted


def test_a_booking_for_a_time_that_has_passed_says_that_it_starts_now(batch):
    batch.jobs(a="")
    answer = previewed(batch, "start a --at '2020-01-01 12:00'")[0]
    assert "2020-01-01 12:00:00 UTC has passed, so this is a start now" in answer.message
    assert "has passed" not in previewed(batch, "start a")[0].message


def test_a_what_if_names_its_caller(batch):
    batch.jobs(a=f"{daily('01:00')}, condition: v(GO) = 1")
    batch.at("02:00")
    [skip] = Foresight(batch).what_if("ice a").missed
    assert "put on ice by ops" in skip.message
