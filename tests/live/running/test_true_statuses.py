"""Changes, bookings, earlier dates and late answers, through the CLI of a real installation."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from live.waiting import PATIENCE, until


def test_a_member_from_an_earlier_run_of_its_box_runs_again(nightrun, jobs):
    jobs.apply("jobs: {'@eod': {type: box}, '@pull': {box: '@eod', command: '@MARK; @GATE'}}")
    nightrun.do("start", jobs.eod)
    nightrun.wait(jobs.pull, "RUNNING")
    nightrun.do("kill", jobs.eod)
    nightrun.do("start", jobs.eod)
    assert "its turn comes when that has ended" in nightrun.cli("why", jobs.eod)
    jobs.open_gate()
    nightrun.wait(jobs.eod, "SUCCESS")
    assert jobs.ran() == ["pull", "pull"]


def test_apply_and_its_dry_run_name_what_they_start_and_move(nightrun, jobs):
    jobs.apply("jobs: {'@eod': {type: box}, '@other': {type: box}, '@slow': {box: '@eod', command: '@GATE'}}")
    nightrun.do("start", jobs.eod)
    nightrun.wait(jobs.slow, "RUNNING")
    change = jobs.write(
        "jobs: {'@slow': {box: '@other', command: '@GATE'}, '@added': {box: '@eod', command: '@MARK'},"
        " '@seed': {command: '@MARK', schedule: {once: true}}}",
        "change.yaml",
    )
    expected = ([jobs.added, jobs.seed], [jobs.slow])
    rehearsed = nightrun.json("apply", change, "--dry-run")
    assert ((rehearsed["starts"], rehearsed["moves_later"]), jobs.ran()) == (expected, [])
    assert "is unfinished" in nightrun.cli("apply", jobs.write("delete_job: @slow", "gone.jil"), "--dry-run", status=1)
    applied = nightrun.json("apply", change)
    assert (applied["starts"], applied["moves_later"]) == expected
    until(lambda: sorted(jobs.ran()) == ["added", "seed"])
    assert nightrun.status(jobs.eod) == "RUNNING"
    jobs.open_gate()
    nightrun.wait(jobs.eod, "SUCCESS")
    assert nightrun.get("jobs", pattern=jobs.slow)[0]["box"] == jobs.other


def test_a_booked_start_shows_blocks_nothing_and_can_be_waited_for_or_canceled(nightrun, jobs):
    def sendevent(*words):
        program, home = Path(sys.executable).with_name("sendevent"), {"NIGHTRUN_HOME": str(nightrun.home.path)}
        subprocess.run([program, "-E", "STARTJOB", "-J", jobs.a, *words], env=os.environ | home, check=True)

    jobs.define(a="'@MARK'")
    sendevent("-T", "03/01/2099 04:00")
    [booked] = nightrun.get("jobs", pattern=jobs.a)[0]["booked"]
    assert "booked 2099-03-01" in nightrun.cli("status", jobs.a)
    assert f"cancel {jobs.a} --run {booked['run']}" in nightrun.cli("why", jobs.a)
    soon = nightrun.do("start", jobs.a, at=(datetime.now(UTC) + timedelta(seconds=5)).isoformat())["run"]
    nightrun.do("force-start", jobs.a)
    until(lambda: nightrun.get(f"runs/{soon}")["end"], patience=PATIENCE + 5)
    sendevent("-U")
    assert nightrun.get(f"runs/{booked['run']}")["status"] == "CANCELED"
    assert nightrun.get("jobs", pattern=jobs.a)[0]["booked"] == []
    assert (nightrun.get(f"runs/{soon}")["status"], jobs.ran()) == ("SUCCESS", ["a", "a"])


def test_rerun_stays_with_tonight_and_reaches_another_date_by_name(nightrun, jobs):
    jobs.apply(
        "jobs: {'@eod': {type: box, box_failure: 'f(@b)'}, '@a': {box: '@eod', command: '@MARK'},"
        " '@b': {box: '@eod', condition: 's(@a)', command: 'test ! -e @DIR/gate'}}"
    )
    earlier = str(datetime.now(UTC).date() - timedelta(days=5))
    nightrun.cli("start", jobs.eod, "--wait", status=1)
    nightrun.cli("start", jobs.eod, "--date", earlier, "--wait", status=1)
    jobs.open_gate()
    assert jobs.b in nightrun.json("rerun", jobs.eod, "--from", jobs.b, "--date", earlier, "--what-if")["starts"]
    assert f"for {earlier}" in nightrun.cli("rerun", jobs.eod, "--from", jobs.b, "--date", earlier, "--wait")
    assert nightrun.status(jobs.eod) == nightrun.status(jobs.b) == "FAILURE"
    assert earlier not in nightrun.cli("rerun", jobs.eod, "--from", jobs.b, "--wait")
    assert (nightrun.status(jobs.eod), jobs.ran()) == ("SUCCESS", ["a", "a"])


def test_a_late_answer_is_refused_and_the_wait_has_a_limit(nightrun, jobs):
    jobs.apply(
        "jobs: {'@far': {command: 'true', completion: external},"
        " '@mute': {command: 'true', completion: external, terminate_after: 2s}}"
    )
    nightrun.do("start", jobs.mute)
    killed = nightrun.do("start", jobs.far)["run"]
    nightrun.wait(jobs.far, "WAITING")
    nightrun.do("kill", jobs.far)
    current = nightrun.do("start", jobs.far)["run"]
    nightrun.wait(jobs.far, "WAITING")
    assert "not under way" in nightrun.cli("complete", "--run", killed, "--status", "SUCCESS", status=1)
    nightrun.cli("complete", "--run", current, "--status", "FAILURE")
    assert [row["status"] for row in nightrun.json("runs", jobs.far)] == ["TERMINATED", "FAILURE"]
    nightrun.wait(jobs.mute, "TERMINATED")


def test_jobs_that_start_each_other_without_rest_are_held(nightrun, jobs):
    jobs.apply("jobs: {'@a': {command: 'true', condition: 's(@b)'}, '@b': {command: 'true', condition: 's(@a)'}}")
    nightrun.do("force-start", jobs.a)
    nightrun.wait(jobs.a, "ON_HOLD")
    until(lambda: nightrun.get("notifications", selector=f"reason = 'circle' AND job = '{jobs.a}'"))
