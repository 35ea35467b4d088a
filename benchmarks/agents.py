"""What many agents cost: when idle, in a chain's gap, and when many jobs are due in the same second.

The agents are those of `harness/agent_crowd.py`, and log in over TLS as remote ones do. Their own processor time is
left out, but they share the machine's cores with the scheduler.
"""

import argparse
import asyncio
import json
import resource
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from aiokafka import TopicPartition

from comparison.workloads import count_stamps, measure, read_stamps
from harness.installation import SLOTS, fresh_folder, nightrun
from harness.usage import cpu_percent, family, pss_mebibytes
from harness.waiting import wait_until
from nightrun import topics
from nightrun.links import Envelope
from nightrun.messages.agent import Start
from nightrun.messages.base import decode
from nightrun.runtime.kafka import clients
from nightrun_cli.api import Api
from nightrun_infra.agents import add_agent
from nightrun_infra.kafka.provision import settings_of
from nightrun_infra.servers import Servers
from systems.base import Work
from systems.nightrun import Nightrun

_PROCESSES = 2
_CHAIN = 100
_POOL = 50
_LOGINS = """
    INSERT INTO nightrun.agent_logins
    SELECT name, 'agent.' || name || '.0', md5(random()::text), trusts
    FROM unnest($1::text[]) AS name, (SELECT trusts FROM nightrun.agent_logins LIMIT 1) AS first
    ON CONFLICT DO NOTHING
"""
_PRESENT = "SELECT count(*) FROM locks.agents WHERE generation > $1 AND NOT silent AND name = ANY($2)"
_UNFINISHED = "SELECT count(*) FROM locks.claims"


def timed(title: str, work: Callable[[], object]) -> None:
    began = time.monotonic()
    work()
    print(f"{title}: {time.monotonic() - began:.2f} s", flush=True)


async def make_logins(system: Nightrun, names: list[str]) -> list[dict[str, str]]:
    """One by `add-agent`'s code, and the rest at once, as when Kafka has lost its data."""
    servers = Servers.of(system.home.config())
    first = await add_agent(servers, names[0], remote=True)
    async with servers.database() as database:
        await database.execute(_LOGINS, names)
        rows = await database.fetch("SELECT * FROM nightrun.agent_logins WHERE agent = ANY($1) ORDER BY agent", names)
    await servers.prepare()
    return [
        replace(first, username=row["username"], password=row["password"]).variables()
        | {"NIGHTRUN_AGENT": row["agent"], "NIGHTRUN_SPOOL": str(system.folder), "NIGHTRUN_SLOTS": str(SLOTS)}
        for row in rows
    ]


@contextmanager
def crowd(system: Nightrun, logins: list[dict[str, str]]) -> Iterator[None]:
    command, began = [sys.executable, str(Path(__file__).parent / "harness" / "agent_crowd.py")], time.time_ns() // 1000
    with ExitStack() as running, (system.folder / "starts").open("a") as starts:
        for first in range(min(_PROCESSES, len(logins))):
            child = running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=starts, text=True))
            running.callback(child.terminate)
            assert child.stdin
            json.dump(logins[first::_PROCESSES], child.stdin)
            child.stdin.close()
        names = [login["NIGHTRUN_AGENT"] for login in logins]
        wait_until(lambda: system.database.value(_PRESENT, began, names) == len(names), "the agents", every=0.5)
        yield


def starts_after(system: Nightrun, count: int, release: Callable[[], object]) -> list[float]:
    (file := system.folder / "starts").write_text("")
    release()
    wait_until(lambda: count_stamps(file) >= count, f"{count:,} starts")
    wait_until(lambda: system.database.value(_UNFINISHED) == 0, "their results", every=0.5)
    return read_stamps(file, count)


def idle(system: Nightrun, seconds: float) -> None:
    percent, memory = cpu_percent(system.processes(), seconds), pss_mebibytes(family(system.processes()))
    print(f"Idle: {percent:.1f} % of a core, {memory:,.0f} MiB", flush=True)


