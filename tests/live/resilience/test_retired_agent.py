"""An agent whose topics are gone delays nobody else."""

from live.waiting import until
from nightrun import topics
from nightrun_infra.home.config import SERVICES_USER
from nightrun_infra.kafka.provision import admin_of, settings_of


def test_others_work_on_and_its_work_waits_for_its_topics(nightrun, jobs):
    name = jobs.retired.replace("_", "-")
    stranded = "".join(f"  @far{number}: {{command: '@MARK', agent: {name}}}\n" for number in range(8))
    chain = "".join(f"  @near{n}: {{command: exit 0, condition: s(@near{n - 1})}}\n" for n in range(1, 6))
    with nightrun.agent(name):
        jobs.apply("jobs:\n  @near0: {command: exit 0}\n" + stranded + chain)
    with admin_of(settings_of(nightrun.home.config().kafka_login(SERVICES_USER))) as admin:
        admin.delete_topics([*topics.agent_reads(name), *topics.agent_writes(name)])
    # It still counts as present, so each of these is sent to it.
    for number in range(8):
        nightrun.do("start", jobs[f"far{number}"])
    until(lambda: nightrun.log("locks", event="topic_unavailable", topic=topics.inbox(topics.agent_peer(name))))
    nightrun.do("start", jobs.near0)
    nightrun.wait(jobs.near5, "SUCCESS")
    assert jobs.ran() == []

    with nightrun.agent(name):
        for number in range(8):
            nightrun.wait(jobs[f"far{number}"], "SUCCESS")
    assert sorted(jobs.ran()) == [f"far{number}" for number in range(8)]
    given = [row for row in nightrun.get("audit", limit=1000) if row["fields"].get("agent") == name]
    assert [(row["command"], row["actor"][:5]) for row in given] == [("add-agent", "host:")] * 2
