"""After a PostgreSQL standby is promoted, lets nothing be decided until the agents agree with what it holds.

The services go back together with a standby that lacks the last commits, but agents do not. Deciding on would run
their work again, or drop it. A promotion shows as a new timeline. Locks then asks the agents, and the others wait for
its verdict. Agents are believed only at that moment, so none can stop the scheduler at will.
"""

import asyncio
from contextlib import suppress

import asyncpg
import structlog

from nightrun import topics
from nightrun.errors import NightrunError
from nightrun.links import Envelope, Links
from nightrun.messages.agent import SILENT_AFTER
from nightrun.runtime.kafka import wire
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.stored_links import StoredLinks
from nightrun.settings import ServiceSettings

_LOST = -1
"""In place of the timeline that was last found whole."""
_ASK_EVERY = 0.5
_LOOK_EVERY = 0.1
# The counter bears the generation, so a restore begins afresh.
_STANDING = """
    SELECT generation, counter, (SELECT value FROM nightrun.counters_view WHERE service = 'locks' AND name = counter)
    FROM nightrun.installation, concat('timeline of ', generation) AS counter
"""
_NOTE = "INSERT INTO locks.counters VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2"

log = structlog.get_logger()


async def wait_until_whole(connection: Connection, settings: ServiceSettings, service: str) -> None:
    """Raises if commits were lost."""
    timeline, has_waited = await _timeline(connection), False
    while True:
        [(generation, counter, checked)] = await connection.fetch(_STANDING)
        if checked == _LOST:
            raise NightrunError(
                "PostgreSQL lost commits in a failover: agents have done work that it does not know of. So that no job "
                "runs twice, stop all services, run `nightrun restore --in-place`, and start them again."
            )
        if checked == timeline or (checked is None and service != topics.LOCKS):
            return
        if not has_waited and checked is not None:
            log.warning("database_promoted", timeline=timeline, waits_for="locks to ask the agents")
        has_waited = True
        if service == topics.LOCKS:
            is_behind = checked is not None and await _is_behind_an_agent(connection, settings, generation)
            await connection.execute(_NOTE, counter, _LOST if is_behind else timeline)
        else:
            await asyncio.sleep(_LOOK_EVERY)


async def _timeline(connection: Connection) -> int:
    try:
        return int((await connection.fetchval("SELECT pg_walfile_name(pg_current_wal_lsn())"))[:8], 16)
    except (
        asyncpg.ObjectNotInPrerequisiteStateError,
        asyncpg.FeatureNotSupportedError,
        asyncpg.InsufficientPrivilegeError,
    ) as error:
        # A managed server with storage of its own may show no write-ahead log.
        log.warning("promotions_cannot_be_seen", error=str(error))
        return 0


async def _is_behind_an_agent(connection: Connection, settings: ServiceSettings, generation: int) -> bool:
    query = "SELECT name FROM locks.agents WHERE generation IS NOT NULL AND NOT silent"
    peers = [topics.agent_peer(row["name"]) for row in await connection.fetch(query)]
    stored = [
        await StoredLinks.load(connection, Links(name, generation)) for name in (topics.LOCKS, topics.DEPENDENCIES)
    ]
    return any(await asyncio.gather(*(_ask(each.links, peers, settings) for each in stored)))


async def _ask(links: Links, peers: list[str], settings: ServiceSettings) -> bool:
    """Whether one of them knows more of its link than this end has stored."""
    unheard, ahead, heard = set(peers), set(), asyncio.Event()

    def hear(envelope: Envelope) -> None:
        sender = envelope.header.sender
        unheard.discard(sender)
        if topics.agent_of(sender) and links.is_behind(envelope.header):
            ahead.add(sender)
        if ahead or not unheard:
            heard.set()

    async with wire.connect(links.name, settings) as carrier, asyncio.TaskGroup() as tasks:
        carrying = tasks.create_task(carrier.run(hear))
        for _ in range(int(SILENT_AFTER.total_seconds() / _ASK_EVERY)):
            if ahead or not unheard:
                break
            carrier.publish([(peer, links.question(peer)) for peer in unheard])
            with suppress(TimeoutError):
                await asyncio.wait_for(heard.wait(), _ASK_EVERY)
        carrying.cancel()
    log.info("agents_asked", link=links.name, ahead=sorted(ahead), unheard=sorted(unheard))
    return bool(ahead)
