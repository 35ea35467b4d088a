"""`import-state`."""

from copy import deepcopy
from random import Random

import pytest

from nightrun_queries.why import explain
from rules.cutover.support import imported, ran, report
from rules.support import daily, parse

NIGHT = {
    "eod": f"type: box, {daily('01:00')}",
    "a": "box: eod",
    "inner": "type: box, box: eod, condition: s(a)",
    "b": "box: inner",
    "c": "box: inner, condition: s(b)",
    "d": "box: eod, condition: s(inner)",
    "after": "condition: s(eod)",
}
MIDWAY = ["eod 01:00 - RU", "a 01:00 01:10 SU 0", "inner 01:10 - RU", "d - - AC", "after -1/02:00 -1/02:01 SU 0"]


def listed(reply, title):
    return [line.rpartition(": ")[2] for line in reply if line.startswith(title)]


def test_statuses_marks_and_globals_come_over_and_start_nothing(batch):
    batch.jobs(ok="", bad="", held="", iced="", off="", s="condition: s(ok) & s(iced)", v='condition: v(G) = "a b"')
    batch.at("03:00", "pause")
    rows = ["ok 01:00 01:10 SU 0", "bad 01:00 01:20 FA 8", "held - - OH", "iced - - OI", "off - - IN/NE", "who - - IN"]
    (values := batch.folder / "globals").write_text("Global Name  Value  Last Changed\nG  a b  05/07/2028 10:00:00\n")
    assert listed(imported(batch, *rows, options=str(values)), "Unknown here") == ["who"]
    batch.at("03:10", "resume")
    batch.at("04:00")
    assert batch.status("ok", "bad", "held", "iced", "off") == "SUCCESS FAILURE ON_HOLD ON_ICE ON_NOEXEC"
    assert (batch.world.night.jobs["bad"].exit_code, batch.world.night.globals["G"].value) == (8, "a b")
    assert (ran(batch), batch.world.notifications) == ([], [])


def test_look_backs_see_the_real_age_and_order_also_across_imports(batch):
    at_four = daily("04:00")
    batch.jobs(
        feed="",
        fresh=f"condition: 's(feed,04.00)', {at_four}",
        stale=f"condition: 's(feed,02.00)', {at_four}",
        served=f"condition: 's(feed,0)', {at_four}",
        owed=f"condition: 's(feed,0)', {at_four}",
    )
    batch.at("03:00")
    imported(batch, "served 01:20 01:30 SU 0", "owed 00:20 00:30 SU 0")
    imported(batch, "feed 01:00 01:10 SU 0")
    batch.at("05:00")
    assert ran(batch) == ["fresh", "owed"]
    batch.at("06:00", "start feed")
    batch.at("07:00")
    assert batch.starts("served") == ["06:01"]


def test_resume_serves_only_the_times_that_autosys_has_not(batch):
    batch.jobs(served=f"{daily('01:00')}, warn: {{must_complete: 3h}}", missed=daily("02:00"))
    batch.at("00:30", "pause")
    batch.at("03:00")
    reply = imported(batch, "served 01:00 01:10 SU 0", "missed -1/02:00 -1/02:10 SU 0")
    batch.do("resume")
    batch.at("06:00")
    assert (listed(reply, "Due here"), ran(batch), batch.notices("served")) == (["missed"], ["missed"], [])


def test_a_run_that_a_condition_submitted_in_the_pause_is_dropped_if_autosys_has_served_it(batch):
    batch.jobs(served="condition: s(feed^PRD)", owed="condition: s(feed^PRD)", guard="condition: n(served)")
    batch.at("00:30", "pause")
    batch.at("02:00", "instance-status PRD feed SUCCESS --end 2028-05-08T01:00Z")
    imported(batch, "served 01:00 01:10 SU 0", "owed -1/01:00 -1/01:10 SU 0")
    batch.do("resume")
    batch.at("03:00")
    assert (ran(batch), batch.status("served")) == (["owed"], "SUCCESS")


def test_what_is_under_way_newer_or_held_here_is_kept_and_listed(batch):
    batch.jobs(busy="", newer="", mine="")
    batch.behave("busy", "5h")
    batch.at("02:00", "start busy", "start newer", "hold mine")
    batch.at("03:00")
    reply = imported(batch, "busy 01:00 01:10 FA 1", "newer 01:00 01:10 FA 1", "mine 01:00 01:10 SU 0")
    assert batch.status("busy", "newer", "mine") == "RUNNING SUCCESS ON_HOLD"
    assert listed(reply, "Left alone") + listed(reply, "Still on hold") == ["busy", "newer", "mine"]


