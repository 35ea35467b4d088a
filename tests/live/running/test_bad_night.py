"""Reruns, earlier dates, pause and the report."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from live.waiting import PATIENCE, until

BANK = Path(__file__).parents[3] / "examples" / "bank"
JOURNALS = ["books/fees.journal", "books/interest.journal", "books/payments.journal"]


def test_the_example_is_rerun_from_its_failure_and_then_runs_for_an_earlier_date(nightrun, jobs):
    def posted(day):
        return sorted((jobs.folder / day / "posted.log").read_text().split())

    since = datetime.now(UTC).isoformat()
    nightrun.cli("apply", BANK)
    jobs.apply("jobs: {@outside: {command: '@MARK', condition: s(eod)}}")
    nightrun.do("set", name="BANK_SCRIPTS", value=str(BANK))
    nightrun.do("set", name="BANK_DATA", value=str(jobs.folder))
    nightrun.do("hold", "eod_interest")
    run = nightrun.do("start", "eod")["run"]
    today = nightrun.get(f"runs/{run}")["date"]
    nightrun.wait("eod_fees", "SUCCESS")
    (rate := jobs.folder / today / "feeds/rate.csv").write_text("2.5%\n")
    nightrun.do("off-hold", "eod_interest")
    nightrun.wait("eod", "FAILURE")
    assert posted(today) == ["books/fees.journal", "books/payments.journal"]

    rate.write_text("250\n")
    nightrun.cli("rerun", "eod", "--from", "eod_interest", "--wait", "-m", "rate mended")
    nightrun.wait(jobs.outside, "SUCCESS")
    assert posted(today) == JOURNALS
    assert nightrun.get(f"runs/{run}")["params"]["POSTED"] in nightrun.cli("logs", "eod_report")

    earlier = str(date.fromisoformat(today) - timedelta(days=3))
    nightrun.cli("start", "eod", "--date", earlier, "--wait")
    assert posted(earlier) == posted(today) == JOURNALS
    assert (jobs.folder / earlier / "out/statements.txt").exists()
    assert [row["date"] for row in nightrun.json("runs", "eod_post", "--date", earlier)] == [earlier]
    assert nightrun.get("jobs", pattern="eod")[0]["date"] == today
    assert nightrun.status(jobs.outside) == "SUCCESS"
    assert jobs.ran() == ["outside"]

    [failure] = [row for row in nightrun.json("report", "--since", since)["failures"] if row["job"] == "eod_interest"]
    assert (failure["date"], failure["now"], bool(failure["succeeded"])) == (today, "SUCCESS", True)
    actions = [(a["command"], a["job"], a["detail"], a["comment"]) for a in failure["actions"]]
    assert actions == [("rerun", "eod", "eod_interest", "rate mended")]


def test_a_drain_waits_for_processes_only_and_the_pause_lasts_through_a_restart(nightrun, jobs):
    jobs.apply("""
jobs:
  @box: {type: box}
  @long: {box: @box, command: '@MARK; @GATE'}
  @next: {box: @box, command: '@MARK', condition: s(@long)}
  @outer: {command: exit 0, completion: external}
""")
    nightrun.do("start", jobs.outer)
    nightrun.wait(jobs.outer, "WAITING")
    nightrun.do("start", jobs.box)
    until(jobs.ran)
    with nightrun.begin("pause", "--drain", "-m", "patching") as drain:
        try:
            assert any(jobs.long.encode() in line for line in drain.stdout)
            jobs.open_gate()
            output, _ = drain.communicate(timeout=PATIENCE)
            assert drain.returncode == 0
            assert jobs.outer.encode() in output
            nightrun.kill("locks")
            nightrun.kill("dependencies")
            assert "(patching)" in nightrun.cli("status", jobs.box)
            assert [row["status"] for row in nightrun.json("status", jobs.next)] == ["QUE_WAIT"]
            assert jobs.ran() == ["long"]
        finally:
            drain.kill()
            nightrun.do("resume")
    nightrun.wait(jobs.box, "SUCCESS")
    nightrun.do("complete", jobs.outer, status="SUCCESS")

    nightrun.cli("up", "--detach", "--paused")
    nightrun.do("resume")


def test_the_report_has_what_the_next_shift_must_know(nightrun, jobs):
    def own(name):
        return [row for row in report[name] if row["job"].startswith(jobs[""])]

    jobs.apply("""
jobs:
  @box: {type: box}
  @bad: {box: @box, command: exit 3}
  @after: {box: @box, command: exit 0, condition: s(@bad)}
  @first: {command: exit 0}
  @busy: {command: '@GATE', condition: s(@first)}
""")
    nightrun.do("start", jobs.box)
    nightrun.do("force-start", jobs.busy)
    nightrun.do("start", jobs.first)
    nightrun.wait(jobs.first, "SUCCESS")
    nightrun.wait(jobs.bad, "FAILURE")
    nightrun.do("hold", jobs["ba?"], comment="a | <b>\n# c")
    nightrun.do("off-hold", jobs.bad, no_start=True)
    nightrun.do("hold", jobs.after, comment="ask first")
    nightrun.topics.wait("nightrun.notifications", job=jobs.bad)
    nightrun.topics.wait("nightrun.notifications", job=jobs.busy)
    report = nightrun.json("report")
    [failure], [box], [mark], alarms = own("failures"), own("open_boxes"), own("marks"), own("alarms")
    assert {(alarm["job"], alarm["reason"]) for alarm in alarms} == {(jobs.bad, "failed"), (jobs.busy, "skipped")}
    assert [action["command"] for action in failure["actions"]] == ["hold", "off-hold"]
    assert (failure["now"], failure["succeeded"]) == (nightrun.status(jobs.bad), None)
    assert [(row["job"], row["count"]) for row in own("dropped")] == [(jobs.busy, 1)]
    assert any(reason["kind"] == "hold" for reason in box["reasons"])
    assert (mark["job"], mark["kind"], mark["comment"]) == (jobs.after, "hold", "ask first")
    assert r"(a \| &lt;b&gt;\\n# c)" in nightrun.cli("report", "--markdown")
    assert "ask first" in nightrun.cli("report", "--since", "1h")

    nightrun.do("ack", ids=[alarm["id"] for alarm in alarms])
    report = nightrun.get("report", since=report["until"])
    assert own("failures") == own("dropped") == own("alarms") == []
    assert own("marks") == [mark]
    nightrun.do("kill", jobs.box)
