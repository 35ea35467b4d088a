"""Servers that someone else runs."""

import asyncio
import os
import socket
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from nightrun.errors import NewerSchema, NightrunError, Unreachable, in_plain_words
from nightrun.runtime.postgres.database import schema_version
from nightrun.settings import KafkaSettings
from nightrun_infra.home.config import LOCAL_AGENT, Config, KafkaLogin
from nightrun_infra.kafka.provision import create_topics, settings_of
from nightrun_infra.servers import Servers, connected


def kafka_login(bootstrap: str) -> KafkaLogin:
    """The rest comes from the `NIGHTRUN_KAFKA_*` variables. With no user named, the default is no login."""
    try:
        given = KafkaSettings(kafka_bootstrap=bootstrap)
    except ValidationError as error:
        raise NightrunError(f"A NIGHTRUN_KAFKA_* variable is wrong: {in_plain_words(error)}") from None
    for server in bootstrap.split(","):
        host, _, port = server.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 65_536) or "/" in host:
            raise NightrunError(f"{server!r} is not a Kafka bootstrap server. Write it as HOST:PORT.")
    stated = given.kafka_username or os.environ.get("NIGHTRUN_KAFKA_SECURITY_PROTOCOL")
    protocol = given.kafka_security_protocol if stated else "PLAINTEXT"
    password = given.kafka_password.get_secret_value() if given.kafka_password else None
    ca_file = str(Path(given.kafka_ca_file).absolute()) if given.kafka_ca_file else None
    if not protocol.startswith("SASL"):
        return KafkaLogin(bootstrap, protocol, sasl_mechanism=None, ca_file=ca_file, ca=given.kafka_ca)
    if not (given.kafka_username and password):
        raise NightrunError(f"{protocol} needs both NIGHTRUN_KAFKA_USERNAME and NIGHTRUN_KAFKA_PASSWORD.")
    mechanism, username = given.kafka_sasl_mechanism, given.kafka_username
    return KafkaLogin(bootstrap, protocol, mechanism, username, password, ca_file, given.kafka_ca)


def prepare_kafka(login: KafkaLogin) -> None:
    cure = "Check --kafka and the NIGHTRUN_KAFKA_* variables. `nightrun up --reset` uses a private broker."
    if not any(map(_is_listening, login.bootstrap.split(","))):
        raise Unreachable(f"Kafka at {login.bootstrap} did not answer.\n{cure}")
    try:
        create_topics(settings_of(login), [LOCAL_AGENT])
    except Unreachable as error:
        # kafka-python reports a login that was refused as a time-out.
        who = f"the user {login.username}" if login.username else "a client with no login"
        raise NightrunError(
            f"Kafka at {login.bootstrap} is listening, but did not serve {who} by {login.security_protocol}.\n{cure}"
        ) from error
    except NightrunError as error:
        raise NightrunError(f"{error}\n{cure}") from error
    except OSError as error:
        raise NightrunError(f"Cannot use Kafka at {login.bootstrap}: {error}.\n{cure}") from error


def restore_agents_topics(config: Config) -> None:
    """PostgreSQL knows which there are, so it must be up."""
    asyncio.run(Servers.of(config).prepare())


def _is_listening(server: str) -> bool:
    host, _, port = server.rpartition(":")
    with suppress(OSError, UnicodeError), socket.create_connection((host.strip("[]"), int(port)), timeout=5):
        return True
    return False


def check_database(url: str) -> None:
    cure = "Check --database-url or NIGHTRUN_DATABASE_URL. `nightrun up --reset` uses a private database."
    try:
        asyncio.run(_open_database(url))
    except NewerSchema:
        raise
    except NightrunError as error:
        raise (Unreachable if isinstance(error, Unreachable) else NightrunError)(f"{error}\n{cure}") from error


async def _open_database(url: str) -> None:
    async with connected(url) as connection:
        await schema_version(connection)
        if await connection.fetchval("SELECT current_setting('transaction_read_only')::boolean"):
            raise NightrunError("The database is read-only: name the primary server, or promote this one.")
