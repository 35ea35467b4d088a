"""Finds the database that a backup or a restore is about, and runs a home's own while the home is down."""

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import IO, TypeVar
from zipfile import ZipFile

import structlog
from pydantic import ValidationError

from nightrun.errors import NightrunError, in_plain_words
from nightrun.runtime.postgres.database import Connection, migrate
from nightrun_infra.backup.archive import Choices, Manifest
from nightrun_infra.backup.dump import back_up, installed_version
from nightrun_infra.backup.renewal import renew
from nightrun_infra.backup.restore import refuse_unless_empty, restore
from nightrun_infra.home.config import Config, Options
from nightrun_infra.home.configure import Say, configure, create_folders
from nightrun_infra.home.files import locked
from nightrun_infra.home.folder import Home
from nightrun_infra.postgres.offline import private_postgres, unhurried
from nightrun_infra.postgres.server import data_version
from nightrun_infra.supervisor.state import State
from nightrun_infra.supervisor.stop import stop_orphans

T = TypeVar("T")
Work = Callable[[Connection], Awaitable[T]]


def back_up_installation(home: Home, file: IO[bytes], say: Say) -> Manifest:
    if url := _foreign_url(home):
        try:
            given = Choices.model_validate(
                {name: os.environ.get(f"NIGHTRUN_{name.upper()}") or None for name in ("zone", "keep_history")}
            )
        except ValidationError as error:
            raise NightrunError(f"NIGHTRUN_ZONE is wrong: {in_plain_words(error)}") from None
        return _run(url, None, lambda connection: back_up(connection, file, given))
    config = home.config()
    choices = Choices(**{name: getattr(config.options, name) for name in Choices.model_fields} | {"zone": config.zone})

    async def work(connection: Connection) -> Manifest:
        return await back_up(connection, file, choices)

    _need_data(home, config)
    with locked(home.lock_file, wait=False) as lock:
        # Services whose supervisor was killed work on, and a backup must not stop them.
        has_server = lock is None or any(entry.process for entry in State.read(home).observed().values())
        if has_server or config.options.database_url:
            return _run(config.database_url, None, work)
        return _in_home(home, config.options, say, work)


def restore_installation(home: Home, archive: ZipFile, manifest: Manifest, say: Say) -> bool:
    """Tells whether the home has taken the backup's options."""
    if url := _foreign_url(home):
        _run(url, None, lambda connection: restore(connection, archive, manifest))
        return False
    create_folders(home)

    async def work(connection: Connection) -> None:
        await refuse_unless_empty(connection)
        # Before the data, which must never be there without its zone. A hot folder that is empty here would
        # delete its jobs, so that choice is left to the operator.
        config = home.config()
        choices = manifest.choices.model_dump(exclude={"live", "agents_at", "tls_at"}, exclude_none=True)
        home.remember(replace(config, options=replace(config.options, **choices, live=())))
        try:
            await restore(connection, archive, manifest)
        except BaseException:
            home.remember(config)
            raise

    with _while_down(home):
        _in_home(home, home.config().options if home.config_file.exists() else Options(), say, work)
    return True


def renew_installation(home: Home, say: Say) -> datetime:
    async def work(connection: Connection) -> datetime:
        async with connection.transaction():
            await installed_version(connection)
            await migrate(connection)
            return await renew(connection, None)

    if url := _foreign_url(home):
        return _run(url, None, work)
    _need_data(home, home.config())
    with _while_down(home):
        return _in_home(home, home.config().options, say, work)


def _foreign_url(home: Home) -> str | None:
    url = os.environ.get("NIGHTRUN_DATABASE_URL")
    return None if url and home.config_file.exists() and home.config().database_url == url else url


def _need_data(home: Home, config: Config) -> None:
    if not config.options.database_url and data_version(home) is None:
        raise NightrunError(f"{home.path} has no database.")


@contextmanager
def _while_down(home: Home) -> Iterator[None]:
    with locked(home.lock_file, wait=False) as lock:
        if lock is None:
            raise NightrunError(f"Nightrun is up in {home.path}, and a restore needs a home that is new or down.")
        stop_orphans(home)
        yield


def _in_home(home: Home, options: Options, say: Say, work: Work[T]) -> T:
    """The caller holds the home's lock."""
    old = home.config() if home.config_file.exists() else None
    # Only the database's port is needed now, so those that were chosen for the API and for agents may be taken.
    unbound = replace(options, port=None, agents_at=None, tls_at=None, tls_listen=None, tls_cert=None)
    config = replace(configure(old, unbound, say), options=options)
    home.remember(replace(old, ports=replace(old.ports, postgres=config.ports.postgres)) if old else config)
    return _run(config.database_url, None if options.database_url else home, work)


def _run(url: str, private: Home | None, work: Work[T]) -> T:
    async def main() -> T:
        if task := asyncio.current_task():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with private_postgres(private) if private else nullcontext(), unhurried(url) as connection:
            return await work(connection)

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
