from datetime import UTC, datetime

from prometheus_client.parser import text_string_to_metric_families

from live.waiting import until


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
