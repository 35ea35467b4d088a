"""The certificate that the gateway shows, kept up to date. Connections that are open keep the one they began with."""

import asyncio
import ssl
import tempfile
from datetime import UTC, datetime, timedelta

import structlog

from nightrun.errors import NightrunError
from nightrun.runtime.authority import Authority
from nightrun.runtime.certificate_files import server_context
from nightrun.runtime.postgres.database import UNAVAILABLE, Pool
from nightrun.settings import TlsSettings

_LOOK_EVERY = 1.0
_LIFETIME = timedelta(days=365)
"""Browsers refuse a certificate that lasts much longer."""

log = structlog.get_logger()


class Certificate:
    context: ssl.SSLContext

    def __init__(self, settings: TlsSettings, pool: Pool) -> None:
        self._settings, self._pool = settings, pool
        self._source: object = None

    async def load(self) -> None:
        if cert := self._settings.tls_cert:
            key = self._settings.tls_key or cert
            try:
                source: object = await asyncio.to_thread(lambda: (cert.read_bytes(), key.read_bytes()))
            except OSError as error:
                raise NightrunError(f"cannot read {error.filename}: {error.strerror}") from None
            if source != self._source:
                self._show(await asyncio.to_thread(server_context, cert, key), source)
        else:
            authority = await Authority.stored(self._pool)
            if (source := (authority, datetime.now(UTC).date())) != self._source:
                assert self._settings.tls_at
                # The ssl module reads a key only from a file.
                with tempfile.NamedTemporaryFile("w") as file:
                    file.write(authority.issue("Gateway", self._settings.tls_at.rpartition(":")[0], _LIFETIME))
                    file.flush()
                    self._show(server_context(file.name, file.name), source)

    async def follow(self) -> None:
        """A renewal that is half written, or wrong, leaves the last certificate in use."""
        told = None
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            try:
                await self.load()
                told = None
            except (NightrunError, OSError, *UNAVAILABLE) as error:
                if told != str(error):
                    log.warning("certificate_not_renewed", error=(told := str(error)))

    def _show(self, context: ssl.SSLContext, source: object) -> None:
        self.context, self._source = context, source
        log.info("certificate_loaded")
