"""An installation's PostgreSQL and Kafka, as whoever sets them up reaches them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import asyncpg

from nightrun.errors import NightrunError, Unreachable
from nightrun.runtime.authority import trusted
from nightrun.runtime.certificate_files import authorities_in
from nightrun.runtime.postgres.database import Connection, migrate
from nightrun.runtime.postgres.url import NO_SERVER, parse
from nightrun.runtime.postgres.watched_connection import WatchedConnection
from nightrun_infra.home.config import LOCAL_AGENT, SERVICES_USER, Config, KafkaLogin
from nightrun_infra.kafka.provision import AgentLogin, create_topics, provision, settings_of
from nightrun_infra.programs.tools import OLDEST_POSTGRES


@dataclass(frozen=True)
class Servers:
    database_url: str = field(repr=False)
    kafka: KafkaLogin
    is_own_broker: bool
    """Whether Nightrun keeps its users and ACLs."""
    agents_at: str | None = None
    """Where its own broker listens with TLS."""
    tls_url: str | None = None
    """Where the gateway does."""
    tls_cert: Path | str | None = None
    tls_ca: Path | str | None = None

    @classmethod
    def of(cls, config: Config) -> Self:
        options = config.options
        login, tls = config.kafka_login(SERVICES_USER), (config.tls_url, options.tls_cert, options.tls_ca)
        return cls(config.database_url, login, not options.kafka, options.agents_at, *tls)

    async def gateways_authorities(self) -> str | None:
        """By which clients know the gateway, as NIGHTRUN_CA takes them. None if those are the system's."""
        if self.tls_cert:
            return authorities_in(self.tls_ca) if self.tls_ca else None
        async with self.database() as database:
            return ",".join(await trusted(database))

    @asynccontextmanager
    async def database(self) -> AsyncIterator[Connection]:
        """With its schema up to date."""
        async with connected(self.database_url) as connection:
            await migrate(connection)
            yield connection

    async def prepare(self) -> None:
        """Applies the migrations, and makes Kafka's topics, users and ACLs what PostgreSQL says."""
        async with self.database() as database:
            # Or else one that had read the logins earlier could bring back what another has just revoked.
            await database.execute("SELECT pg_advisory_lock(hashtext('nightrun.agent_logins'))")
            rows = await database.fetch("SELECT agent, username, password FROM nightrun.agent_logins")
            agents = [LOCAL_AGENT, *(row["agent"] for row in rows)]
            if self.is_own_broker:
                logins = [AgentLogin(**row) for row in rows if row["username"]]
                await asyncio.to_thread(provision, settings_of(self.kafka), agents, logins)
            else:
                await asyncio.to_thread(create_topics, settings_of(self.kafka), agents)


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[Connection]:
    try:
        connection = await WatchedConnection.open(parse(url))
    except asyncpg.TargetServerAttributeNotMatched as error:
        raise Unreachable(f"The database has no server to use: {error}.") from error
    except NO_SERVER as error:
        raise Unreachable(f"The database did not answer: {str(error) or 'timed out'}.") from error
    except (asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise NightrunError(f"The database refused the connection: {error}.") from error
    try:
        if (version := connection.get_server_version().major) < OLDEST_POSTGRES:
            raise NightrunError(f"The database is PostgreSQL {version}. Nightrun needs {OLDEST_POSTGRES} or later.")
        yield connection
    except (asyncpg.PostgresConnectionError, asyncpg.OperatorInterventionError, ConnectionError) as error:
        raise Unreachable(f"The database went away: {error}.") from error
    except asyncpg.PostgresError as error:
        raise NightrunError(f"The database refused a request: {error}.") from error
    finally:
        connection.terminate()
