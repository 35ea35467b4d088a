"""The faults. Each is over when it returns, and says from when recovery counts."""

import asyncio
import os
import random
import shutil
import signal
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

import psutil

from chaos.sandbox import Disk
from chaos.site import DECIDERS, FAR, Site, until
from nightrun import topics
from nightrun_infra.home.config import SERVICES_USER
from nightrun_infra.kafka.provision import admin_of, settings_of

_DECISIONS = {
    "calendar": "SELECT min(at) FROM calendar.timers",
    "dependencies": "SELECT max(id) FROM dependencies.events",
    "locks": "SELECT sum(sent) FROM locks.links WHERE peer LIKE 'agent:%'",
    "notifier": "SELECT value FROM notifier.counters WHERE name = 'event'",
}
"""What changes when a service commits a due time, a status, an order to an agent, or its reading of an event."""


class Over(NamedTuple):
    at: float
    takeover: float | None = None
    """Seconds from the signal to the standby's first decision."""


Strike = Callable[[], Awaitable[None]]
"""Awaited once a fault has taken aim. It returns when jobs are running."""


async def kill(program: str, site: Site, strike: Strike, chance: random.Random) -> Over:
    await strike()
    pid, began = site.supervised(program), time.monotonic()
    os.kill(pid, signal.SIGKILL)
    await _replaced(site, program, pid)
    return Over(began)


async def kill_far_agent(site: Site, strike: Strike, chance: random.Random) -> Over:
    await strike()
    site.units[FAR].stop()
    return Over(time.monotonic())


async def wipe_kafka(site: Site, strike: Strike, chance: random.Random) -> Over:
    await strike()
    pid, began = site.supervised("kafka"), time.monotonic()
    os.kill(pid, signal.SIGSTOP)
    lost = site.installation.home.kafka_data.rename(site.installation.home.kafka / "lost")
    os.kill(pid, signal.SIGKILL)
    await _replaced(site, "kafka", pid)
    shutil.rmtree(lost)
    return Over(began)


async def _replaced(site: Site, program: str, pid: int) -> None:
    await until(f"a new {program}", lambda: site.supervised(program) not in (None, pid))


async def depose(service: str, number: signal.Signals, site: Site, strike: Strike, chance: random.Random) -> Over:
    """Kills or freezes the instance that decides. One that was frozen is thawed once its standby has decided."""
    query = f"SELECT epoch, ({_DECISIONS[service]}) AS mark FROM nightrun.epochs WHERE service = '{service}'"
    await until(f"a standby for {service}", partial(site.pair, service))
    await strike()
    active, standby = await until(f"a standby for {service}", partial(site.pair, service))
    [before] = await site.ask(query)
    began = time.monotonic()
    os.kill(active, number)

    async def look(differs: str, since: object) -> object:
        return next((row for row in await site.ask(query) if row[differs] != since), None)

    try:
        # A decision between two looks may be missed, so the figure can only be too high.
        taken = await until(f"a standby to take {service} over", partial(look, "epoch", before["epoch"]))
        await until(f"the standby of {service} to decide", partial(look, "mark", taken["mark"]))
        takeover = time.monotonic() - began
        assert (await site.instances(service))[0] == standby, f"it was not the standby that took {service} over"
    finally:
        if number == signal.SIGSTOP:
            os.kill(active, signal.SIGCONT)
    return Over(began, takeover)


async def cut_off_agent(seconds: tuple[int, int], site: Site, strike: Strike, chance: random.Random) -> Over:
    await strike()
    site.far_host.unplug()
    await asyncio.sleep(chance.uniform(*seconds))
    site.far_host.plug_in()
    return Over(time.monotonic())


async def fill(name: str, site: Site, strike: Strike, chance: random.Random) -> Over:
    disk: Disk = getattr(site, name)
    await strike()
    end = time.monotonic() + chance.uniform(3, 6)
    while time.monotonic() < end:
        disk.fill()
        await asyncio.sleep(0.05)
    disk.free()
    return Over(time.monotonic())


