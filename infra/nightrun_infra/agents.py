"""Agents beside the local one. PostgreSQL keeps their logins, because Kafka's data may be lost."""

import secrets
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from nightrun.errors import NightrunError, Unreachable, did_you_mean, in_plain_words
from nightrun.model.values import AgentName
from nightrun.runtime.authority import trusted
from nightrun.runtime.postgres.database import Connection
from nightrun_infra import audit
from nightrun_infra.home.config import LOCAL_AGENT, KafkaLogin, agent_user
from nightrun_infra.home.configure import new_secret
from nightrun_infra.kafka.provision import AGENT_MECHANISM
from nightrun_infra.servers import Servers


async def add_agent(servers: Servers, name: str, *, remote: bool) -> KafkaLogin:
    """Gives the same login each time, until it is revoked."""
    _check_name(name)
    if remote and servers.is_own_broker and not servers.agents_at:
        raise NightrunError("Kafka listens on loopback only. Run `nightrun down`, then `up --agents-at HOST:PORT`.")
    async with servers.database() as database:
        known = await _known(database)
        # Kafka would refuse its topics, now and at each of its starts.
        if twins := [other for other in known if other != name and other.replace(".", "_") == name.replace(".", "_")]:
            raise NightrunError(f"Kafka cannot tell {name} from the agent {twins[0]}. Choose another name.")
        # A connection outlives its user, and would get the rights of a later user of the same name.
        username = f"{agent_user(name)}.{secrets.token_hex(4)}"
        [own] = await database.fetch(
            """
            INSERT INTO nightrun.agent_logins AS old VALUES ($1, $2, $3, $4) ON CONFLICT (agent) DO UPDATE
            SET username = coalesce(old.username, $2), password = coalesce(old.password, $3),
                trusts = CASE WHEN old.username IS NULL THEN $4 ELSE old.trusts END
            RETURNING username, password
            """,
            name,
            username,
            new_secret(),
            authorities := await trusted(database),
        )
        await audit.record(database, "add-agent", f"gave out the login of agent {name}", agent=name)
        login = replace(servers.kafka, sasl_mechanism=AGENT_MECHANISM, **own)
        if not servers.is_own_broker:
            # The services' login can speak for everyone, so it does not leave this host.
            login = replace(servers.kafka, username=None, password=None) if remote else servers.kafka
        elif remote and servers.agents_at:
            ca = ",".join(authorities)
            login = replace(login, bootstrap=servers.agents_at, security_protocol="SASL_SSL", ca=ca)
    try:
        await servers.prepare()
    except NightrunError as error:
        if name not in known and not isinstance(error, Unreachable):
            # Every later start would ask Kafka for the same again, and fail.
            async with servers.database() as database:
                await database.execute("DELETE FROM nightrun.agent_logins WHERE agent = $1", name)
        raise
    return login


async def revoke_agent(servers: Servers, name: str) -> None:
    _check_name(name)
    if not servers.is_own_broker:
        raise NightrunError(
            "This Kafka is external, so its owner keeps its users. Have the agent's ACLs deleted there."
        )
    async with servers.database() as database:
        known = await _known(database)
        if name not in known:
            raise NightrunError(f"`add-agent` has made no agent named {name}{did_you_mean(name, known)}")
        await database.execute(
            "UPDATE nightrun.agent_logins SET username = NULL, password = NULL WHERE agent = $1", name
        )
        await audit.record(database, "revoke-agent", f"revoked the login of agent {name}", agent=name)
    try:
        await servers.prepare()
    except Unreachable as error:
        raise Unreachable(f"{error}\nThe login may work until Kafka is next started. Run this again.") from error


async def _known(database: Connection) -> list[str]:
    return [row["agent"] for row in await database.fetch("SELECT agent FROM nightrun.agent_logins")]


def _check_name(name: str) -> None:
    try:
        TypeAdapter(AgentName).validate_python(name)
    except ValidationError as error:
        raise NightrunError(in_plain_words(error)) from None
    if name == LOCAL_AGENT:
        raise NightrunError(f"{LOCAL_AGENT} is the installation's own agent. Choose another name.")
