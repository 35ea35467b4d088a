"""Sets a home up for a start: its folders, credentials and ports."""

import ipaddress
import os
import secrets
import socket
import stat
from collections.abc import Callable
from dataclasses import asdict, fields

import tzlocal

from nightrun.errors import NightrunError
from nightrun.model.group_roles import parse_group_roles
from nightrun.model.values import zone_name
from nightrun.runtime.certificate_files import authorities_in, server_context
from nightrun_infra.home import ports
from nightrun_infra.home.config import Config, Options, Ports, Secrets
from nightrun_infra.home.files import private_folder
from nightrun_infra.home.folder import Home

Say = Callable[[str], None]


def create_folders(home: Home) -> None:
    """A folder that is already in use keeps its mode, so each thing in it is private in itself."""
    status = private_folder(home.path).stat()
    if status.st_uid != os.geteuid():
        raise NightrunError(f"{home.path} belongs to another user. Run as that user, or set NIGHTRUN_HOME.")
    if not any(home.path.iterdir()) and not status.st_mode & stat.S_ISVTX:
        home.path.chmod(0o700)
    elif status.st_mode & stat.S_IWOTH:
        raise NightrunError(f"Anyone can write to {home.path}. Set NIGHTRUN_HOME to a folder of your own.")
    for folder in (home.postgres, home.kafka, home.logs, home.spools):
        private_folder(folder)


def new_secret() -> str:
    return secrets.token_hex(24)


def configure(old: Config | None, options: Options, say: Say) -> Config:
    _check_agents_listener(options, say)
    _check_tls(options, say)
    if options.oidc_issuer and not parse_group_roles(options.oidc_groups or ""):
        raise NightrunError("No group has a role, so nobody could sign in. Add --oidc-group GROUP=ROLE.")
    return Config(
        options=options,
        zone=options.zone or _machine_zone(say),
        ports=_ports(old, options, say),
        secrets=old.secrets if old else Secrets(*(new_secret() for _ in fields(Secrets))),
        cluster_id=old.cluster_id if old else secrets.token_hex(11),
    )


def _check_agents_listener(options: Options, say: Say) -> None:
    if not options.agents_at:
        return
    if options.kafka:
        raise NightrunError("--agents-at is for the private Kafka. With an external one, give --agents-at ''.")
    _check_listener("agents", "--agents", options.agents_at, options.agents_listen, say)


def _check_tls(options: Options, say: Say) -> None:
    if not options.tls_at:
        if options.tls_listen or options.tls_cert:
            raise NightrunError(
                "The API listens beyond loopback only with TLS, and --tls-at HOST:PORT says where.\n"
                "Give that, or else --tls-listen '' --tls-cert ''."
            )
        return
    if options.tls_cert:
        server_context(options.tls_cert, options.tls_key or options.tls_cert)
    elif options.tls_key or options.tls_ca:
        raise NightrunError("--tls-key and --tls-ca belong to a certificate of your own. Give --tls-cert too.")
    if options.tls_ca:
        authorities_in(options.tls_ca)
    _check_listener("the API's clients", "--tls", options.tls_at, options.tls_listen, say)


def _check_listener(whom: str, option: str, address: str, interface: str | None, say: Say) -> None:
    host, _, port = address.rpartition(":")
    host = interface or host
    try:
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, int(port)))
            bound = probe.getsockname()[0]
    except OSError as error:
        raise NightrunError(
            f"Cannot listen for {whom} on {host}:{port}: {error.strerror}.\n"
            f"Choose another {option}-at. If {whom} come by an address that is not this host's, add {option}-listen."
        ) from None
    if ipaddress.ip_address(bound).is_loopback:
        say(f"{host} is a loopback address here, which no other host can reach. {option}-listen names another.")


def _machine_zone(say: Say) -> str:
    try:
        return zone_name(tzlocal.get_localzone_name() or "UTC")
    except (LookupError, ValueError):
        say("This machine's time zone has no name, so schedules use UTC. Choose another with --zone.")
        return "UTC"


def _ports(old: Config | None, options: Options, say: Say) -> Ports:
    remembered: dict[str, int] = asdict(old.ports) if old else {}
    chosen: dict[str, int] = {}
    if options.port:
        if not ports.is_free(options.port):
            raise NightrunError(f"Port {options.port} is taken or not allowed. Free it, or choose another with --port.")
        chosen["gateway"] = options.port
    for name in (field.name for field in fields(Ports) if field.name not in chosen):
        port = remembered.get(name)
        if port and port not in chosen.values() and ports.is_free(port):
            chosen[name] = port
            continue
        chosen[name] = ports.pick(avoid=[*remembered.values(), *chosen.values()])
        if port:
            say(f"Port {port} is taken, so {name} moves to {chosen[name]}.")
    return Ports(**chosen)
