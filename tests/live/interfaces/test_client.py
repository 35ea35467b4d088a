import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from live.waiting import PATIENCE, until
from nightrun.client import BlockingClient, Client, NightrunError, Redelivery, Refused, Unreachable

EXAMPLES = Path(__file__).parents[3] / "examples"
DEAD = "nightrun.notifications.dead"
DIES = """
import os, signal, sys
from nightrun.client import BlockingClient, Client
die = lambda delivery: os.kill(os.getpid(), signal.SIGKILL)
BlockingClient(Client.from_environment()).consume(die, sys.argv[1], selector=sys.argv[2])
"""


@pytest.fixture
def client(nightrun):
    return Client.from_connection(nightrun.connection)


@pytest.fixture
def own(jobs):
    return f"job LIKE '{jobs['%']}'"


@pytest.fixture
def fail(nightrun, jobs):
    """Makes a job of each name fail, and returns the ids of the notifications."""

    def fail(*names):
        jobs.define(**dict.fromkeys(names, "exit 1"))
        for name in names:
            nightrun.do("force-start", jobs[name])
        selector = f"job IN ({', '.join(repr(jobs[name]) for name in names)})"
        rows = until(lambda: nightrun.get("notifications", selector=selector), lambda rows: len(rows) == len(names))
        return [row["id"] for row in rows]

    return fail


@contextmanager
def python(nightrun, *words):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTRUN_")}
    environment["NIGHTRUN_HOME"] = str(nightrun.home.path)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *map(str, words)], env=environment, text=True, **pipes) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))


async def take(opening, count):
    found = []
    async with opening as subscription:
        while len(found) < count:
            delivery = await subscription.receive()
            found.append((delivery.notification.id, delivery.count))
            assert await delivery.ack()
    return found


def test_a_command_acts_once_for_its_id_and_not_after_its_time(nightrun, jobs, client):
    jobs.define(load="@MARK", late="@MARK")
    command = BlockingClient(client).command
    first = command("force-start", job=jobs.load, id=jobs.once)
    assert first.accepted
    assert command("force-start", job=jobs.load, id=jobs.once) == first
    with pytest.raises(NightrunError, match="did you mean"):
        command("force-strat", job=jobs.load)
    with nightrun.frozen("gateway"), pytest.raises(Unreachable, match="unknown"):
        command("force-start", job=jobs.late, id=jobs.slow, timeout=0.1)
    assert not nightrun.topics.wait("nightrun.replies", id=jobs.slow)[0].value["accepted"]
    nightrun.wait(jobs.load, "SUCCESS")
    assert jobs.ran() == ["load"]


def test_a_durable_subscriber_receives_all_that_it_missed_and_nothing_from_before(jobs, client, own, fail):
    fail("before")
    run(take(client.subscribe(jobs.desk, selector=own), 0))
    a, b, c = fail("a", "b", "c")
    assert run(take(client.subscribe(jobs.desk, selector=own), 2)) == [(a, 1), (b, 1)]
    assert run(take(client.subscribe(jobs.desk, selector=own), 1)) == [(c, 1)]
    fail("dropped")
    run(client.unsubscribe(jobs.desk))
    run(take(client.subscribe(jobs.desk, selector=own), 0))
    [later] = fail("later")
    assert run(take(client.subscribe(jobs.desk, selector=own), 1)) == [(later, 1)]


def test_what_killed_its_consumer_is_delivered_again_and_counts_towards_the_limit(nightrun, jobs, client, own, fail):
    run(take(client.subscribe(jobs.desk, selector=own), 0))
    poison, after = fail("a", "b")
    with python(nightrun, "-c", DIES, jobs.desk, own) as consumer:
        assert consumer.wait() == -signal.SIGKILL

    async def stop_without_acknowledging():
        async with client.subscribe(jobs.desk, selector=own) as subscription:
            return await subscription.receive()

    again = run(stop_without_acknowledging())
    assert (again.notification.id, again.count, again.redelivered) == (poison, 2, True)
    assert run(take(client.subscribe(jobs.desk, selector=own, redelivery=Redelivery(limit=2)), 1)) == [(after, 1)]
    [dead] = nightrun.topics.read(DEAD, subscription=jobs.desk)
    assert (dead.value["id"], dead.value["deliveries"]) == (poison, 2)
    assert "without acknowledging" in dead.value["error"]


