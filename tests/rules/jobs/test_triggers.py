"""Guards, circles, and the rule that every start that was due or triggered ends in a run or a notification."""

import pytest

from nightrun.messages.services import Perform
from rules.support import Batch, daily, hourly, parse


def test_a_guard_starts_only_the_job_that_it_kept_back(batch: Batch) -> None:
    batch.jobs(feed="", busy="", load="condition: s(feed) & n(busy)")
    batch.behave("busy", "30m")
    batch.at("01:00", "start busy", "start feed")
    batch.at("03:00", "start busy")
    batch.at("05:00")
    assert (batch.starts("load"), batch.notices("load")) == (["01:30"], [])


def test_a_guard_beside_a_global_is_a_guard_too(batch: Batch) -> None:
    batch.jobs(busy="", load="condition: 'v(GO) = 1 & n(busy)'")
    batch.at("01:00", "start busy", "set GO=1")
    batch.at("02:00", "start busy")
    batch.at("03:00")
    assert batch.starts("load") == ["01:01"]


def test_n_as_an_alternative_starts_a_job_when_it_alone_makes_the_condition_true(batch: Batch) -> None:
    batch.jobs(feed="", busy="", tidy="condition: s(feed) | n(busy)")
    batch.at("01:00", "start busy")
    batch.at("02:00", "start feed")
    batch.at("03:00", "start busy")
    batch.at("04:00")
    assert batch.starts("tidy") == ["01:01", "02:01"]


@pytest.mark.parametrize(("keeps_back", "lets_go"), [("start busy", "kill busy"), ("hold load", "off-hold load")])
def test_a_start_that_was_kept_back_until_its_condition_had_gone_is_told(batch, keeps_back, lets_go) -> None:
    batch.jobs(feed="", busy="", load="condition: s(feed) & n(busy)")
    batch.behave("busy", "9h")
    batch.behave("feed", "1m", "1m 1")
    batch.at("01:00", keeps_back, "start feed")
    batch.at("02:00", "start feed")
    batch.at("03:00", lets_go)
    assert (batch.starts("load"), batch.notices("load")) == ([], ["03:00 WARNING skipped"])


def test_jobs_that_start_each_other_too_fast_are_held(batch: Batch) -> None:
    batch.jobs(a="condition: s(b)", b="condition: s(a)", follower="condition: s(a)")
    for name in ("a", "b", "follower"):
        batch.behave(name, "100ms")
    batch.at("01:00", "force-start a")
    batch.at("02:00")
    assert batch.status("a", "b", "follower") == "ON_HOLD ON_HOLD SUCCESS"
    assert [batch.notices(job)[0].split()[1:] for job in "ab"] == [["ERROR", "circle"]] * 2
    assert len(batch.starts("b")) == 60


def test_a_box_in_a_circle_is_held_and_its_members_are_not(batch: Batch) -> None:
    batch.jobs(loop="type: box, condition: s(again)", work="box: loop", again="condition: s(loop)")
    batch.behave("work", "100ms")
    batch.behave("again", "100ms")
    batch.at("01:00", "force-start loop")
    batch.at("02:00")
    assert batch.status("loop", "again", "work") == "ON_HOLD ON_HOLD SUCCESS"


def test_a_slow_circle_and_a_fast_chain_go_on(batch: Batch) -> None:
    every_second = "schedule: {times: {every: 1s}}"
    batch.jobs(a="condition: s(b)", b="condition: s(a)", x=every_second, y=every_second, z="condition: s(x) | s(y)")
    for name, takes in {"a": "1s", "b": "1s", "x": "100ms", "y": "500ms", "z": "100ms"}.items():
        batch.behave(name, takes)
    batch.do("force-start a")
    batch.at("00:03")
    assert len(batch.starts("a")) > 80 and len(batch.starts("z")) > 300
    assert not batch.world.notifications


def test_jobs_that_force_each_other_with_their_tokens_are_held(batch: Batch) -> None:
    batch.jobs(a="grants: [force-start]", b="grants: [force-start]")
    batch.do("start a")
    caller, other = "a", "b"
    for number in range(200):
        run = batch.world.night.jobs[caller].run
        asked = Perform(id=f"t{number}", by=caller, as_run=run, action=parse(f"force-start {other}"))
        if not (reply := batch.world._ask(asked)).accepted:
            break
        batch.do(f"kill {caller}")
        caller, other = other, caller
    assert (number, batch.status(other)) == (120, "ON_HOLD")
    assert "circle" in reply.message
    assert "is on hold" in batch.world._ask(asked.model_copy(update={"id": "again"})).message


def test_a_night_that_is_overtaken_by_the_next_is_told_each_day(batch: Batch) -> None:
    batch.jobs(feed="", nightly=f"condition: s(feed), {daily('02:00')}", often=f"condition: s(feed), {hourly()}")
    batch.at("+2 03:00")
    assert batch.notices("nightly") == ["+1 02:00 WARNING skipped", "+2 02:00 WARNING skipped"]
    assert [notice[:-16] for notice in batch.notices("often")] == ["02:00", "22:00", "+1 18:00"]


