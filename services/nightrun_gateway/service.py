"""The gateway as a process. Each serves the API and the console, and one at a time decides."""

import socket

from pydantic_core import to_json

from nightrun import topics
from nightrun.errors import NightrunError
from nightrun.messages.replies import Reply
from nightrun.runtime.authority import Authority
from nightrun.runtime.kafka import clients
from nightrun.runtime.kafka.feed import Feed, Record
from nightrun.runtime.kafka.logs import LogPuller
from nightrun.runtime.postgres import database
from nightrun.runtime.process import announce_ready, run_service
from nightrun.runtime.runner import Written, open_runner
from nightrun.runtime.tasks import Tasks
from nightrun.settings import GatewaySettings
from nightrun.sign_on import SignOnSettings
from nightrun_gateway.api.app import build_api
from nightrun_gateway.api.backend import Backend
from nightrun_gateway.api.certificate import Certificate
from nightrun_gateway.api.server import Port, serve_http
from nightrun_gateway.auth.actors import Actors
from nightrun_gateway.auth.auditor import Auditor
from nightrun_gateway.checkup import Checkup
from nightrun_gateway.intake.change_lock import ChangeLock
from nightrun_gateway.intake.command_topic import serve_commands
from nightrun_gateway.intake.dead_letters import forward_dead_letters
from nightrun_gateway.intake.relay import Relay
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.people import Regroup
from nightrun_gateway.trials import Trials
from nightrun_gateway.watching.folders import Folders
from nightrun_queries.graphs.outline import LiveOutline
from nightrun_simulator.forecaster.client import Forecaster


def main() -> None:
    settings, sign_on = GatewaySettings(), SignOnSettings()
    run_service(topics.GATEWAY, lambda: _serve(settings, sign_on), settings)


async def _serve(settings: GatewaySettings, sign_on: SignOnSettings) -> None:
    provider = None
    if sign_on.oidc_issuer:
        # Here, as its libraries would add a quarter to the start of every gateway.
        from nightrun_gateway.auth.provider import Provider

        provider = Provider(sign_on.oidc_issuer, sign_on)
    async with (
        database.connect(settings) as connection,
        database.readers(settings, 6) as pool,
        clients.producer(settings, acks=0) as producer,
        Tasks() as tasks,
    ):
        if settings.tls_at and not settings.tls_cert:
            await Authority.stored(connection)  # The pool cannot write, so it could not make the first.
        relay = Relay(connection, pool)
        await relay.listen()
        secret = await pool.fetchval("SELECT secret FROM nightrun.installation")
        actors = Actors(pool, settings.admin_token.get_secret_value(), secret)
        logs, forecaster = LogPuller(settings, producer, tasks), Forecaster()
        outline, checkup = LiveOutline(pool), Checkup(pool, producer, forecaster)
        backend = Backend(
            relay,
            ChangeLock(pool),
            actors,
            logs,
            pool,
            settings.zone,
            forecaster,
            outline,
            checkup,
            Auditor(relay),
            Trials(relay),
            provider,
        )
        tasks.create_task(serve_http(build_api(backend), await _ports(settings, pool, tasks)))
        tasks.create_task(relay.keep_watch())
        tasks.create_task(forecaster.run())
        tasks.create_task(checkup.run())
        tasks.create_task(outline.keep_ready())
        tasks.create_task(_decide(settings, backend))


async def _ports(settings: GatewaySettings, pool: database.Pool, tasks: Tasks) -> list[Port]:
    ports = [Port(_listener(settings.listen, settings.port, "NIGHTRUN_PORT"))]
    if settings.tls_at:
        certificate = Certificate(settings, pool)
        await certificate.load()
        tasks.create_task(certificate.follow())
        host, _, port = settings.tls_at.rpartition(":")
        listener = _listener(settings.tls_listen or host, int(port), "NIGHTRUN_TLS_AT")
        ports.append(Port(listener, lambda: certificate.context))
    elif settings.tls_cert:
        raise NightrunError("NIGHTRUN_TLS_CERT is set, but NIGHTRUN_TLS_AT does not say where to serve TLS")
    return ports


def _listener(host: str, port: int, variable: str) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise NightrunError(
            f"cannot listen on {host}:{port}: {error.strerror}. Each gateway on a host needs a {variable} of its own."
        ) from None


async def _decide(settings: GatewaySettings, backend: Backend) -> None:
    """Begins once no other gateway decides."""
    feeds = {
        "replies": Feed(
            topics.REPLIES,
            "gateway.replies",
            "position",
            lambda row: Record(
                row["reply"]["id"], Reply.model_validate(row["reply"]).model_dump_json(exclude_none=True)
            ),
        ),
        "junk": Feed(topics.DEAD_LETTERS, "gateway.junk", "position", lambda row: Record(None, to_json(row).decode())),
    }

    def wake_feeds(written: Written) -> None:
        for table in feeds.keys() & written.keys():
            feeds[table].wake()

    pool = backend.pool
    # A gateway that stands by serves the API, which following a large change would hold up.
    async with open_runner(CORE, settings, [topics.DEPENDENCIES], follow=False) as runner, Tasks() as tasks:
        backend.intake = intake = Intake(runner, pool, backend.forecaster)
        backend.folders = folders = Folders(settings.live, pool, intake, backend.change_lock, settings.zone)
        runner.after_commit += [wake_feeds, folders.notice]
        tasks.create_task(runner.run())
        if runner.state.people:
            issuer, roles = (backend.provider.issuer, backend.provider.roles) if backend.provider else (None, {})
            await intake.take([Regroup(issuer=issuer, roles=roles)])
        tasks.create_task(backend.relay.serve(intake))
        tasks.create_task(serve_commands(settings, intake, backend.actors))
        for feed in feeds.values():
            tasks.create_task(feed.run(settings, pool))
        tasks.create_task(forward_dead_letters(pool, intake))
        tasks.create_task(backend.forecaster.publish())
        tasks.create_task(folders.run(backend.relay))
        await folders.first_loads()
        announce_ready()
