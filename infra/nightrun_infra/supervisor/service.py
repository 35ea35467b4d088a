"""One of Nightrun's own services, as the supervisor runs it."""

import asyncio
import json
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nightrun.model.channels import is_schedulers_own
from nightrun_infra.home.folder import Home
from nightrun_infra.programs.child import Command
from nightrun_infra.programs.program import Launch, Program, Run, inherited

_USERS_OWN = ("HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TMPDIR", "PYTHON*", "SSL_CERT_*")
_KEEP_UMASK = -1


class Service(Program):
    def __init__(self, home: Home, name: str, pause_number: int) -> None:
        """`pause_number` is 0 unless `up` was given --paused. A service pauses once for each, so not at a restart."""
        self._home, self.name = home, name
        self._environment = _inherited_by(name, home) | home.service_environment(name)
        if pause_number and name in ("dependencies", "locks"):
            self._environment["NIGHTRUN_START_PAUSED"] = str(pause_number)

    @asynccontextmanager
    async def launch(self, run: Run) -> AsyncIterator[Launch]:
        # A socket's path must be short, which the home's and TMPDIR's may not be; an abstract one is open to all.
        with (
            tempfile.TemporaryDirectory(prefix="nightrun-", dir="/tmp") as folder,
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel,
        ):
            channel.bind(f"{folder}/notify")
            channel.setblocking(False)
            command = Command(
                [sys.executable, "-P", "-m", "nightrun_cli", "serve", self.name],
                self._environment | {"NOTIFY_SOCKET": channel.getsockname()},
                self._home.path,
                # Jobs inherit the executor's.
                umask=_KEEP_UMASK if self.name == "executor" else 0o077,
            )
            yield Launch(command, lambda: _until_ready(channel))


def _inherited_by(service: str, home: Home) -> dict[str, str]:
    # A job or a channel may name any variable as its secret.
    possible_secrets = {name: value for name, value in inherited("*").items() if not is_schedulers_own(name)}
    if service == "executor":
        options = home.config().options
        keys = (home.config_file, home.login_file, options.tls_key or options.tls_cert)
        private = filter(None, (*keys, home.postgres, home.kafka, home.spools))
        return possible_secrets | {"NIGHTRUN_PRIVATE_PATHS": json.dumps([str(path) for path in private])}
    if service == "notifier":
        return possible_secrets | inherited("PG*")
    return inherited(*_USERS_OWN, "PG*")


async def _until_ready(channel: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    while b"READY=1" not in (await loop.sock_recv(channel, 4096)).splitlines():
        pass
