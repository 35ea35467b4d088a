"""A box's result rests on the runs of that box run, whatever is left over from before or moved meanwhile."""

from rules.jobs.test_dates import variables, writes
from rules.support import Batch, daily, parse


def test_a_member_that_still_runs_from_before_gets_its_own_turn(batch: Batch) -> None:
    batch.jobs(eod="type: box", pull="box: eod", book="box: eod, condition: s(pull)", outside="condition: s(pull)")
    batch.behave("pull", "2h", "10m")
    batch.at("01:00", "start eod", "kill eod")
    batch.at("02:00", "start eod")
    assert "turn: run 2 of pull began before box eod did; its turn comes when that has ended" in batch.why("book")
    batch.at("05:00")
    assert (batch.starts("pull"), batch.starts("book")) == (["01:00", "03:00"], ["03:10"])
    assert (batch.starts("outside"), batch.status("eod")) == (["03:00", "03:10"], "SUCCESS")


def test_neither_the_failure_nor_the_values_of_a_run_from_before_reach_the_new_box_run(batch: Batch) -> None:
    batch.jobs(eod="type: box", bad="box: eod, box_terminator: true", pull="box: eod")
    batch.behave("bad", "90m 1", "1h")
    batch.behave("pull", "9h")
    batch.at("01:00", "start eod", "kill eod")
    batch.at("02:00", "start eod")
    writes(batch, "pull", ROWS="7")
    batch.at("03:00")
    assert batch.status("eod") == "RUNNING"
    assert "ROWS" not in variables(batch, "pull") | variables(batch, "bad")


def test_an_inner_box_from_before_ends_its_own_run_first(batch: Batch) -> None:
    batch.jobs(
        eod="type: box",
        inner="type: box, box: eod",
        one="box: inner",
        two="box: inner, condition: s(one)",
        last="box: eod, condition: s(one)",
    )
    batch.behave("two", "2h", "1m")
    batch.at("01:00", "start eod --param DAY=old", "kill eod")
    batch.at("02:00", "start eod --param DAY=new")
    batch.at("05:00")
    assert (batch.starts("one"), batch.starts("last")) == (["01:00", "03:01"], ["03:02"])
    assert [run.params["DAY"] for run in batch.world.runs.values() if run.job == "two"] == ["old", "new"]


def test_an_inner_box_from_before_has_no_part_in_a_run_that_still_waits_in_line(batch: Batch) -> None:
    batch.jobs(eod="type: box", inner="type: box, box: eod", one="box: inner", two="box: inner, condition: s(one)")
    batch.behave("one", "2h", "1m")
    batch.at("01:00", "start eod --param DAY=old", "kill eod")
    batch.at("02:00", "pause", "start eod --param DAY=new")
    batch.at("04:00", "resume")
    batch.at("05:00")
    assert [run.params["DAY"] for run in batch.world.runs.values() if run.job == "two"] == ["old", "new"]


def test_a_rerun_does_not_take_a_run_from_before_for_done(batch: Batch) -> None:
    batch.jobs(eod="type: box, box_failure: f(side)", side="box: eod", pull="box: eod")
    batch.behave("side", "1m 1", "1m 1", "1m")
    batch.behave("pull", "2h", "1m")
    batch.at("01:00", "start eod")
    batch.at("02:00", "start eod")
    batch.at("04:00")
    assert batch.status("eod", "pull") == "FAILURE INACTIVE"
    batch.do("rerun eod --from side")
    assert batch.starts("pull") == ["01:00", "04:00"]


def test_a_moved_member_stays_for_the_run_under_way_and_then_goes(batch: Batch) -> None:
    batch.jobs(old="type: box", new="type: box", load="box: old", rest="box: old")
    batch.behave("load", "10m")
    batch.at("01:00", "start old")
    batch.at("01:05")
    batch.jobs(load="box: new")
    assert (batch.status("old"), batch.world.effects.moves_later) == ("RUNNING", ("load",))
    batch.at("02:00", "start old")
    batch.at("03:00", "start new")
    assert batch.starts("load") == ["01:00", "03:00"]


def test_a_job_that_is_moved_into_a_running_box_waits_for_its_next_start(batch: Batch) -> None:
    batch.jobs(eod="type: box", slow="box: eod", bad="", idle="")
    batch.behave("slow", "1h")
    batch.behave("bad", "1m 1", "1m")
    batch.at("01:00", "start eod", "start bad", "hold idle")
    batch.at("01:30")
    batch.jobs(bad="box: eod", idle="box: eod")
    batch.at("01:40", "off-hold idle")
    batch.at("03:00")
    assert (batch.status("eod"), batch.starts("idle")) == ("SUCCESS", [])
    batch.do("start eod")
    assert (batch.starts("bad"), batch.starts("idle")) == (["01:00", "03:00"], ["03:00"])


