"""Which tries count towards a job's history."""

import asyncio

import asyncpg

from nightrun_queries.runs import read_histories


def test_only_processes_that_succeeded_make_a_history(nightrun, jobs):
    jobs.define(slept="sleep 0.3", failed="exit 1", marked="exit 0", bypassed="exit 0")
    nightrun.do("noexec", jobs.bypassed)
    nightrun.do("set-status", job=jobs.marked, status="SUCCESS")
    for name, status in {"slept": "SUCCESS", "failed": "FAILURE", "bypassed": "SUCCESS"}.items():
        nightrun.do("start", jobs[name])
        nightrun.wait(jobs[name], status)

    async def read():
        connection = await asyncpg.connect(nightrun.home.config().database_url)
        try:
            return await read_histories(connection, {jobs.slept, jobs.failed, jobs.marked, jobs.bypassed})
        finally:
            await connection.close()

    [(job, history)] = asyncio.run(read()).items()
    assert job == jobs.slept
    assert 0.3 <= history.ordinary.usual.total_seconds() < history.ordinary.pessimistic.total_seconds()
