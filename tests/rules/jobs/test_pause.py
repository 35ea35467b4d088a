"""Stopping all new starts."""

import pytest

from nightrun import topics
from nightrun.messages.base import StartPaused
from rules.support import daily, hourly


def test_a_pause_keeps_back_runs_in_line_retries_boxes_and_events_but_not_force(batch):
    batch.define("""
        locks: {db: {}}
        jobs:
          flaky: {command: x, retry: {tries: 2}}
          hog: {command: x, locks: [db]}
          queued: {command: x, locks: [db]}
          night: {type: box}
          member: {command: x, box: night}
          listener: {command: x, on_event: FEED}
          forced: {command: x}
    """)
    batch.behave("flaky", "1m 1", "1m")
    batch.at(
        "01:00", "start flaky", "start hog", "start queued", "pause", "start night", "raise FEED", "force-start forced"
    )
    batch.at("02:00", "resume")
    assert [batch.starts(job)[-1] for job in ("flaky", "queued", "member", "listener")] == ["02:00"] * 4
    assert batch.starts("forced") == ["01:00"]


@pytest.mark.parametrize(
    ("missed", "starts", "notices"),
    [
        ("latest", ["03:30"], ["03:30 WARNING skipped"]),
        ("all", ["03:30", "03:31", "03:32"], []),
        ("skip", [], ["03:30 WARNING skipped"]),
    ],
)
def test_times_in_a_pause_follow_missed(batch, missed, starts, notices):
    batch.jobs(a=hourly(f"missed: {missed}"))
    batch.at("00:30", "pause")
    batch.at("03:30", "resume")
    batch.at("03:59")
    assert (batch.starts("a"), batch.notices("a")) == (starts, notices)


def test_skip_drops_only_what_came_in_the_pause_for_the_jobs_that_match(batch):
    batch.jobs(feed="", x_timed=daily("02:00"), x_after="condition: s(feed)", x_asked="", other=daily("02:00"))
    batch.at("01:00", "start feed", "pause", "start x_asked")
    batch.at("03:00", "resume --skip x_*")
    batch.at("04:00")
    assert [batch.starts(job) for job in ("x_timed", "x_after", "x_asked", "other")] == [[], [], ["03:00"], ["03:00"]]


def test_what_waited_goes_by_priority_and_why_says_who_paused(batch):
    batch.define(f"""
        agents: {{localhost: {{slots: 1}}}}
        jobs: {{usual: {{command: x}}, urgent: {{command: x, priority: 90, {daily("02:00")}}}}}
    """)
    batch.at("01:00", "pause -m 'disk swap'", "start usual")
    assert all(any("disk swap" in reason for reason in batch.why(job)) for job in ("usual", "urgent"))
    batch.at("03:00", "resume")
    assert (batch.starts("urgent"), batch.starts("usual")) == (["03:00"], [])
    assert "not paused" in batch.refusal("resume")


def test_a_run_that_was_due_in_a_window_that_closed_in_the_pause_is_overdue(batch):
    batch.jobs(a=f"window: {{open: {{from: '02:00', to: '03:00'}}}}, overdue: overdue, {daily('02:30')}")
    batch.at("01:00", "pause")
    batch.at("05:00", "resume")
    assert (batch.status("a"), batch.notices("a")) == ("OVERDUE", ["05:00 WARNING overdue"])


def test_a_service_that_restarts_after_a_paused_start_does_not_pause_again(batch):
    batch.jobs(a="")
    for _ in range(2):
        for service in (topics.LOCKS, topics.DEPENDENCIES):
            batch.world.tell(service, StartPaused(number=7))
        if batch.world.night.pause:
            batch.do("resume")
        else:
            batch.do("start a")
    assert batch.status("a") == "RUNNING"
