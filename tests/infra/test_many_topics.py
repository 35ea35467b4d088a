"""The links' reader and writer, on a real broker."""

import asyncio
import re
from collections import defaultdict
from contextlib import asynccontextmanager, closing

import pytest

from live.forgetful_proxy import ForgetfulProxy
from nightrun.runtime.kafka import brokers, clients, reader, writer
from nightrun_infra.home.config import SERVICES_USER
from nightrun_infra.kafka.provision import admin_of, settings_of


@pytest.fixture
def settings(running):
    yield (settings := settings_of(running.config().kafka_login(SERVICES_USER)))
    with admin_of(settings) as admin:
        admin.delete_topics([name for name in admin.list_topics() if name.startswith("many")])


def create(settings, names):
    with admin_of(settings) as admin:
        admin.create_topics({name: {"num_partitions": 1} for name in names}, wait_for_metadata=True)


async def until(holds, meanwhile=lambda: None):
    async with asyncio.timeout(60):
        while not holds():
            meanwhile()
            await asyncio.sleep(0.02)


@asynccontextmanager
async def both_ends(settings, own, others=None):
    taken = defaultdict(list)
    with closing(brokers.Brokers(settings)) as cluster:
        source, sink = reader.Reader(cluster, [own], 30, others), writer.Writer(cluster)
        await source.start()
        async with asyncio.TaskGroup() as tasks:
            reading = tasks.create_task(source.run(lambda topic, _, record: taken[topic].append(record)))
            writing = tasks.create_task(sink.run())
            yield sink.write, taken
            reading.cancel()
            writing.cancel()


async def test_topics_that_come_go_or_flood_do_not_disturb_their_neighbours(settings, monkeypatch):
    monkeypatch.setattr(reader, "_LIST_EVERY", 0.2)
    own, late, *names = ["many-own", *(f"many.{number}" for number in range(8))]
    create(settings, [own, *names])
    async with clients.producer(settings) as producer:
        for name in (own, *names):  # A broker lists a topic before it leads it, and the writer does not try again.
            await producer.send_and_wait(name, b"led")
    others = reader.Others(re.compile(r"many\.[0-9]"), in_a_lane=3, wait=30)
    async with both_ends(settings, own, others) as (write, taken):
        records = [b"%d" % number for number in range(30)]
        for record in records:
            for name in (own, *names):
                write(name, record)
            await asyncio.sleep(0.002)
        await until(lambda: sum(map(len, taken.values())) >= 8 * len(records))
        assert taken == dict.fromkeys((own, *names), records)

        flooded, gone, large, *_ = names
        taken.clear()
        async with clients.producer(settings) as producer:
            await producer.send(large, b"x" * 3 * 2**20)
            await until(lambda: taken[large], lambda: write(flooded, b"y" * 100_000))
        assert list(map(len, taken[large])) == [3 * 2**20]

        with admin_of(settings) as admin:
            admin.delete_topics([gone])
        await until(lambda: b"still" in taken[large], lambda: (write(gone, b"lost"), write(large, b"still")))
        await asyncio.to_thread(create, settings, [gone, late])
        for name in (gone, late):
            await until(lambda name=name: b"back" in taken[name], lambda name=name: write(name, b"back"))
        assert not taken[names[-1]], "nothing is read twice when the lanes are drawn again"


async def test_forgotten_connections_are_replaced_without_waiting_out_the_fetch(running, settings, monkeypatch):
    create(settings, ["many-quiet"])
    with ForgetfulProxy(running.config().ports.kafka) as proxy:
        connect = brokers.create_conn
        monkeypatch.setattr(brokers, "create_conn", lambda host, _, **options: connect(host, proxy.port, **options))
        async with both_ends(settings, "many-quiet") as (write, taken):
            write("many-quiet", b"before")
            await until(lambda: taken["many-quiet"])
            monkeypatch.setattr(brokers, "ANSWER_WITHIN", 0.5)
            monkeypatch.setattr(writer, "_CONFIRM_EVERY", 0.1)
            proxy.forget()
            async with asyncio.timeout(25):
                await until(lambda: b"after" in taken["many-quiet"], lambda: write("many-quiet", b"after"))
