"""Replaces the installation's certificate authority in three steps, between which every agent stays connected.

Each step may be repeated, and tells the agents anew.
"""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from nightrun import topics, trust
from nightrun.errors import NightrunError, Refused, Unreachable
from nightrun.messages.agent import LogReply, Trust
from nightrun.runtime.authority import Authority, trusted
from nightrun.runtime.kafka import clients
from nightrun.runtime.postgres.database import Connection
from nightrun_infra import audit
from nightrun_infra.kafka.provision import settings_of
from nightrun_infra.servers import Servers

_PATIENCE = 10.0
_ASK_AGAIN_AFTER = 1.0


@dataclass(frozen=True)
class Standing:
    authorities: dict[str, Authority]
    """By stage."""
    behind: dict[str, str]
    """The agents that have not confirmed what to trust, and why."""


async def standing(servers: Servers) -> Standing:
    async with _rotating(servers) as database:
        return await _standing(database, {})


async def add(servers: Servers) -> Standing:
    async with _rotating(servers) as database:
        if "previous" in await _stages(database):
            raise Refused("The last rotation is not finished. Run `nightrun authority retire` first.")
        await Authority.new().store(database, "next")
        await audit.record(database, "authority", "added the next authority", step="add")
        return await _tell_agents(servers, database)


async def switch(servers: Servers, *, force: bool) -> Standing:
    async with _rotating(servers) as database:
        if not (await _stages(database)).keys() & {"next", "previous"}:
            raise Refused("There is no new authority. Run `nightrun authority add` first.")
        told = await _tell_agents(servers, database)
        if "next" in told.authorities:
            if told.behind and not force:
                raise Refused(
                    f"These agents do not have the new authority, and would be cut off: {', '.join(told.behind)}.\n"
                    "Start them and run this again, or revoke them. After --force, each needs its `add-agent` anew."
                )
            async with database.transaction():
                await database.execute("UPDATE nightrun.authority SET stage = 'previous' WHERE stage = 'current'")
                await database.execute("UPDATE nightrun.authority SET stage = 'current' WHERE stage = 'next'")
                await audit.record(database, "authority", "switched to the next authority", step="switch")
        await _until_on_broker(servers, database)
        return Standing(await _stages(database), told.behind)


async def retire(servers: Servers) -> Standing:
    async with _rotating(servers) as database:
        if "next" in await _stages(database):
            raise Refused("The old authority is still in use. Run `nightrun authority switch` first.")
        if "previous" in await _stages(database):
            await _until_on_broker(servers, database)
            await database.execute(
                "UPDATE nightrun.authority SET stage = 'retired', key = NULL WHERE stage = 'previous'"
            )
            await audit.record(database, "authority", "retired the previous authority", step="retire")
        return await _tell_agents(servers, database)


@asynccontextmanager
async def _rotating(servers: Servers) -> AsyncIterator[Connection]:
    async with servers.database() as database:
        await database.execute("SELECT pg_advisory_lock(hashtext('nightrun.authority'))")
        await Authority.stored(database)
        yield database


async def _stages(database: Connection) -> dict[str, Authority]:
    query = "SELECT stage, key, certificate FROM nightrun.authority WHERE stage <> 'retired' ORDER BY stage"
    return {row["stage"]: Authority(row["key"], row["certificate"]) for row in await database.fetch(query)}


async def _standing(database: Connection, faults: dict[str, str]) -> Standing:
    """Until the first rotation, every agent has the one authority from `add-agent`."""
    is_rotated = await database.fetchval("SELECT count(*) > 1 FROM nightrun.authority")
    behind = await _behind(database, await trusted(database)) if is_rotated else []
    return Standing(await _stages(database), {agent: faults.get(agent, "it has not answered") for agent in behind})


async def _behind(database: Connection, wanted: list[str]) -> list[str]:
    query = "SELECT agent FROM nightrun.agent_logins WHERE username IS NOT NULL AND trusts <> $1 ORDER BY agent"
    return [row["agent"] for row in await database.fetch(query, wanted)]


async def _tell_agents(servers: Servers, database: Connection) -> Standing:
    wanted = await trusted(database)
    rows = await database.fetch("SELECT certificate FROM nightrun.authority WHERE stage = 'retired'")
    retired = tuple(trust.on_one_line(row["certificate"]) for row in rows)
    request, answers = Trust(id=uuid.uuid4().hex, trusted=tuple(wanted), retired=retired), dict[str, LogReply]()
    if agents := await _behind(database, wanted):
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    await _ask(servers, agents, request, answers)
        except KafkaError as error:
            raise Unreachable(f"Kafka did not take the message to the agents: {error}. Run this again.") from error
    confirmed = [agent for agent, answer in answers.items() if not answer.error]
    await database.execute("UPDATE nightrun.agent_logins SET trusts = $1 WHERE agent = ANY($2)", wanted, confirmed)
    return await _standing(database, {agent: answer.error for agent, answer in answers.items() if answer.error})


async def _ask(servers: Servers, agents: list[str], request: Trust, answers: dict[str, LogReply]) -> None:
    """Only the services can write to an agent's topics, and the agent knows the broker by an authority that it has."""
    settings, senders = settings_of(servers.kafka), {topics.log_replies(agent): agent for agent in agents}
    async with clients.producer(settings) as producer, clients.consumer(settings, fetch_max_wait_ms=100) as consumer:
        consumer.assign([TopicPartition(topic, 0) for topic in senders])
        while silent := set(agents) - answers.keys():
            for agent in silent:
                await producer.send(topics.log_requests(agent), request.model_dump_json().encode(), partition=0)
            deadline = time.monotonic() + _ASK_AGAIN_AFTER
            while len(answers) < len(agents) and time.monotonic() < deadline:
                for partition, records in (await consumer.getmany(timeout_ms=100)).items():
                    for record in records:
                        with suppress(ValueError):
                            if (reply := LogReply.model_validate_json(record.value or b"")).id == request.id:
                                answers[senders[partition.topic]] = reply


async def _until_on_broker(servers: Servers, database: Connection) -> None:
    deadline = time.monotonic() + 3 * _PATIENCE
    query = "SELECT is_on_broker FROM nightrun.authority WHERE stage = 'current'"
    while servers.agents_at and not await database.fetchval(query):
        if time.monotonic() > deadline:
            raise NightrunError("Kafka does not show the new certificate yet. Restart Kafka, and run this again.")
        await asyncio.sleep(0.1)
