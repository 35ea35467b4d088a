"""What a command costs at a gateway that does not decide, and what a scrape costs beside a long history."""

import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from estates.history import add_history, copy_rows
from harness.database import connected
from harness.installation import fresh_home, nightrun, second_instance
from nightrun_cli.api import Api
from nightrun_infra.home.folder import Home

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


def fill(url: str) -> None:
    """By SQL alone, as only the gateway's queries are timed."""
    jobs, waiters = (f"SELECT generate_series({FIRST}, {FIRST + count - 1}) AS n" for count in (JOBS, WAITERS))
    name, job = {"name": "'j' || n"}, {"job": f"'j' || n % {JOBS}"}
    needs = {"status": "'LOCK_WAIT'", "needs": "jsonb_build_object('locks', ARRAY['l' || n % 500])"}
    recent = {"id": "n", "run": "n", "time": "now()"}
    with connected(url) as database:
        copy_rows(database, "dependencies.definitions", "name = 'first'", jobs, name)
        copy_rows(database, "dependencies.jobs", "name = 'first'", jobs, name)
        copy_rows(database, "calendar.timers", "at > now() LIMIT 1", jobs, name)
        add_history(url, "first", RUNS)
        copy_rows(database, "dependencies.runs", "job = 'last' AND id > 0", waiters, job | {"id": "n"})
        copy_rows(database, "locks.claims", "job = 'last'", waiters, job | needs | {"run": "n"})
        # The latest events, all of them starts of the last minutes.
        copy_rows(database, "dependencies.events", "cause = 'started' AND id > 0", waiters, job | recent)
        database.execute("VACUUM ANALYZE")


@contextmanager
def second_gateway(home: Home) -> Iterator[Api]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with second_instance(home, "gateway", "standing_by", NIGHTRUN_PORT=str(port)):
        yield Api(f"http://127.0.0.1:{port}", home.connection().token)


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
        fill(home.config().database_url)
        report(f"A scrape, with {JOBS:,} jobs, {RUNS:,} runs", lambda: api.get_bytes("metrics"), 20)


if __name__ == "__main__":
    main()
