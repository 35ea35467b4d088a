"""Today's code takes over the last release's night, from its home and from its backup. The tests follow it in order."""

import json
import re
from collections import Counter
from datetime import datetime

import pytest

from live.installation import Installation
from live.waiting import until
from upgrade.night import RECORDS, Night


@pytest.fixture(scope="module", params=["home", "backup"])
def way(request):
    return request.param


@pytest.fixture(scope="module")
def night(way, released_python, tmp_path_factory):
    begun = Night(tmp_path_factory.mktemp(way), released_python)
    try:
        begun.begin()
        yield begun
    finally:
        begun.let_all_end()
        begun.released.http.close()
        begun.released.cli("down")


@pytest.fixture(scope="module")
def today(way, night):
    old = night.released.home
    new = Installation(old.path if way == "home" else night.folder / "restored")
    try:
        if way == "home":
            new.up()
        else:
            new.cli("restore", night.backup)
            old.spools.replace(new.home.spools)
            old.spools.symlink_to(new.home.spools)
            new.up("--port", str(old.config().ports.gateway))
            until(lambda: confirms(new))
        yield new
    finally:
        new.http.close()
        new.cli("down")


def confirms(restored):
    """Once the agent has said what it ran."""
    review = restored.http.post("commands", json={"command": "resume"}).json()["message"]
    code = "have not said" not in review and re.search(r"--confirm (\w+)", review)
    return code and restored.http.post("commands", json={"command": "resume", "confirm": code[1]}).json()["accepted"]


def runs(today, job):
    return [row for row in today.get("runs") if row["job"] == job]


def test_history_is_whole(night, today):
    for name in RECORDS:
        before = [row for row in night.records[name] if name != "runs" or row["end"]]
        # The release showed a run that waits for `complete` as a success.
        before = [row for row in before if name != "runs" or row["job"] != night.jobs.external]
        after = today.get(name)
        assert before
        assert [row for row in before if not any(row.items() <= later.items() for later in after)] == []
    assert today.cli("logs", night.jobs.done) == "kept\n"
    assert today.http.get("jobs", headers={"Authorization": f"Bearer {night.token}"}).is_success


def test_jobs_stand_as_they_stood(night, today):
    jobs = night.jobs
    assert {row["job"] for row in today.get("jobs")} == night.statuses.keys()
    for name in ("done", "fails", "yearly", "held", "long", "waits", "watcher", "external", "eod", "first", "third"):
        before = {key: night.statuses[jobs[name]][key] for key in ("status", "run", "start", "end", "next_start")}
        until(lambda: today.get("jobs", pattern=jobs[name])[0], lambda now: before.items() <= now.items())  # noqa: B023
    assert [(row["id"], row["status"], row["step"]) for row in today.get("orders")] == [("emea", "RUNNING", "load")]


def test_a_booked_start_shows_with_its_time(night, today):
    reasons = today.get("why", job=night.jobs.tomorrow)["reasons"]
    assert f"{night.tomorrow:%H:%M}" in json.dumps(reasons)


def test_what_ended_meanwhile_or_was_on_its_way_is_taken_up(night, today):
    for name in ("ends_meanwhile", "follows", "on_its_way"):
        today.wait(night.jobs[name], "SUCCESS")


def test_avg_runtime_has_become_the_expected_duration(night, today):
    assert "expected_duration: 1d1h30m" in today.cli("export", night.jobs.first)
    assert "avg_runtime" not in today.cli("export")
    assert json.loads(today.cli("apply", "--json", night.files[1]))["changes"] == []


def test_the_same_files_apply_again_and_start_nothing(night, today):
    today.cli("apply", "--prune", *night.files)
    assert {row["job"] for row in today.get("jobs")} == night.statuses.keys()
    assert not {"held", "waits", "third", "yearly", "after_daily"} & set(night.jobs.ran())


def test_running_and_waiting_work_goes_on_to_its_end(night, today):
    jobs = night.jobs
    night.let_all_end()
    today.do("complete", jobs.external, status="SUCCESS")
    for name in ("long", "waits", "watcher", "external", "calls_back", "eod", "guarded", "round"):
        today.wait(jobs[name], "SUCCESS")
    until(lambda: today.get("orders")[0]["status"], lambda status: status == "SUCCESS")
    assert today.cli("logs", jobs.long) == "before\nafter\n"
    assert today.cli("logs", jobs.third) == f"Zürich {jobs.third}\n"
    assert today.cli("logs", jobs.publish) == "emea 12\n"
    assert runs(today, jobs.waits)[0]["start"] >= runs(today, jobs.long)[0]["end"]


def test_a_held_job_runs_when_it_is_let_go(night, today):
    assert today.status(night.jobs.held) == "ON_HOLD"
    today.do("off-hold", night.jobs.held)
    today.wait(night.jobs.held, "SUCCESS")


def test_a_run_for_an_earlier_date_still_releases_nothing(night, today):
    jobs = night.jobs
    assert [row["date"] == night.earlier_date for row in runs(today, jobs.daily)] == [False, True]
    assert (today.status(jobs.daily), today.status(jobs.after_daily)) == ("FAILURE", "INACTIVE")
    today.do("start", jobs.daily, params={"CODE": "0"})
    today.wait(jobs.after_daily, "SUCCESS")


def test_a_box_that_failed_for_an_earlier_date_can_be_rerun(night, today):
    jobs = night.jobs
    assert today.status(jobs.month) == "INACTIVE"
    today.cli("rerun", jobs.month, "--from", jobs.sums, "--date", night.earlier_date, "--wait")
    assert [row["date"] for row in runs(today, jobs.letters)] == [night.earlier_date]


def test_the_notification_is_delivered_once(night, today):
    [alarm] = [row["id"] for row in night.records["notifications"] if row["job"] == night.jobs.fails]
    until(lambda: today.get("channels")[0]["backlog"] == 0)
    assert (night.folder / "paged").read_text().split() == [str(alarm)]


def test_a_booked_start_runs_at_its_time_unless_it_is_canceled(night, today):
    today.do("cancel", night.jobs.tomorrow)
    assert f"{night.tomorrow:%H:%M}" not in json.dumps(today.get("why", job=night.jobs.tomorrow)["reasons"])
    until(lambda: datetime.now(night.soon.tzinfo) > night.soon, patience=600)
    today.wait(night.jobs.soon, "SUCCESS")
    [run] = runs(today, night.jobs.soon)
    assert datetime.fromisoformat(run["start"]) >= night.soon


def test_each_piece_of_work_ran_once_and_no_message_was_unreadable(night, today):
    prefix = night.jobs[""]
    commands = {name.removeprefix(prefix) for name in night.statuses} - {"watcher", "yearly", "tomorrow"}
    expected = dict.fromkeys(commands - {"eod", "month", "round"}, 1) | {"daily": 3, "sums": 2, "straggler": 2}
    assert Counter(night.jobs.ran()) == expected
    started = Counter(row["job"].removeprefix(prefix) for row in today.get("runs") if row["start"])
    assert started == expected | {"watcher": 1}
    errors = {row["job"] for row in today.get("notifications") if row["type"] == "ERROR"}
    assert errors == {night.jobs[name] for name in ("fails", "daily", "month", "sums", "round")}
    assert today.sql("SELECT * FROM gateway.junk") == []
    assert today.log("executor", event="message_dropped") == []
