"""Nightrun's own Kafka with no supervisor, for a container. Each start restores its topics, users and ACLs."""

import asyncio
import hashlib
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog

from nightrun.errors import NightrunError
from nightrun.runtime.process import announce_ready, run_service
from nightrun_infra.home.config import (
    BROKER_USER,
    CLIENT_USER,
    LOCAL_AGENT,
    SERVICES_USER,
    TOKEN_ONLY_USER,
    KafkaLogin,
    agent_user,
)
from nightrun_infra.kafka import jars
from nightrun_infra.kafka.broker import Broker
from nightrun_infra.kafka.broker_plan import BrokerPlan, Listener
from nightrun_infra.programs.child import Child, Command
from nightrun_infra.servers import Servers
from nightrun_infra.variables import BrokerSettings

log = structlog.get_logger()


def main() -> None:
    settings = BrokerSettings()
    run_service("kafka", lambda: _serve(_plan(settings)), settings)


def _plan(settings: BrokerSettings) -> BrokerPlan:
    secrets = {
        BROKER_USER: settings.broker_password,
        SERVICES_USER: settings.kafka_password,
        CLIENT_USER: settings.client_password,
        TOKEN_ONLY_USER: settings.token_only_password,
        agent_user(LOCAL_AGENT): settings.agent_password,
    }
    passwords = {user: secret.get_secret_value() for user, secret in secrets.items() if secret}
    login = KafkaLogin(settings.kafka_bootstrap, username=SERVICES_USER, password=passwords[SERVICES_USER])
    interface = settings.broker_listen
    return BrokerPlan(
        settings.broker_folder,
        # The same after its data is lost, as clients that stayed up expect.
        hashlib.sha256(settings.kafka_bootstrap.encode()).hexdigest()[:22],
        passwords,
        Servers(settings.database_url.get_secret_value(), login, is_own_broker=True),
        controller=Listener(settings.broker_controller),
        clients=Listener(settings.kafka_bootstrap, interface),
        agents=Listener(settings.agents_at, interface),
        published=Listener(settings.broker_published, interface) if settings.broker_published else None,
    )


async def _serve(plan: BrokerPlan) -> None:
    jars.fetch(jars.kafka_jars(), log.info)
    program = Broker(plan)
    async with (
        program.launch(_run) as launch,
        _running(launch.command) as broker,
        asyncio.TaskGroup() as tasks,
    ):
        tasks.create_task(_fail_with(broker))
        await launch.until_ready()
        tasks.create_task(program.follow_authority())
        announce_ready()


async def _run(command: Command) -> None:
    async with _running(command) as step:
        await step.ended.wait()
    if not step.succeeded:
        raise NightrunError(f"Kafka's data could not be set up: {step.how_it_ended}")


async def _fail_with(broker: Child) -> None:
    await broker.ended.wait()
    raise NightrunError(f"Kafka ended: {broker.how_it_ended}")


@asynccontextmanager
async def _running(command: Command) -> AsyncIterator[Child]:
    child = Child(command, sys.stderr.fileno())
    try:
        yield child
    finally:
        await child.stop(signal.SIGTERM)
