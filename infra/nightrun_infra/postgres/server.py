"""The private PostgreSQL server."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import asyncpg

from nightrun.runtime.postgres.database import schema_version
from nightrun_infra.home.config import DATABASE, LOOPBACK
from nightrun_infra.home.files import opened, private_folder, sync_folder
from nightrun_infra.home.folder import Home
from nightrun_infra.programs.child import Command
from nightrun_infra.programs.program import Launch, Program, Run, inherited
from nightrun_infra.programs.tools import find_postgres, postgres_account


def _cluster(home: Home) -> Path:
    return home.postgres / "cluster"


def data_version(home: Home) -> int | None:
    marker = _cluster(home) / "data" / "PG_VERSION"
    return int(marker.read_text()) if marker.exists() else None


class Postgres(Program):
    name = "postgres"

    def __init__(self, home: Home) -> None:
        self._config = home.config()
        self._cluster = _cluster(home)
        self._programs = find_postgres(data_version(home))
        self._account = postgres_account()

    @asynccontextmanager
    async def launch(self, run: Run) -> AsyncIterator[Launch]:
        self._hand_over(private_folder(self._cluster))
        with opened(self._cluster, os.O_RDONLY) as descriptor:
            # Under root, PostgreSQL's account may not enter the folders above its data. An open
            # descriptor leads straight to the folder, so none of them has to be opened to it.
            by_descriptor = self._account and sys.platform == "linux"
            cluster = Path(f"/proc/self/fd/{descriptor}") if by_descriptor else self._cluster
            base = Command(
                [], inherited() | {"LC_ALL": "C"}, Path("/"), account=self._account, descriptors=[descriptor]
            )
            if not (self._cluster / "data").exists():
                await self._create(run, base, cluster / "draft")
            server: list[str | Path] = [self._programs / "postgres", "-D", cluster / "data", *self._settings()]
            yield Launch(replace(base, arguments=server), self._until_ready)

    def _settings(self) -> list[str]:
        settings = {
            "listen_addresses": LOOPBACK,
            "port": self._config.ports.postgres,
            "unix_socket_directories": "",
            "fsync": "on",
        }
        return [f"--{name}={value}" for name, value in settings.items()]

    async def _create(self, run: Run, base: Command, path_for_server: Path) -> None:
        """Under another name until it is whole, so that an interrupted start leaves nothing to mistake for data."""
        draft = self._cluster / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        initdb = ["--username=postgres", "--auth=reject", "--encoding=UTF8", "--locale=C"]
        await run(replace(base, arguments=[self._programs / "initdb", "-D", path_for_server, *initdb]))
        (draft / "pg_hba.conf").write_text(f"host all {DATABASE} {LOOPBACK}/32 scram-sha-256\n")
        with (draft / "postgresql.conf").open("a") as tuning:
            tuning.write("shared_buffers = 32MB\nmax_wal_size = 256MB\njit = off\ntimezone = 'UTC'\n")
        statements = (
            f"CREATE ROLE {DATABASE} LOGIN CREATEDB PASSWORD '{self._config.secrets.database}'\n"
            f"CREATE DATABASE {DATABASE} OWNER {DATABASE}\n"
        )
        alone = ["--single", "-D", str(path_for_server), "--exit_on_error=on", "postgres"]
        await run(replace(base, arguments=[self._programs / "postgres", *alone], input=statements.encode()))
        draft.rename(self._cluster / "data")
        sync_folder(self._cluster)

    def _hand_over(self, folder: Path) -> None:
        if self._account:
            os.chown(folder, self._account.pw_uid, self._account.pw_gid)

    async def _until_ready(self) -> None:
        while True:
            with suppress(OSError, asyncpg.CannotConnectNowError, asyncpg.PostgresConnectionError):
                connection = await asyncpg.connect(self._config.database_url, timeout=10)
                try:
                    await schema_version(connection)
                finally:
                    await connection.close()
                return
            await asyncio.sleep(0.05)