async def flood_output(site: Site, strike: Strike, chance: random.Random) -> Over:
    """The job's spool is on the disk of PostgreSQL and Kafka. Its warning must get out, and its kill must get in."""
    await site.define("flood", command="yes")
    await strike()
    run = (await site.give("start", "flood"))["run"]
    query = "SELECT FROM notifier.notifications_view WHERE run = $1 AND reason = 'output_cut'"
    await until("a warning of the flood", partial(site.ask, query, run))
    await asyncio.sleep(chance.uniform(1, 3))
    await site.give("kill", "flood")
    await site.reaches("flood", "TERMINATED")
    for output in site.installation.home.spools.glob(f"*/tries/*/*-{run}-*.stdout*"):
        output.unlink()  # As an operator would, which leaves the next flood as much to fill.
    return Over(time.monotonic())


async def forget_connections(server: str, site: Site, strike: Strike, chance: random.Random) -> Over:
    """All of Nightrun's connections to one server, whether idle or not."""
    await strike()
    own = {each.laddr.port for each in psutil.Process().net_connections("tcp4")}
    served = psutil.Process(site.supervised(server)).net_connections("tcp4")
    ports = {each.laddr.port for each in served if each.status == psutil.CONN_LISTEN}
    theirs = {each.laddr.port for each in served}  # Kafka's broker and controller talk within one process.
    accepted = (each for each in psutil.net_connections("tcp4") if each.raddr and each.laddr.port in ports)
    site.balancer.forget((each.raddr.port, each.laddr.port) for each in accepted if each.raddr.port not in own | theirs)
    return Over(time.monotonic())


async def delete_topics(site: Site, strike: Strike, chance: random.Random) -> Over:
    """Of an agent that has just been retired, and still counts as present. Then a job is sent to it."""
    home, name = site.installation.home, f"retired{chance.getrandbits(32)}"
    unit = await asyncio.to_thread(site.agent, name, home.path.parent / name, [])
    await site.define(name, command="true", agent=name)
    await site.give("start", name)
    await site.reaches(name, "SUCCESS")
    await strike()
    unit.stop()

    def delete() -> None:
        with admin_of(settings_of(home.config().kafka_login(SERVICES_USER))) as admin:
            admin.delete_topics([*topics.agent_reads(name), *topics.agent_writes(name)])

    await asyncio.to_thread(delete)
    await site.give("start", name)
    return Over(time.monotonic())


class Fault(NamedTuple):
    cause: Callable[[Site, Strike, random.Random], Awaitable[Over]]
    copies: int = 1


DECK = {
    "kill-gateway": Fault(partial(kill, "gateway"), 2),
    **{f"kill-{service}": Fault(partial(depose, service, signal.SIGKILL), 2) for service in DECIDERS},
    "kill-executor": Fault(partial(kill, "executor"), 2),
    "kill-far-executor": Fault(kill_far_agent, 2),
    "kill-kafka": Fault(partial(kill, "kafka")),
    "kill-postgres": Fault(partial(kill, "postgres")),
    "wipe-kafka": Fault(wipe_kafka),
    **{f"freeze-{service}": Fault(partial(depose, service, signal.SIGSTOP)) for service in DECIDERS},
    # After 15 s an agent counts as silent, and its runs as UNKNOWN.
    "cut-agent-briefly": Fault(partial(cut_off_agent, (2, 5))),
    "cut-agent": Fault(partial(cut_off_agent, (17, 22))),
    "fill-logs": Fault(partial(fill, "logs")),
    "fill-spool": Fault(partial(fill, "spool")),
    "fill-disk": Fault(partial(fill, "disk")),
    "flood-output": Fault(flood_output),
    "forget-postgres": Fault(partial(forget_connections, "postgres")),
    "forget-kafka": Fault(partial(forget_connections, "kafka")),
    "delete-topics": Fault(delete_topics),
}


def deal(number: int, only: list[str] | None, chance: random.Random) -> list[str]:
    """Whole shuffled decks, so that no kind of fault is left to luck."""
    deck = only or [name for name, fault in DECK.items() for _ in range(fault.copies)]
    dealt: list[str] = []
    while len(dealt) < number:
        dealt += chance.sample(deck, len(deck))
    return dealt[:number]
