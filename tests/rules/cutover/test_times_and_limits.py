"""What `import-state` makes of start times and limits, and a bridge of a time in the future."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from nightrun.messages.commands import InstanceStatus
from nightrun_cli.commands.cutover.polling import Poller
from rules.cutover.support import HEADING, imported, ran
from rules.cutover.test_import_state import listed
from rules.support import daily

LAST_NIGHT = "-1/02:00 -1/02:10"


def arrive(batch, **jobs):
    batch.at("03:00", "pause")
    batch.jobs(**jobs)


def test_a_time_from_before_the_job_came_is_owed_if_it_was_kept_back_and_else_listed(batch):
    two = daily("02:00")
    arrive(batch, pre="", waits=f"condition: s(pre), {two}", held=two, free=two, done=two, iced=two)
    rows = ["pre - - IN", "done 02:00 02:10 SU 0", f"held {LAST_NIGHT} OH", f"iced {LAST_NIGHT} OI"]
    rows += [f"waits {LAST_NIGHT} SU 0", f"free {LAST_NIGHT} SU 0"]
    dry_run, reply = imported(batch, *rows, options="--dry-run"), imported(batch, *rows)
    assert dry_run[1:] == reply[1:] == imported(batch, *rows)[1:]
    assert listed(reply, "Due there") + listed(reply, "Not started there at") == ["held, waits", "free"]
    batch.do("resume")
    batch.at("04:00")
    assert (ran(batch), batch.world.notifications) == ([], [])
    batch.do("start pre")
    batch.at("05:00", "off-hold held", "off-ice iced")
    batch.at("23:00")
    assert ran(batch) == ["pre", "waits", "held"]


@pytest.mark.parametrize(("times", "names"), [(LAST_NIGHT, ["held"]), ("02:50 02:55", [])])
def test_an_owed_time_is_given_up_if_a_later_import_shows_it_free_or_served(batch, times, names):
    arrive(batch, held=daily("02:00"))
    imported(batch, f"held {LAST_NIGHT} OH")
    assert listed(imported(batch, f"held {times} SU 0"), "Not started there at") == names
    batch.do("resume")
    batch.at("23:00")
    assert ran(batch) == []


def test_members_keep_their_own_times(batch):
    two = daily("02:00")
    arrive(
        batch,
        open="type: box",
        ready=f"box: open, {two}",
        after=f"box: open, condition: s(ready), {two}",
        shut="type: box",
        inside=f"box: shut, {two}",
    )
    reply = imported(batch, "open 01:00 - RU", "ready - - AC", "after - - AC", "shut - - IN", "inside - - IN")
    assert listed(reply, "Ready there") + listed(reply, "Due there") == ["ready", "after, inside"]
    batch.do("resume")
    batch.at("04:00")
    assert ran(batch) == []
    batch.do("off-hold ready")
    batch.at("05:00", "start shut")
    batch.at("06:00")
    assert ran(batch) == ["ready", "after", "inside"]


@pytest.mark.parametrize(
    ("start", "runs"),
    [("01:59:58", 0), ("01:59:00", 0), ("01:58:59", 1)],
)
def test_a_start_just_before_its_time_has_served_it(batch, start, runs):
    batch.jobs(job=f"{daily('02:00')}, warn: {{must_start: 2h}}")
    batch.at("01:00", "pause")
    batch.at("03:00")
    imported(batch, f"job {start} 02:10 SU 0")
    batch.do("resume")
    batch.at("23:00")
    assert (len(ran(batch)), batch.notices("job")) == (runs, [])


@pytest.mark.parametrize(("start", "names"), [("01:59:31", []), ("01:59:30", ["job"]), ("01:59:02", ["job"])])
def test_skew_reaches_no_more_than_half_the_way_to_the_previous_time(batch, start, names):
    arrive(batch, job="schedule: {cron: ['59 1 * * *', '0 2 * * *']}")
    assert listed(imported(batch, f"job {start} 01:59:40 SU 0"), "Not started there at") == names


def import_a_running_box(batch, start, deadline="2h"):
    limits = f"terminate_after: 150m, warn: {{longer_than: 90m, must_complete: {deadline}}}"
    arrive(batch, box=f"type: box, {daily(start)}, {limits}", member="box: box")
    reply = imported(batch, f"box {start} - RU", f"member {start} - RU")
    batch.do("resume")
    return listed(reply, "Running boxes past")


@pytest.mark.parametrize("deadline", ["2h", "'04:00'"])
def test_a_running_box_keeps_its_limits_from_its_true_start(batch, deadline):
    assert import_a_running_box(batch, "02:00", deadline) == []
    for clock, count, status in [
        ("03:29", 0, "RUNNING"),
        ("03:31", 1, "RUNNING"),
        ("04:29", 2, "RUNNING"),
        ("04:31", 3, "TERMINATED"),
    ]:
        batch.at(clock)
        assert (len(batch.notices("box")), batch.status("box")) == (count, status)


def test_limits_that_have_passed_are_listed_and_do_nothing(batch):
    assert import_a_running_box(batch, "00:10") == ["box (term_run_time and max_run_alarm and must_complete_times)"]
    batch.at("23:00")
    assert (batch.status("box"), batch.world.notifications) == ("RUNNING", [])


def test_limits_end_with_a_box_that_ends_there(batch):
    import_a_running_box(batch, "02:00")
    batch.at("03:20")
    imported(batch, "box 02:00 03:10 SU 0", "member 02:00 03:10 SU 0")
    batch.at("23:00")
    assert (batch.status("box"), batch.world.notifications) == ("SUCCESS", [])


def test_a_time_in_the_future_costs_a_round_only_that_job(batch):
    batch.jobs(one="condition: s(good^PRD)", other="condition: s(bad^PRD)")
    batch.at("03:00")
    now = batch.world.night.now
    jobs = [{"job": "bad", "status": "SUCCESS", "end": now + timedelta(days=1)}, {"job": "good", "status": "SUCCESS"}]
    reply = batch.world.perform(InstanceStatus(instance="PRD", jobs=jobs, stale_after="5m"))
    batch.at("03:04")
    assert (ran(batch), "the time of bad" in reply.message) == (["one"], True)
    assert "the time of bad" in batch.world.night.bridges["PRD"].error


def test_the_bridge_reports_a_time_in_the_future_and_passes_on_the_rest(tmp_path):
    rows = [
        f"{job}  01/02/{year} 01:00:00  01/02/{year} 01:10:00  SU  7/1  0\n"
        for job, year in [("bad", 2199), ("good", 2020)]
    ]
    (file := tmp_path / "report").write_text(HEADING + "".join(rows))
    found, error = Poller(f"cat {file}", 30, ZoneInfo("UTC"), None).ask(["bad", "good"])
    assert ([job["job"] for job in found], "bad is in the future" in error) == (["good"], True)


def test_a_box_that_started_early_by_a_skewed_clock_has_the_deadline_of_its_time(batch):
    arrive(batch, box=f"type: box, {daily('02:00')}, warn: {{must_start: 90m, must_complete: 2h}}", member="box: box")
    imported(batch, "box 01:59:10 - RU", "member 01:59:10 - RU")
    batch.at("03:59:30")
    assert batch.notices("box") == []
    batch.at("04:01")
    assert len(batch.notices("box")) == 1
