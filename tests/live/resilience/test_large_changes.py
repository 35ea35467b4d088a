"""A large revision's rows are written ahead of its acceptance, which still happens whole or not at all."""

import asyncio
import os
import random
import signal
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import asyncpg
import pytest

from live.waiting import until
from nightrun.model.estate import LARGE_REVISION
from nightrun.runtime.postgres import database, url
from nightrun.runtime.postgres.ahead import WritingAhead
from nightrun.runtime.postgres.store import Store
from nightrun.tables import Foreseen, Table

AHEAD = "SELECT wait_event_type FROM pg_stat_activity WHERE application_name LIKE 'nightrun.% ahead'"
COUNTS = """
    SELECT (SELECT count(*) FROM dependencies.jobs WHERE starts_with(name, $1)) AS jobs,
           (SELECT count(*) FROM dependencies.definitions WHERE starts_with(name, $1)) AS definitions,
           (SELECT count(*) FROM gateway.definitions WHERE starts_with(name, $1)) AS in_force
"""


@dataclass
class Row:
    name: str
    value: int


@asynccontextmanager
async def trial(nightrun):
    """A service of the test's own, with one table."""
    connection = await database.open_connection(url.parse(nightrun.home.config().database_url))
    try:
        await connection.execute("""
            CREATE SCHEMA trial; CREATE TABLE trial.rows (name text PRIMARY KEY, value integer);
            INSERT INTO nightrun.epochs VALUES ('trial', 0)
        """)
        yield await Store.take_over(connection, "trial"), Table("rows", Row, "name")
    finally:
        await Store.take_over(connection, "trial")
        await connection.execute("DROP SCHEMA trial CASCADE; DELETE FROM nightrun.epochs WHERE service = 'trial'")
        connection.terminate()


async def stored(store):
    return {name: Row(name, value) for name, value in await store.connection.fetch("SELECT * FROM trial.rows")}


def test_whatever_was_foreseen_a_commit_stores_its_own_changes_and_no_others(nightrun):
    async def play():
        chance, joined = random.Random(1), 0
        async with trial(nightrun) as (store, table):
            ahead = WritingAhead(store)
            for _ in range(30):
                names = chance.sample("abcdefgh", 3)
                guesses = [Foreseen(table, Row(name, chance.randrange(2)), chance.random() < 0.3) for name in names]
                await ahead.begin(guesses)
                [second] = await store.connection.fetch(
                    "SELECT backend_xid FROM pg_stat_activity WHERE application_name = 'nightrun.trial ahead' "
                    "ORDER BY backend_start DESC LIMIT 1"
                )
                for touched in (chance.sample("abcdefgh", 1), [*names, *chance.sample("abcdefgh", 1)]):
                    for name in touched:
                        if name in table and chance.random() < 0.3:
                            table.delete(name)
                        else:
                            table.put(Row(name, chance.randrange(2)))
                    await ahead.commit([table])
                    assert await stored(store) == table.rows
                    assert not (table.written or table.deleted)
                joined += await store.connection.fetchval("SELECT true FROM trial.rows WHERE xmin = $1", *second) or 0
        return joined

    assert 5 < asyncio.run(play()) < 30


def test_a_commit_that_leaves_out_a_foreseen_table_stores_nothing_of_it(nightrun):
    async def play():
        async with trial(nightrun) as (store, table):
            await store.connection.execute("CREATE TABLE trial.others (LIKE trial.rows INCLUDING ALL)")
            ahead, others = WritingAhead(store), Table("others", Row, "name")
            await ahead.begin([Foreseen(table, Row("a", 1)), Foreseen(others, Row("b", 1))])
            others.put(Row("b", 1))
            await ahead.commit([others])
            return await stored(store), await store.connection.fetchval("SELECT name FROM trial.others")

    assert asyncio.run(play()) == ({}, "b")


def test_an_instance_that_is_replaced_while_it_writes_ahead_holds_up_nothing_and_stores_nothing(nightrun):
    async def play():
        async with trial(nightrun) as (store, table):
            ahead, row = WritingAhead(store), Row("a", 1)
            await ahead.begin([Foreseen(table, replace(row))])
            await asyncio.wait_for(Store.take_over(store.connection, "trial"), 10)
            table.put(row)
            with pytest.raises(asyncpg.RaiseError, match="has taken over"):
                await ahead.commit([table])
            return await stored(store)

    assert asyncio.run(play()) == {}


def test_a_large_change_is_whole_through_kills_and_leaves_nothing_when_it_is_refused(nightrun, jobs):
    def counts():
        return set(nightrun.sql(COUNTS, jobs.j)[0].values())

    async def kill_half_way():
        """Each service comes to wait for the last job's row, with all others written."""
        connection, last = await asyncpg.connect(nightrun.home.config().database_url), jobs[f"j{LARGE_REVISION}"]
        await connection.execute(f"""
            BEGIN; INSERT INTO dependencies.definitions VALUES ('{last}', 0, '{{}}');
            INSERT INTO gateway.definitions VALUES ('jobs', '{last}', '{{}}', '{{}}')
        """)
        applying = nightrun.begin("apply", path)
        await asyncio.to_thread(until, lambda: nightrun.sql(AHEAD) == [{"wait_event_type": "Lock"}] * 2)
        assert await asyncio.to_thread(counts) == {0}
        for service in ("dependencies", "gateway"):
            os.kill(pids[service], signal.SIGKILL)
        await connection.close()
        return applying

    text = "".join(f"  @j{number}:\n    command: @MARK; @GATE\n" for number in range(LARGE_REVISION + 1))
    path, pids = jobs.write(f"jobs:\n{text}"), nightrun.pids()
    with asyncio.run(kill_half_way()) as applying:
        applying.communicate()
    assert (applying.returncode, counts()) == (0, {LARGE_REVISION + 1})
    until(nightrun.pids, lambda now: now.keys() == pids.keys())
    everything = [jobs[f"j{number}"] for number in range(LARGE_REVISION + 1)]
    nightrun.do("start", jobs.j7)
    assert "is unfinished" in nightrun.cli("delete", *everything, status=1)
    until(lambda: not nightrun.sql(AHEAD))
    assert counts() == {LARGE_REVISION + 1}
    jobs.open_gate()
    nightrun.wait(jobs.j7, "SUCCESS")
    nightrun.do("delete", jobs=everything)
    assert (counts(), jobs.ran()) == ({0}, ["j7"])
    assert [len(nightrun.log(service, event="written_ahead")) for service in ("dependencies", "gateway")] == [2, 1]