def chains(system: Nightrun, names: list[str], rounds: int) -> None:
    gaps = measure(system, Work("chain", _CHAIN), rounds)["gap_ms"]
    print(f"Gap in a chain of real jobs on the local agent: {statistics.median(gaps):.1f} ms", flush=True)
    jobs = {
        f"hop{number}": {"command": "exit 0", "agent": names[number * 37 % len(names)]}
        | ({"condition": f"s(hop{number - 1})"} if number else {"on_event": "hop"})
        for number in range(_CHAIN)
    }
    system.apply("hops", jobs=jobs)
    played = [starts_after(system, _CHAIN, lambda: system.raise_event("hop")) for _ in range(rounds)]
    gap = statistics.median(later - earlier for starts in played for earlier, later in pairwise(starts))
    print(f"Gap in a chain that goes from agent to agent: {gap * 1000:.1f} ms", flush=True)


async def last_start_sent(system: Nightrun, names: list[str], since: datetime, count: int) -> float:
    """By the times of the records in the agents' topics, in which an agent's own delay has no part."""
    kafka = settings_of(Servers.of(system.home.config()).kafka)
    inboxes = [TopicPartition(topics.inbox(topics.agent_peer(name)), 0) for name in names]
    sent: dict[str, float] = {}
    async with asyncio.timeout(120), clients.consumer(kafka, auto_offset_reset="earliest") as consumer:
        consumer.assign(inboxes)
        while len(sent) < count:
            record = await consumer.getone()
            lines = Envelope.decode(record.value).lines if record.timestamp >= since.timestamp() * 1000 else ()
            for start in (message for message in map(decode, lines) if isinstance(message, Start)):
                sent.setdefault(start.try_id, record.timestamp / 1000)
    return max(sent.values())


def burst(system: Nightrun, names: list[str], count: int, *, by_queue: bool, lead: float) -> None:
    due = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=lead)
    job = {"command": "exit 0", "schedule": {"times": [{"at": f"{due:%H:%M:%S}"}]}, "zone": "UTC"}
    pools = {f"pool{first}": names[first : first + _POOL] for first in range(0, len(names), _POOL)}
    places = [{"queue": pool} for pool in pools] if by_queue else [{"agent": name} for name in names]
    jobs = {f"due{number}": job | places[number % len(places)] for number in range(count)}
    queues = {pool: {"providers": {name: {"limit": SLOTS} for name in its}} for pool, its in pools.items()}

    def release() -> None:
        system.apply("due", jobs=jobs, queues=queues)
        if datetime.now(UTC) >= due:
            raise RuntimeError("The jobs were due before they were applied: raise --lead")

    starts = starts_after(system, count, release)
    moments = starts[0], starts[-1], time.time(), asyncio.run(last_start_sent(system, names, due, count))
    first, last, stored, sent = (moment - due.timestamp() for moment in moments)
    how = f"on queues of {_POOL} agents" if by_queue else "each on a named agent"
    print(f"{count:,} jobs due at once, {how}: all sent after {sent:.1f} s")
    print(f"  the first arrived after {first:.1f} s, the last after {last:.1f} s; all ended {stored:.1f} s", flush=True)


def commands(system: Nightrun) -> None:
    config = system.home.config()
    timed("add-agent", lambda: system.cli("add-agent", "spare", "--remote"))
    timed("revoke-agent", lambda: system.cli("revoke-agent", "spare"))
    timed("agents", lambda: system.cli("agents"))
    timed("A scrape", lambda: Api(config.url, config.secrets.token).get_bytes("metrics"))


@contextmanager
def installation() -> Iterator[Nightrun]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with fresh_folder() as folder, ExitStack() as running:
        running.callback(nightrun, home := folder / "home", "down")
        nightrun(home, "up", "--detach", "--slots", str(SLOTS), "--agents-at", address)
        yield Nightrun(home, running.enter_context(ExitStack()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--idle", type=float, default=30, help="seconds")
    parser.add_argument("--lead", type=float, default=30, help="seconds from applying the jobs until they are due")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with installation() as system:
        for count in (1, options.agents):
            print(f"With {count:,} beside the local agent", flush=True)
            names, began = [f"host{number:04}" for number in range(count)], time.monotonic()
            logins = asyncio.run(make_logins(system, names))
            print(f"Logins and topics: {time.monotonic() - began:.1f} s", flush=True)
            began = time.monotonic()
            with system.stopped():  # The broker suits itself to its topics when it starts.
                pass
            print(f"down and up: {time.monotonic() - began:.1f} s", flush=True)
            with crowd(system, logins):
                chains(system, names, options.rounds)
                idle(system, options.idle)
                commands(system)
                for by_queue in (False, True) if count == options.agents else ():
                    burst(system, names, options.jobs, by_queue=by_queue, lead=options.lead)


if __name__ == "__main__":
    main()
