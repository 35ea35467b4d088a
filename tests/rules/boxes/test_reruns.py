"""Running a box again from a member on."""

import pytest

from rules.support import daily

LEDGER = {
    "night": "type: box",
    "fetch": "box: night",
    "books": "type: box, box: night, condition: s(fetch)",
    "post": "box: books",
    "fees": "box: books, condition: s(post)",
    "close": "box: books, condition: 's(fees,0)'",
    "report": "box: night, condition: s(books)",
    "tidy": "box: night, condition: s(fetch) & n(fees)",
    "after": "condition: s(night)",
}


def counts(batch):
    return {job: len(batch.starts(job)) for job in LEDGER if batch.starts(job)}


def test_an_inner_box_is_reopened_and_what_succeeded_in_it_is_not_repeated(batch):
    batch.jobs(**LEDGER)
    batch.at("01:00", "start night")
    run = batch.world.night.jobs["night"].run
    batch.at("02:00", "rerun night --from fees")
    batch.at("03:00")
    assert counts(batch) == {"fetch": 1, "post": 1, "fees": 2, "close": 2, "report": 2, "tidy": 1, "after": 2}
    assert (batch.status("night", "books"), batch.world.night.jobs["night"].run) == ("SUCCESS SUCCESS", run)


def test_a_box_that_a_failure_left_open_goes_on(batch):
    batch.jobs(**LEDGER)
    batch.behave("fees", "1m 1", "1m")
    batch.at("01:00", "start night")
    batch.at("02:00", "rerun night --from fees")
    batch.at("03:00")
    assert counts(batch) == {"fetch": 1, "post": 1, "fees": 2, "close": 1, "report": 1, "tidy": 1, "after": 1}


def test_a_box_downstream_runs_whole(batch):
    batch.jobs(**LEDGER)
    batch.at("01:00", "start night")
    batch.at("02:00", "rerun night --from fetch")
    batch.at("03:00")
    assert set(counts(batch).values()) == {2}


def test_a_rerun_is_refused_while_a_job_to_be_reset_runs_and_for_strangers(batch):
    batch.jobs(**LEDGER)
    assert "has not run" in batch.refusal("rerun night --from fees")
    batch.at("01:00", "start night")
    batch.at("01:01:30")
    assert "books would run again" in batch.refusal("rerun night --from fetch")
    assert "not in box" in batch.refusal("rerun night --from after")
    assert "not a box" in batch.refusal("rerun fetch --from fetch")


def test_members_wait_neither_for_times_nor_for_look_backs_that_they_have_had(batch):
    batch.jobs(
        night="type: box",
        a="box: night",
        b="box: night, condition: 's(a,00.10)'",
        c=f"box: night, condition: s(b), {daily('01:30')}",
    )
    batch.at("01:00", "start night")
    batch.at("05:00", "rerun night --from b")
    batch.at("06:00")
    assert (batch.starts("b"), batch.starts("c")) == (["01:01", "05:00"], ["01:30", "05:01"])


def test_a_job_that_never_ran_still_needs_its_condition(batch):
    batch.jobs(night="type: box, box_failure: f(a)", a="box: night", b="box: night, condition: s(a)")
    batch.behave("a", "1m 1")
    batch.at("01:00", "start night")
    batch.at("02:00", "rerun night --from b")
    batch.at("03:00")
    assert (batch.starts("b"), batch.status("night")) == ([], "FAILURE")


def test_a_rerun_takes_the_box_s_lock_again(batch):
    batch.define("""
        locks: {db: {}}
        jobs:
          night: {type: box, locks: [db]}
          a: {command: x, box: night}
          b: {command: x, box: night, condition: s(a)}
          hog: {command: x, locks: [db]}
    """)
    batch.at("01:00", "start night")
    batch.at("02:00", "start hog", "rerun night --from b")
    batch.at("03:00")
    assert (batch.starts("a"), batch.starts("b")) == (["01:00"], ["01:01", "02:01"])


@pytest.mark.parametrize(
    ("box", "side", "takes", "result"),
    [
        ("box_success: s(side)", "", "9m", "SUCCESS"),
        ("box_failure: f(side)", "", "9m 1", "FAILURE"),
        ("", "box_terminator: true", "9m 1", "TERMINATED"),
    ],
)
def test_an_earlier_result_ends_the_box_only_after_the_rerun(batch, box, side, takes, result):
    batch.jobs(
        night=f"type: box, {box}",
        side=f"box: night, {side}",
        a="box: night",
        b="box: night, condition: s(a)",
        never="box: night, condition: s(b) & f(a)",
    )
    batch.behave("side", takes)
    batch.at("01:00", "start night")
    batch.at("03:00", "rerun night --from a")
    batch.at("04:00")
    assert (batch.starts("b"), batch.status("night")) == (["01:01", "03:01"], result)
