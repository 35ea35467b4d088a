"""A member that runs again hands on only what it writes this time."""

import pytest

from rules.lists import given_to, writes


def box_of_three(batch, night="type: box"):
    batch.jobs(
        night=night,
        first="box: night",
        inner="type: box, box: night, condition: s(first)",
        second="box: inner",
        last="box: night, condition: s(inner)",
    )
    writes(batch, "first", {"SHARED": "first"})
    writes(batch, "second", {"SHARED": "second", "GIVEN": "second", "OWN": "second"}, {})
    return [given_to(batch, "last", name) for name in ("SHARED", "GIVEN", "OWN")]


@pytest.mark.parametrize("member", ["first", "inner", "second"])
def test_a_rerun_brings_back_what_the_member_wrote_over(batch, member):
    seen = box_of_three(batch)
    batch.do("start night --param GIVEN=given")
    batch.at("01:00", f"rerun night --from {member}")
    batch.at("02:00")
    assert seen == [["second", "first"], ["second", "given"], ["second", None]]


def test_so_does_the_rerun_of_an_earlier_date_which_leaves_tonight_alone(batch):
    *_, own = box_of_three(batch)
    writes(batch, "second", {"OWN": "old"}, {"OWN": "tonight"}, {})
    batch.do("start night")
    day = batch.world.night.jobs["night"].date
    batch.at("1 01:00", "start night")
    batch.at("1 02:00", f"rerun night --from second --date {day}")
    batch.at("1 03:00", "rerun night --from last")
    batch.at("1 04:00")
    assert own == ["old", "tonight", None, "tonight"]


def test_so_does_a_retry_of_the_box(batch):
    *_, own = box_of_three(batch, "type: box, retry: {tries: 2}, box_failure: f(last)")
    writes(batch, "last", 1, {})
    batch.do("start night")
    batch.at("01:00")
    assert own == ["second", None]


def test_so_does_a_forced_start_within_the_boxs_run(batch):
    *_, own = box_of_three(batch)
    batch.do("hold last", "start night")
    batch.at("01:00", "force-start second")
    batch.at("02:00", "off-hold last")
    batch.at("03:00")
    assert own == [None]
