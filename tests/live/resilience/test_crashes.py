"""Whatever dies, no job is lost and none runs twice. The judge is what the jobs wrote themselves."""

import os
import signal
from datetime import UTC, datetime

import pytest

from live.waiting import until
from nightrun.messages.commands import ForceStart
from nightrun.messages.replies import Reply
from nightrun.messages.services import Answer
from nightrun_gateway.rules.commands import Submit, Unreadable

LINKS = [f"link{number}" for number in range(30)]


def start_chain(nightrun, jobs):
    """Its last job fails, for a notification. The one before waits, so the chain cannot end ahead of the crash."""
    endings = {LINKS[-2]: "; @GATE", LINKS[-1]: "; exit 1"}
    text = "jobs:\n"
    for before, link in zip([None, *LINKS], LINKS, strict=False):
        text += f"  @{link}:\n    command: @MARK{endings.get(link, '')}\n"
        text += f"    condition: s(@{before})\n" if before else ""
    jobs.apply(text)
    nightrun.do("start", jobs.link0)
    until(lambda: len(jobs.ran()) >= 5)


def finish_chain(nightrun, jobs):
    jobs.open_gate()
    last = jobs[LINKS[-1]]
    nightrun.topics.wait("nightrun.events", job=last, status="FAILURE")
    nightrun.topics.wait("nightrun.notifications", job=last, type="ERROR")
    assert jobs.ran() == LINKS
    runs = nightrun.get("runs", pattern=jobs["link*"])
    assert [run["exit_code"] for run in runs] == [0] * (len(LINKS) - 1) + [1]
    assert len([each for each in nightrun.get("notifications") if each["job"] == last]) == 1


def published(nightrun, topic):
    """By id. A record may come twice, but an id never has two values, and none is missing."""
    by_id = {}
    for record in nightrun.topics.read(topic):
        assert by_id.setdefault(record.value["id"], record.value) == record.value
    assert list(by_id) == list(range(1, len(by_id) + 1))
    return by_id


@pytest.mark.parametrize(
    "program", ["gateway", "calendar", "dependencies", "locks", "executor", "notifier", "postgres"]
)
def test_a_chain_outlives_kill_9(nightrun, jobs, program):
    with nightrun.crash(program):
        start_chain(nightrun, jobs)
    finish_chain(nightrun, jobs)
    assert published(nightrun, "nightrun.events")
    assert published(nightrun, "nightrun.notifications")


def test_a_chain_and_the_public_topics_outlive_the_loss_of_all_of_kafkas_data(nightrun, jobs):
    jobs.define(early="exit 1")
    nightrun.do("start", jobs.early)
    nightrun.topics.wait("nightrun.notifications", job=jobs.early)
    before = {topic: published(nightrun, topic) for topic in ("nightrun.events", "nightrun.notifications")}
    with nightrun.crash("kafka") as broker:
        start_chain(nightrun, jobs)
        os.kill(broker, signal.SIGSTOP)
        nightrun.home.kafka_data.rename(jobs.folder / "lost")
    finish_chain(nightrun, jobs)
    for topic, records in before.items():
        assert records.items() <= published(nightrun, topic).items()


def test_down_and_a_paused_up_leave_a_running_job_its_process_output_and_exit_code(nightrun, jobs):
    jobs.define(long="@MARK; echo before; @GATE; echo after; exit 7", later="exit 0")
    nightrun.do("start", jobs.long)
    until(jobs.ran)
    nightrun.cli("down")
    try:
        assert "nightrun up" in nightrun.cli("status", status=3)
        nightrun.cli("hold", jobs.long, status=3)
        nightrun.cli("ps", status=3)
    finally:
        nightrun.up("--paused")
    try:
        assert "paused by up --paused" in nightrun.cli("status", jobs.long)
        nightrun.do("start", jobs.later)
        assert nightrun.status(jobs.later) == "QUE_WAIT"
    finally:
        nightrun.do("resume")
    nightrun.wait(jobs.later, "SUCCESS")
    for service in ("dependencies", "locks"):
        nightrun.kill(service)
    assert nightrun.get("pause")["paused"] is None
    nightrun.cli("start", jobs.later, "--wait")
    nightrun.wait(jobs.long, "RUNNING")
    jobs.open_gate()
    nightrun.wait(jobs.long, "FAILURE")
    assert [run["exit_code"] for run in nightrun.json("runs", jobs.long)] == [7]
    assert nightrun.cli("logs", jobs.long) == "before\nafter\n"
    assert jobs.ran() == ["long"]


def test_a_frozen_executor_makes_a_run_unknown_until_it_brings_the_true_result(nightrun, jobs):
    jobs.define(long="@MARK; @GATE; exit 3")
    nightrun.do("start", jobs.long)
    nightrun.wait(jobs.long, "RUNNING")
    with nightrun.frozen("executor"):
        jobs.open_gate()
        nightrun.wait(jobs.long, "UNKNOWN")
        nightrun.cli("force-start", jobs.long, status=1)
        nightrun.topics.wait("nightrun.notifications", job=jobs.long, reason="agent_silent")
    nightrun.wait(jobs.long, "FAILURE")
    assert [run["exit_code"] for run in nightrun.get("runs", pattern=jobs.long)] == [3]
    assert jobs.ran() == ["long"]


def test_messages_that_the_rules_or_the_database_refuse_are_dead_lettered_and_block_nothing(nightrun, jobs):
    jobs.define(load="@MARK")
    # No user can send the bad ones, so they are planted as timers, which fall due in one batch with a good one.
    planted = {
        "a": Answer(reply=Reply(id=jobs.unasked, accepted=True, message="")),
        "b": Submit(id=jobs.good, by="test", role="operator", command=ForceStart(job=jobs.load)),
        "c": Unreadable(error=jobs.unstorable, value="\0"),
    }
    with nightrun.crash("gateway"):
        for name, message in planted.items():
            nightrun.sql("INSERT INTO gateway.timers VALUES ($1, $2, $3)", name, datetime.now(UTC), message.encode())
    nightrun.wait(jobs.load, "SUCCESS")
    assert [reply.value["accepted"] for reply in nightrun.topics.wait("nightrun.replies", id=jobs.good)] == [True]
    assert jobs.ran() == ["load"]
    query = "SELECT error FROM gateway.dead_letters WHERE strpos(message, $1) > 0"
    [raised], [refused] = nightrun.sql(query, jobs.unasked), nightrun.sql(query, jobs.unstorable)
    assert "KeyError" in raised["error"]
    assert "UntranslatableCharacter" in refused["error"]
    assert nightrun.sql("SELECT FROM gateway.timers WHERE name = ANY($1)", list(planted)) == []
    assert not nightrun.log("gateway", event="batch_not_undone")