def test_a_dry_run_a_bad_line_and_a_time_in_the_future_change_nothing(batch):
    batch.jobs(a="", b="")
    batch.at("03:00")
    assert "1 changed" in imported(batch, "a 01:00 01:10 SU 0", options="--dry-run")[0]
    bad = report(batch, "a 01:00 01:10 SU 0", "b 01:00 01:10 XX 0")
    assert f"{bad}:3: " in batch.refusal(f"import-state {bad} --zone UTC")
    ahead = report(batch, "a 01:00 01:10 SU 0", "b 04:00 04:10 SU 0")
    assert "in the future" in batch.refusal(f"import-state {ahead} --zone UTC")
    assert batch.status("a", "b") == "INACTIVE INACTIVE"


@pytest.mark.parametrize("never_ran", ["- - IN", "-1/01:30 -1/01:40 SU 0"])
def test_a_failed_box_is_explained_and_rerun_without_repeating_work(batch, never_ran):
    batch.at("03:00")
    batch.jobs(**NIGHT)
    rows = ["eod 01:00 01:30 FA", "a 01:00 01:10 SU 0", "inner 01:10 01:30 FA", "b 01:10 01:20 SU 0"]
    imported(batch, *rows, "c 01:20 01:30 FA 8", f"d {never_ran}")
    root = explain(batch.world.snapshot(), "after").root
    assert (root.cure, "code 8" in root.message) == ("nightrun rerun eod --from c", True)
    batch.do(root.cure.removeprefix("nightrun "))
    batch.at("04:00")
    assert (ran(batch), batch.status("eod")) == (["c", "d", "after"], "SUCCESS")


def test_a_box_that_is_running_there_goes_on_here_from_where_it_was(batch):
    batch.at("01:30")
    batch.jobs(**NIGHT)
    assert listed(imported(batch, *MIDWAY, "b 01:10 - RU", "c - - AC"), "Running there") == ["eod, inner, b"]
    assert explain(batch.world.snapshot(), "eod").root.cure is None
    batch.at("02:00")
    assert listed(imported(batch, *MIDWAY, "b 01:10 01:50 SU 0", "c - - AC"), "Ready there") == ["c"]
    batch.at("02:30", "pause", "resume")
    assert (ran(batch), batch.status("eod", "b", "c", "d")) == ([], "RUNNING SUCCESS ON_HOLD ACTIVATED")
    batch.do("off-hold c")
    batch.at("03:00")
    assert (ran(batch), batch.status("eod")) == (["c", "d", "after"], "SUCCESS")


def test_a_box_that_autosys_finishes_is_ended_by_the_next_import_and_runs_the_next_night(batch):
    batch.at("01:30")
    batch.jobs(**NIGHT)
    imported(batch, *MIDWAY, "b 01:10 - RU", "c - - AC")
    batch.at("03:00")
    reply = imported(batch, *(f"{name} 01:00 02:00 SU 0" for name in NIGHT if name != "after"), MIDWAY[-1])
    assert (listed(reply, "Not started there"), ran(batch), dict(batch.world.night.runs)) == (["after"], [], {})
    batch.at("+1 03:00")
    assert ran(batch) == ["a", "b", "c", "d", "after"]


def test_the_latest_state_wins_in_any_order_of_files_and_every_success_is_a_duration(batch):
    old = report(batch, "a -1/01:00 -1/01:10 SU 0", "b -1/01:00 -1/01:10 SU 0", file="old")
    new = report(batch, "a 01:00 01:20 SU 0", "b - - OI", file="new")
    command = parse(f"import-state {new} {old} --zone UTC")
    assert [(job.status, job.end and job.end.day) for job in command.jobs] == [("SUCCESS", 8), ("ON_ICE", None)]
    assert [seconds for _, seconds in command.durations["a"]] == [600, 1200]


@pytest.mark.parametrize("seed", range(40))
def test_any_report_starts_nothing_and_a_second_import_changes_nothing(batch, seed):
    random = Random(seed)
    batch.at("03:00")
    batch.jobs(**NIGHT, guard="condition: n(b)", mend="condition: f(c) | d(a)")
    batch.do("pause")
    for _ in range(3):
        rows = []
        for name in batch.world.night.jobs:
            status, (start, end) = (
                random.choice(["SU", "FA", "TE", "RU", "AC", "IN", "OH", "OI", "QU", "SU/NE"]),
                sorted(random.sample(range(60), 2)),
            )
            times = random.choice([f"01:{start:02} " + ("-" if status == "RU" else f"01:{end:02}")] * 3 + ["- -"])
            rows.append(f"{name} {times} {status}")
        imported(batch, *rows)
        once = deepcopy(dict(batch.world.night.jobs))
        assert ("(0 changed)" in imported(batch, *rows)[0], dict(batch.world.night.jobs)) == (True, once)
    batch.do("resume")
    batch.at("23:00")
    assert (ran(batch), batch.world.notifications) == ([], [])