def test_a_handler_that_keeps_failing_sends_the_notification_to_the_dead_letters(nightrun, jobs, client, own, fail):
    counts = []

    async def handler(delivery):
        counts.append(delivery.count)
        raise KeyError("no such desk")

    async def consume():
        async with client.subscribe(selector=own, redelivery=Redelivery(limit=3, delay=0)) as subscription:
            consuming = asyncio.create_task(subscription.consume(handler))
            await asyncio.to_thread(fail, "a")
            found = await asyncio.to_thread(nightrun.topics.wait, DEAD, job=jobs.a)
            consuming.cancel()
            return found

    [dead] = run(consume())
    assert counts == [1, 2, 3]
    assert (dead.value["error"], dead.headers["reason"]) == ("KeyError: 'no such desk'", "failed")


def test_the_consumers_of_a_queue_work_at_once_and_get_each_notification_once(jobs, client, own, fail):
    run(take(client.queue(jobs.work, selector=own), 0))
    with pytest.raises(Refused, match="share one selector"):
        run(take(client.queue(jobs.work), 0))
    raised = fail(*"abcdefghijklmnop")
    seen = []

    async def share():
        working, both, finished = set(), asyncio.Event(), asyncio.Event()

        async def consume(name):
            async with client.queue(jobs.work, selector=own) as queue:
                async for delivery in queue:
                    working.add(name)
                    if len(working) == 2:
                        both.set()
                    await both.wait()
                    assert await delivery.ack()
                    seen.append(delivery.notification.id)
                    if len(seen) == len(raised):
                        finished.set()

        async with asyncio.TaskGroup() as tasks:
            consumers = [tasks.create_task(consume(name)) for name in "ab"]
            await finished.wait()
            for consumer in consumers:
                consumer.cancel()

    run(share())
    assert sorted(seen) == raised


def test_follow_prints_what_its_subscription_missed_and_stops_cleanly(nightrun, jobs, own, fail):
    words = ("-m", "nightrun_cli", "notifications", "--follow", "--subscription", jobs.desk, "--selector", own)
    with python(nightrun, *words) as follower:
        assert "Following" in follower.stderr.readline()
        fail("a")
        assert f"ERROR  failed  {jobs.a}" in follower.stdout.readline()
        follower.send_signal(signal.SIGINT)
        assert (follower.wait(), follower.stderr.read()) == (0, "")
    fail("b")
    with python(nightrun, *words, "--json") as follower:
        assert [json.loads(follower.stdout.readline())] == nightrun.get("notifications", selector=own, limit=1)
        follower.terminate()
        assert follower.wait() == 0
    assert "character 7" in nightrun.cli("notifications", "--follow", "--selector", "job = ", status=1)


def test_operators_acknowledge_notifications(nightrun, own, fail):
    a, b, c = fail("a", "b", "c")
    assert "no notification 999999" in nightrun.cli("ack", a, 999_999, status=1)
    assert nightrun.topics.command("ack", ids=[b])["accepted"]
    assert "1 had been" in nightrun.cli("ack", a, b, "--comment", "disk replaced")
    assert "by admin (disk replaced)" in nightrun.cli("notifications", "--selector", f"id = {a}")
    assert nightrun.get("notifications", selector=f"id = {b}")[0]["acknowledged"]["by"] == "kafka"
    assert [row["id"] for row in nightrun.json("notifications", "--unacknowledged", "--selector", own)] == [c]
    nightrun.do("ack", all=True)
    assert nightrun.get("notifications", selector=own, unacknowledged=True) == []


def test_the_example_consumer_hears_of_the_job_that_the_example_publisher_starts(nightrun, jobs):
    jobs.define(load="exit 1")
    with python(nightrun, EXAMPLES / "consumer.py", jobs.tickets) as consumer:
        assert consumer.stdout.readline() == "subscribed\n"
        with python(nightrun, EXAMPLES / "publisher.py", jobs.load, jobs.request) as publisher:
            assert publisher.wait() == 0
        assert any(jobs.load in line for line in consumer.stdout)
