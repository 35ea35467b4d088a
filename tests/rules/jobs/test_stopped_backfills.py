"""A date that cannot go on, and how it is mended. The first day is Monday, 2028-05-08."""

import pytest

from nightrun_queries.why import explain
from rules.jobs.test_backfills import LAST_WEEK, WEEKDAYS, days

BOX = f"type: box, {WEEKDAYS}"
LIST = "for_each: {in: L, as: ITEM, parallel: 1}, params: {L: [a, b]}"


def backfill(batch):
    [found] = batch.world.night.backfills.values()
    return found


def warnings(batch):
    return [each.message for each in batch.world.notifications if each.reason == "backfill"]


def cure(batch, job):
    return explain(batch.world.snapshot(), job).root.cure.removeprefix("nightrun ")


@pytest.mark.parametrize("inner", ["eod", "wing"])
def test_a_failed_member_stops_it_and_the_date_is_mended(batch, inner):
    batch.jobs(
        eod=BOX,
        wing="type: box, box: eod",
        first=f"box: {inner}",
        load=f"box: {inner}, condition: s(first)",
        post=f"box: {inner}, condition: s(load)",
        last="box: eod, condition: s(post) & s(wing)",
    )
    batch.behave("load", "1m", "1m 3", "1m", "1m 3", "1m")
    batch.at("00:10", f"backfill eod {LAST_WEEK}")
    batch.at("21:00")
    [warning] = warnings(batch)
    assert warning.startswith("Backfill 1 has stopped at 2028-05-02") and "load did not succeed" in warning
    assert (backfill(batch).status, batch.status("eod", "wing")) == ("FAILURE", "INACTIVE INACTIVE")
    batch.at("23:00")
    assert (batch.starts("first")[-1], batch.status("eod")) == ("22:00", "SUCCESS")
    for hour in ("01", "02"):  # The first attempt fails again.
        assert cure(batch, "eod") == "rerun eod --from load --date 2028-05-02"
        batch.do(cure(batch, "eod"))
        batch.at(f"+1 {hour}:00")
        assert not batch.world.night.unfinished_run("eod")
    assert not any("did not succeed" in line for line in batch.why("eod"))
    assert cure(batch, "eod") == "resume-backfill eod"
    batch.do("resume-backfill eod")
    batch.at("+1 03:00")
    assert (days(batch, "first"), days(batch, "last")) == ([1, 2, 8, 3, 4, 5], [1, 8, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("box", "member", "line", "why"),
    [
        ("", "condition: s(first)", "hold post", "post was put on hold"),
        ("", "condition: s(feed)", "set A=1", "post needs s(feed)"),
        ("", "condition: v(GO) = 1", "set GO=private", "post needs v(GO)"),
        (", box_success: f(post)", "", "set A=1", "no box_success or box_failure holds"),
    ],
)
def test_it_stops_when_nothing_in_the_box_can_start(batch, box, member, line, why):
    batch.jobs(eod=BOX + box, first="box: eod", post=f"box: eod, {member}", feed="")
    batch.do(f"backfill eod {LAST_WEEK}", line)
    batch.at("23:00")
    assert why in backfill(batch).message and why in warnings(batch)[0]
    assert "private" not in warnings(batch)[0]
    assert batch.starts("first") == ["00:00", "22:00"]


def test_it_waits_for_a_run_outside_the_box_but_not_past_tonights_start(batch):
    batch.jobs(eod=BOX, first="box: eod", post="box: eod, condition: s(first) & n(rival)", rival="")
    batch.behave("rival", "1h", "30h")
    batch.do("start rival", f"backfill eod {LAST_WEEK}")
    batch.at("00:30")
    assert (backfill(batch).status, backfill(batch).message) == ("RUNNING", "post needs n(rival)")
    batch.at("01:01:30", "start rival")
    batch.at("23:00")
    assert (days(batch, "post"), batch.starts("first")[-1]) == ([1], "22:00")
    assert backfill(batch).status == "FAILURE"


def test_a_cancel_ends_a_date_that_only_waits(batch):
    batch.jobs(eod=BOX, post="box: eod, auto_hold: true")
    batch.do(f"backfill eod {LAST_WEEK}", "off-hold post")
    batch.at("01:00")
    assert days(batch, "post") == [1] and "on hold" in backfill(batch).message
    batch.do("cancel-backfill eod")
    assert not batch.world.night.backfills and batch.status("eod") == "INACTIVE"


def test_a_start_that_must_wait_for_a_date_is_told(batch):
    batch.jobs(close=WEEKDAYS)
    batch.behave("close", "2h")
    batch.at("21:00", f"backfill close {LAST_WEEK}")
    batch.at("22:30", "cancel-backfill close")
    assert warnings(batch) == ["Backfill 1 keeps tonight's start waiting until run 1, for 2028-05-01, ends"]
    assert any("tonight's start of close waits until run 1" in line for line in batch.why("close"))
    assert "was canceled" in backfill(batch).message


@pytest.mark.parametrize("resume", ["", "--skip-date", "at once"])
def test_a_mended_date_is_not_run_again_nor_is_the_next_skipped(batch, resume):
    batch.jobs(close=f"{WEEKDAYS}, {LIST}")
    batch.behave("close", "1m", "1m 3", "1m")
    batch.do("backfill close --from 2028-05-04 --to yesterday")
    batch.at("01:00")
    assert cure(batch, "close") == "rerun close --failed-items --date 2028-05-04"
    batch.do(cure(batch, "close"))
    batch.at("01:00" if resume == "at once" else "02:00", f"resume-backfill close {resume.replace('at once', '')}")
    batch.at("03:00")
    assert len(batch.starts("close")) == 5 and not batch.world.night.backfills


@pytest.mark.parametrize("line", ["backfill eod --from 2028-05-05 --to yesterday", "start eod --date 2028-05-05"])
def test_the_cure_for_a_list_in_a_box_repeats_only_the_failed_items(batch, line):
    batch.jobs(eod=BOX, load=f"box: eod, {LIST}", post="box: eod, condition: s(load)")
    batch.behave("load", "1m", "1m 3", "1m")
    batch.do(line)
    batch.at("01:00")
    assert cure(batch, "eod") == "rerun eod --from load --failed-items --date 2028-05-05"
    batch.do(cure(batch, "eod"))
    batch.at("02:00")
    assert (len(batch.starts("load")), days(batch, "post")) == (3, [5])
    assert not batch.world.night.backfills


def test_each_trigger_that_comes_during_a_date_gets_its_own_run(batch):
    batch.jobs(feed="", load="condition: s(feed)")
    batch.behave("load", "1h", "1m")
    batch.do("backfill load --from 2028-05-06 --to yesterday --every-day")
    for minute in (10, 20, 30):
        batch.at(f"00:{minute}", "start feed")
    batch.at("03:00")
    assert days(batch, "load") == [6, 8, 8, 8, 7]
    assert batch.notices("load") == ["00:11 WARNING backfill"]
