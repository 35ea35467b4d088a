"""Connects by a PostgreSQL URL, with libpq's meaning for the options that asyncpg would pass on to the server."""

import configparser
import os
import random
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

import asyncpg

from nightrun.errors import NightrunError

NO_SERVER = (
    OSError,
    asyncpg.CannotConnectNowError,
    asyncpg.PostgresConnectionError,
    asyncpg.TargetServerAttributeNotMatched,
)
"""What `connect` raises while no server of the URL can be used."""

_MALFORMED = "The database URL is not like postgresql://USER:PASSWORD@HOST/NAME."
_NUMBERS = {
    "connect_timeout": 10,
    "keepalives": 1,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 0,
}
"""With their defaults. As in libpq, 0 is no time-out, or the system's own setting."""
_SOCKET_OPTIONS = {
    "keepalives_idle": ("TCP_KEEPIDLE", "TCP_KEEPALIVE"),
    "keepalives_interval": ("TCP_KEEPINTVL",),
    "keepalives_count": ("TCP_KEEPCNT",),
    "tcp_user_timeout": ("TCP_USER_TIMEOUT",),
}
_CHOICES = {
    "target_session_attrs": ("any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
    "load_balance_hosts": ("disable", "random"),
    "channel_binding": ("prefer", "disable"),
    "gssencmode": ("prefer", "disable"),
    "sslcertmode": ("allow",),
    "sslcompression": ("0",),
    "sslsni": ("1",),
    "require_auth": (),
    "requirepeer": (),
    "sslcrldir": (),
    "hostaddr": (),
}
"""The values that can be honoured. Any other is refused, as most of them ask for a protection."""
_VARIABLES = {
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "target_session_attrs": "PGTARGETSESSIONATTRS",
    "channel_binding": "PGCHANNELBINDING",
    "gssencmode": "PGGSSENCMODE",
    "require_auth": "PGREQUIREAUTH",
}
_INSTEAD = {
    "channel_binding": "Use sslmode=verify-full, which also proves whom the connection reaches.",
    "hostaddr": "Give the address as the host.",
}


@dataclass(repr=False)
class DatabaseUrl:
    hosts: list[str]
    """A URL for each, so that each gets a time-out of its own. The one that served last comes first."""
    numbers: dict[str, int]
    target: str

    async def connect(self, **options: Any) -> tuple["asyncpg.Connection[asyncpg.Record]", str]:
        """To the first server that answers and is of the kind wanted. Also returns that server's own URL."""
        targets = ("standby", "any") if self.target == "prefer-standby" else (self.target,)
        faults = []
        for target, host in [(target, host) for target in targets for host in self.hosts]:
            try:
                connection = await self.connect_to(host, target_session_attrs=target, **options)
            except NO_SERVER as fault:
                faults.append(fault)
            else:
                self.hosts = sorted(self.hosts, key=lambda other: other != host)
                return connection, host
        raise faults[-1]

    async def connect_to(self, host: str, **options: Any) -> "asyncpg.Connection[asyncpg.Record]":
        options = {"timeout": self.numbers["connect_timeout"] or None, "target_session_attrs": "any"} | options
        try:
            connection: asyncpg.Connection[asyncpg.Record] = await asyncpg.connect(host, **options)
        except (ValueError, IndexError, OverflowError) as fault:
            if isinstance(fault, OSError):  # A certificate that is not trusted is both.
                raise
            raise NightrunError(_MALFORMED) from None  # The parser's own message may quote the password.
        self._tune(transport_of(connection).get_extra_info("socket"))
        return connection

    def _tune(self, line: socket.socket) -> None:
        if line.family == socket.AF_UNIX:
            return
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, bool(self.numbers["keepalives"]))
        for option, names in _SOCKET_OPTIONS.items():
            # As in libpq, an option has no effect on a system that lacks it.
            for name in names:
                if self.numbers[option] and hasattr(socket, name):
                    line.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), self.numbers[option])


def transport_of(connection: Any) -> Any:
    return connection._transport


def parse(url: str) -> DatabaseUrl:
    """No error quotes the URL, which holds a password."""
    address, _, query = url.strip().partition("?")
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    if not address.startswith(("postgresql://", "postgres://")) or not all(equals for _, equals, _ in pairs):
        raise NightrunError(_MALFORMED)
    given = {unquote(name): unquote(value) for name, _, value in pairs}
    own = {name: os.environ[variable] for name, variable in _VARIABLES.items() if variable in os.environ}
    own |= _of_service(given.get("service") or os.environ.get("PGSERVICE"))
    own |= {name: given.pop(name) for name in (*_NUMBERS, *_CHOICES) if name in given}
    for name, allowed in _CHOICES.items():
        if own.get(name) and own[name] not in allowed:
            cure = _INSTEAD.get(name) or (f"It may be {' or '.join(allowed)}." if allowed else "Leave it out.")
            raise NightrunError(f"Nightrun cannot honour the database option {name}={own[name]}. {cure}")
    if fallback := given.pop("fallback_application_name", None):
        given.setdefault("application_name", fallback)
    hosts = list(_by_host(address, given))
    if own.get("load_balance_hosts") == "random":
        random.shuffle(hosts)
    target = own.get("target_session_attrs") or "any"
    # Nightrun can use only the primary, so among several servers `any` would be a matter of luck.
    return DatabaseUrl(hosts, _numbers(own), "primary" if target == "any" and hosts[1:] else target)


def _of_service(name: str | None) -> dict[str, str]:
    """asyncpg reads the rest of a service's section, and passes over these in silence."""
    if not name:
        return {}
    services = configparser.ConfigParser(interpolation=None)
    services.read(os.environ.get("PGSERVICEFILE") or Path.home() / ".pg_service.conf")
    return dict(services[name]) if name in services else {}


def _numbers(own: dict[str, str]) -> dict[str, int]:
    numbers = {}
    for name, default in _NUMBERS.items():
        try:
            numbers[name] = max(int(own.get(name) or default), 0)
        except ValueError:
            raise NightrunError(f"The database option {name} must be a whole number, not {own[name]!r}.") from None
    return numbers


def _by_host(address: str, given: dict[str, str]) -> Iterator[str]:
    scheme, _, rest = address.partition("://")
    authority, slash, name = rest.partition("/")
    login, at, hosts = authority.rpartition("@")
    places: list[tuple[str, dict[str, str]]] = [(host, {}) for host in hosts.split(",")]
    if not hosts and "," in given.get("host", ""):
        names, ports = given["host"].split(","), given.get("port", "").split(",")
        if len(ports) not in (1, len(names)):
            raise NightrunError(f"The database URL has {len(names)} hosts, but {len(ports)} ports.")
        places = [("", {"host": host, "port": ports[place % len(ports)]}) for place, host in enumerate(names)]
    for host, place in places:
        yield f"{scheme}://{login}{at}{host}{slash}{name}?{urlencode(given | place, quote_via=quote)}"
