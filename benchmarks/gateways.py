"""What a command costs at a gateway that does not decide, and what a scrape costs beside a long history."""

import asyncio
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import asyncpg

from installation import fresh_home, nightrun
from nightrun_cli.api import Api
from nightrun_infra.home import Home

JOBS, RUNS, WAITERS = 100_000, 1_000_000, 10_000
FIRST = 10**9
"""The services count from 1, and never meet these rows."""
ESTATE = """
locks: {ledger: {}}
jobs:
  first: {command: exit 0}
  last: {command: exit 0, agent: nowhere, locks: [ledger]}
  daily: {command: exit 0, schedule: {cron: "0 3 * * *"}}
"""


def copies(table: str, where: str, count: int, changes: str) -> str:
    return f"""
        INSERT INTO {table} SELECT copy.* FROM (SELECT model FROM {table} model WHERE {where} LIMIT 1) one,
        generate_series({FIRST}, {FIRST + count - 1}) n,
        jsonb_populate_record(model, jsonb_build_object({changes})) copy
    """


async def fill(url: str) -> None:
    job, waiter = f"'job', 'j' || n % {JOBS}", f"n + {RUNS}"
    needs = "'status', 'LOCK_WAIT', 'needs', jsonb_build_object('locks', ARRAY['l' || n % 500])"
    connection = await asyncpg.connect(url)
    for statement in (
        copies("dependencies.jobs", "name = 'first'", JOBS, "'name', 'j' || n"),
        copies("calendar.timers", "at > now()", JOBS, "'name', 'j' || n"),
        copies("dependencies.runs", "job = 'first'", RUNS, f"'id', n, {job}"),
        copies("dependencies.events", "cause = 'started'", RUNS, f"'id', -n, 'run', n, {job}"),
        copies("dependencies.runs", "job = 'last'", WAITERS, f"'id', {waiter}, {job}"),
        copies("locks.claims", "job = 'last'", WAITERS, f"'run', {waiter}, {needs}"),
        # The latest events, all of them starts of the last minutes.
        "UPDATE dependencies.events SET id = -id, time = now() WHERE id BETWEEN -1000010000 AND -1000000000",
        "VACUUM ANALYZE",
    ):
        await connection.execute(statement)
    await connection.close()


@contextmanager
def second_gateway(home: Home) -> Iterator[Api]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = dict(os.environ) | home.service_environment("gateway") | {"NIGHTRUN_PORT": str(port)}
    with home.log_file("second").open("w") as log:
        gateway = subprocess.Popen(
            [sys.executable, "-m", "nightrun_cli", "serve", "gateway"], env=variables, stderr=log
        )
    try:
        while gateway.poll() is None and "standing_by" not in home.log_file("second").read_text():
            time.sleep(0.1)
        yield Api(f"http://127.0.0.1:{port}", home.connection().token)
    finally:
        gateway.terminate()
        gateway.wait()


def report(title: str, work: Callable[[], object], times: int) -> None:
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    print(f"{title}: median {statistics.median(seconds) * 1000:.1f} ms", flush=True)


def main() -> None:
    with fresh_home() as path:
        home = Home(path)
        api, command = Api(home.config().url, home.connection().token), {"command": "set", "name": "A", "value": "1"}
        with second_gateway(home) as second:
            report("A command, at the deciding gateway", lambda: api.command(command), 200)
            report("A command, at another", lambda: second.command(command), 200)
        (estate := path.with_name("estate.yaml")).write_text(ESTATE)
        nightrun(path, "apply", str(estate))
        nightrun(path, "start", "first", "--wait")
        nightrun(path, "start", "last")
        report("A scrape, with no history", lambda: api.get_bytes("metrics"), 20)
        asyncio.run(fill(home.config().database_url))
        report(f"A scrape, with {JOBS:,} jobs, {RUNS:,} runs", lambda: api.get_bytes("metrics"), 20)


if __name__ == "__main__":
    main()