def test_a_member_s_times_are_not_due_while_its_box_is_idle(batch: Batch) -> None:
    batch.jobs(eod="type: box", member=f"box: eod, {hourly()}")
    batch.at("+2 00:00")
    assert batch.notices("member") == []


@pytest.mark.parametrize("line", ["ice a", "delete a", "off-hold a --no-start", "set-status a SUCCESS"])
@pytest.mark.parametrize("trigger", [daily("01:00"), "condition: s(feed)"])
def test_a_command_that_erases_a_remembered_start_warns(batch: Batch, trigger: str, line: str) -> None:
    batch.jobs(feed="", a=trigger)
    batch.do("hold a", "start feed")
    batch.at("02:00", line)
    batch.at("03:00")
    assert (batch.starts("a"), batch.notices("a")) == ([], ["02:00 WARNING skipped"])


def test_stored_raises_that_are_erased_are_told(batch: Batch) -> None:
    batch.jobs(a="on_event: BELL", b="on_event: BELL")
    batch.do("hold a", "hold b", "raise BELL", "ice a")
    batch.jobs(b="on_event: GONG")
    assert batch.notices("a") == batch.notices("b") == ["00:00 WARNING skipped"]


def test_a_start_past_its_run_window_is_told_and_one_on_an_excluded_day_is_not(batch: Batch) -> None:
    batch.define("calendars: {off: {dates: [2028-05-08]}}", file="days")
    batch.jobs(
        feed="", late="condition: s(feed), run_window: '02:00-04:00'", rests="condition: s(feed), skip_on: 'off'"
    )
    batch.at("04:30", "start feed")
    batch.at("05:00")
    assert (batch.notices("late"), batch.notices("off")) == (["04:31 WARNING skipped"], [])


def test_a_waiting_member_that_its_box_s_success_leaves_behind_is_told(batch: Batch) -> None:
    batch.define("locks: {db: {}}", file="locks")
    batch.jobs(
        hog="locks: [db]", eod="type: box, box_success: s(quick)", quick="box: eod", slow="box: eod, locks: [db]"
    )
    batch.behave("hog", "1h")
    batch.at("01:00", "start hog", "start eod")
    batch.at("03:00")
    assert (batch.starts("slow"), batch.notices("slow")) == ([], ["01:01 WARNING skipped"])


@pytest.mark.parametrize(
    ("schedule", "is_kept"),
    [
        ("{cron: '0 2,14 * * *'}", True),
        ("{times: {at: '02:00'}}", True),
        ("{times: {pause: 1h, begin: '01:00', end: '03:00'}}", True),
        ("{cron: '0 2 * * *', zone: Asia/Tokyo}", False),
        ("{cron: '30 2 * * *'}", False),
        ("null", False),
    ],
)
def test_an_edit_keeps_a_due_time_or_says_that_it_has_not(batch: Batch, schedule: str, is_kept: bool) -> None:
    batch.jobs(post=daily("02:00"))
    batch.do("hold post")
    batch.at("02:10")
    batch.jobs(post=f"schedule: {schedule}")
    batch.do("off-hold post")
    assert (batch.starts("post"), batch.notices("post")) == (
        (["02:10"], []) if is_kept else ([], ["02:10 WARNING skipped"])
    )


@pytest.mark.parametrize(
    ("schedule", "runs"),
    [
        ("cron: '0 9 * * mon-fri', description: reworded", 1),
        ("cron: '00 09 * * 1,2,3,4,5'", 1),
        ("cron: '0 9 * * mon-fri', missed: skip", 1),
        ("times: {days: [mon, tue, wed, thu, fri], at: '09:00'}", 1),
        ("cron: '0 8 * * mon-fri'", 2),
    ],
)
def test_once_fires_again_only_when_the_times_change(batch: Batch, schedule: str, runs: int) -> None:
    batch.jobs(seed="schedule: {once: true, cron: '0 9 * * mon-fri'}")
    batch.at("01:00")
    batch.jobs(seed=f"schedule: {{once: true, {schedule}}}")
    assert len(batch.starts("seed")) == runs


def test_a_calendar_in_use_warns_before_it_runs_out_and_when_it_has(batch: Batch) -> None:
    batch.define("calendars: {paydays: {dates: [2028-05-12]}, unused: {dates: [2028-05-12]}}", file="days")
    batch.jobs(pay="schedule: {calendar: paydays}")
    batch.at("+9 00:00")
    assert batch.notices("") == ["+1 00:00 WARNING calendar_runs_out", "+5 00:00 WARNING calendar_runs_out"]
    assert batch.world.notifications[0].message.startswith("Calendar paydays runs out on 2028-05-12")
