import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from live.waiting import PATIENCE, until
from nightrun_cli.commands.installation import diagnosis


def metric(nightrun, name, /, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(nightrun.http.get("metrics").raise_for_status().text)
    samples = [each for family in families for each in family.samples if each.name == f"nightrun_{name}"]
    return sum(each.value for each in samples if labels.items() <= each.labels.items())


def test_metrics_show_who_runs_and_who_waits_and_name_no_job(nightrun, jobs):
    jobs.apply("""
locks: {@ledger: {}}
jobs:
  @first: {command: @GATE, locks: [@ledger]}
  @second: {command: exit 0, locks: [@ledger]}
""")
    nightrun.do("start", jobs.first)
    nightrun.wait(jobs.first, "RUNNING")
    nightrun.do("start", jobs.second)
    nightrun.wait(jobs.second, "LOCK_WAIT")
    assert metric(nightrun, "waiters", kind="lock", name=jobs.ledger) == 1
    assert metric(nightrun, "runs_waiting", status="LOCK_WAIT") >= 1
    assert metric(nightrun, "agent_running", agent="localhost") >= 1
    assert metric(nightrun, "start_delay_seconds", stat="most") > 0
    assert metric(nightrun, "service_active") == 5
    scraped = nightrun.http.get("metrics", headers={"Authorization": f"Bearer {nightrun.token('viewer')}"})
    assert "nightrun_paused 0" in scraped.text
    assert jobs.first not in scraped.text
    jobs.open_gate()
    nightrun.wait(jobs.second, "SUCCESS")
    assert metric(nightrun, "waiters", name=jobs.ledger) == 0


def test_lag_shows_the_service_that_is_stuck(nightrun, jobs):
    jobs.define(load="exit 0")
    with nightrun.frozen("notifier"), nightrun.frozen("locks"):
        nightrun.topics.publish({"id": jobs.start, "command": "start", "job": jobs.load})
        until(lambda: metric(nightrun, "link_unacknowledged", sender="dependencies", receiver="locks"))
        assert metric(nightrun, "notifier_unread") > 0
        assert metric(nightrun, "command_lag_seconds") > 0
    until(lambda: metric(nightrun, "link_unacknowledged") + metric(nightrun, "notifier_unread") == 0)


def test_a_services_dead_letter_reaches_the_topic_without_its_token(nightrun, jobs):
    token, before = nightrun.token("admin"), metric(nightrun, "dead_letters", service="locks")
    letter = (jobs.letter, datetime.now(UTC), f"Ready {token}", "ValueError()")
    nightrun.sql("INSERT INTO locks.dead_letters VALUES ($1, $2, $3, $4)", *letter)
    [record] = nightrun.private_topics.wait("nightrun.dead", letter=jobs.letter)
    assert (record.value["service"], record.value["value"]) == ("locks", "Ready ***")
    assert metric(nightrun, "dead_letters", service="locks") == before + 1


def test_a_services_dead_letter_is_an_error_that_is_raised_once(nightrun, jobs):
    def told():
        return nightrun.get("notifications", selector=f"reason = 'dead_letter' AND message LIKE '%{jobs['%']}'")

    insert = "INSERT INTO calendar.dead_letters VALUES ($1, now(), $2, 'ValueError()')"
    nightrun.sql(insert, jobs.about_a_letter, repr("SetAside {}"))
    nightrun.sql(insert, jobs.first, repr("Due private"))
    until(told)
    nightrun.kill("notifier")
    nightrun.sql(insert, jobs.second, repr("Due private"))
    first, second = until(told, lambda rows: jobs.second in rows[-1]["message"])
    assert (first["type"], second["type"]) == ("ERROR", "ERROR")
    assert f"{jobs.first} in the table calendar.dead_letters" in first["message"]
    assert "private" not in first["message"]
    nightrun.topics.wait("nightrun.notifications", id=second["id"])


def doctor(nightrun, **variables):
    """Other tests may have left faults, so the exit status is only held to what was found."""
    command = nightrun.begin("doctor", "--json", **variables)
    findings = json.loads(command.communicate(timeout=PATIENCE)[0])
    assert command.returncode == any(row["level"] == "fault" for row in findings)
    assert all(row["cure"] for row in findings if row["level"] != "ok")
    return findings


def said(findings, check, level):
    return " ".join(row["message"] for row in findings if (row["check"], row["level"]) == (check, level))


def test_doctor_needs_only_a_viewers_token_and_finds_what_is_amiss(nightrun, jobs):
    jobs.apply("calendars: {@old: {dates: [2020-01-01]}}")
    nightrun.do("pause", comment=jobs.why)
    try:
        findings = doctor(nightrun, NIGHTRUN_URL=nightrun.connection["url"], NIGHTRUN_TOKEN=nightrun.token("viewer"))
    finally:
        nightrun.do("resume")
    assert all(said(findings, check, "ok") for check in ("round trip", "services", "lag"))
    assert jobs.why in said(findings, "pause", "warning")
    assert f"{jobs.old} ran out" in said(findings, "calendars", "warning")
    assert "token" in said(doctor(nightrun, NIGHTRUN_TOKEN="wrong"), "gateway", "fault")


def test_a_round_trip_ends_only_once_it_has_been_to_each_service(nightrun):
    with ThreadPoolExecutor() as threads:
        with nightrun.frozen("calendar"):
            trip = threads.submit(nightrun.http.post, "ping")
            until(lambda: metric(nightrun, "link_unacknowledged", receiver="calendar"))
            until(lambda: not metric(nightrun, "link_unacknowledged", receiver="locks"))
            assert not trip.done()
        assert trip.result().json()["accepted"]


def test_doctor_reads_faults_from_vital_signs(nightrun):
    vitals, now = nightrun.get("vitals"), datetime.now(UTC)
    vitals["services"][0] |= {"active": 0, "timer_seconds": 90}
    vitals["agents"] = [{"agent": "far", "state": "silent", "running": 2, "clock_ahead": 40}]
    vitals["channels"] = [{"channel": "pager", "failing": True, "backlog": 3}]
    for check, words in {
        diagnosis.services: "no instance of calendar",
        diagnosis.lag: "90 s for calendar",
        diagnosis.agents: "far is silent",
        diagnosis.channels: "pager failed",
    }.items():
        assert any(each.level == "fault" and words in each.message for each in check(vitals))
    later = now + timedelta(hours=1)
    host, agent = diagnosis.clocks(vitals, later, later)
    assert "this host" in host.message
    assert "far seems 40 s ahead" in agent.message


def test_the_alert_rules_name_only_metrics_that_there_are(nightrun):
    rules = (Path(__file__).parents[3] / "infra" / "monitoring" / "alerts.yml").read_text()
    given = re.findall(r"# TYPE (\w+)", nightrun.http.get("metrics").text)
    assert set() < set(re.findall(r"nightrun_\w+", rules)) <= set(given)