def test_a_new_box_that_starts_meanwhile_waits_for_the_member_and_gives_it_a_turn(batch: Batch) -> None:
    batch.jobs(old="type: box", new="type: box", load="box: old", slow="box: old", then="box: new, condition: s(load)")
    batch.behave("load", "1h")
    batch.behave("slow", "9h")
    batch.at("01:00", "start old")
    batch.jobs(load="box: new")
    batch.at("01:30", "start new")
    batch.at("12:00")
    assert (batch.starts("load"), batch.starts("then")) == (["01:00", "02:00"], ["03:00"])
    assert batch.status("old", "new") == "SUCCESS SUCCESS"


def test_a_failed_box_keeps_a_moved_member_for_its_rerun(batch: Batch) -> None:
    batch.jobs(old="type: box, box_failure: f(a)", new="type: box", a="box: old", b="box: old, condition: s(a)")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "start old")
    batch.at("02:00")
    batch.jobs(b="box: new")
    batch.at("03:00", "rerun old --from a")
    batch.at("04:00", "start old")
    batch.at("05:00")
    assert batch.starts("b") == ["03:01"]


def test_wrapping_members_in_a_new_box_starts_nothing_early_and_nothing_twice(batch: Batch) -> None:
    batch.jobs(eod="type: box", a="box: eod", b="box: eod, condition: s(a)", c="box: eod, condition: s(b)")
    batch.behave("a", "1h")
    batch.at("01:00", "start eod")
    batch.jobs(wrap="type: box, box: eod, condition: s(a)", b="box: wrap", c="box: eod, condition: s(wrap)")
    batch.at("05:00", "start eod")
    batch.at("09:00")
    assert (batch.starts("b"), batch.starts("c")) == (["02:00", "06:00"], ["02:01", "06:01"])


def test_two_boxes_can_change_places(batch: Batch) -> None:
    batch.jobs(outer="type: box", inner="type: box, box: outer", work="box: inner")
    batch.behave("work", "1h")
    batch.at("01:00", "start outer")
    batch.jobs(inner="type: box", outer="type: box, box: inner", work="box: outer")
    batch.at("03:00", "start inner")
    batch.at("05:00")
    assert (batch.starts("work"), batch.status("inner", "outer")) == (["01:00", "03:00"], "SUCCESS SUCCESS")


def test_a_change_names_what_it_starts(batch: Batch) -> None:
    batch.jobs(eod="type: box", stuck="box: eod, condition: 'v(GO) = 1'", late=f"condition: s(eod), {daily('00:30')}")
    batch.at("01:00", "start eod")
    batch.jobs(stuck="box: eod", added="box: eod", seed="schedule: {once: true}", late=daily("00:30"), idle="")
    assert set(batch.world.effects.starts) == {"stuck", "added", "seed", "late"}
    assert batch.world.perform(parse("start idle")).accepted


def test_a_box_that_still_tests_a_moved_member_is_not_judged_by_its_turn_elsewhere(batch: Batch) -> None:
    batch.jobs(
        old="type: box, box_failure: f(load)",
        new="type: box",
        load="box: old",
        slow="box: old",
        last="box: old, condition: s(slow) & s(load)",
    )
    batch.behave("load", "1m", "1m 1")
    batch.behave("slow", "2h")
    batch.at("01:00", "start old")
    batch.at("01:30")
    batch.jobs(load="box: new")
    batch.at("02:00", "start new")
    batch.at("05:00")
    assert (batch.starts("last"), batch.starts("load")) == (["03:00"], ["01:00", "03:01"])
    assert batch.status("old", "new") == "SUCCESS FAILURE"


def test_a_running_box_that_loses_a_member_by_deletion_says_so(batch: Batch) -> None:
    batch.jobs(eod="type: box", slow="box: eod", done="box: eod", bad="box: eod", next="box: eod, condition: s(slow)")
    batch.behave("slow", "1h")
    batch.behave("bad", "1m 1")
    batch.at("01:00", "start eod")
    batch.at("01:30", "delete done bad next")
    assert [batch.notices(job)[-1:] for job in ("done", "bad", "next")] == [[], *[["01:30 WARNING skipped"]] * 2]
