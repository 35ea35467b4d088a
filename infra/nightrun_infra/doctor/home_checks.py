"""Checks a local home, whether it is up or not, and changes nothing in it."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import ByteSize, TypeAdapter

from nightrun.errors import NightrunError
from nightrun.findings import Finding, fault, ok, warning
from nightrun.job_process import owner_access
from nightrun_infra.doctor.server_checks import check_kafka, check_postgres
from nightrun_infra.doctor.tls_checks import check_home_certificate
from nightrun_infra.home.config import Config, Options
from nightrun_infra.home.folder import Home
from nightrun_infra.postgres.server import data_version
from nightrun_infra.programs.tools import find_java, find_postgres, postgres_account
from nightrun_infra.supervisor.state import Phase, State

_FULL, _NEARLY_FULL = 200 * 2**20, 2 * 2**30
"""Free bytes."""
_UP = "Run `nightrun up`."


def check_home(home: Home) -> Iterator[Finding]:
    try:
        config = home.config()
    except NightrunError as error:
        message, _, cure = str(error).rpartition(". ")
        yield fault("home", message, cure)
        config = None
    try:
        yield from _tools(home, config.options if config else Options())
        if config:
            yield from _permissions(home)
            yield from check_owners(config.options)
            yield from _disks(home)
            yield from _reserve(home, config.options)
            yield from _processes(home, state := State.read(home))
            yield from _servers(home, config, state)
    except OSError as error:
        message = f"cannot read {error.filename or home.path}: {error.strerror or error}"
        yield fault("home", message, "Run this as the home's owner, who must be able to read all of it.")


def is_running(home: Home, program: str) -> bool:
    """If it is not, its port may be another program's, which must not be sent a password."""
    try:
        return State.read(home).observed()[program].process is not None
    except OSError:
        return False


def check_owners(options: Options) -> Iterator[Finding]:
    owners = () if options.any_owner else (*options.allow_owner, options.default_owner)
    if problem := owner_access.owners_shut_out(owners):
        yield warning("owners", problem, owner_access.CURE)


def _tools(home: Home, options: Options) -> Iterator[Finding]:
    def postgres() -> Path:
        postgres_account()
        return find_postgres(data_version(home))

    for name, find, is_external in (("Java", find_java, options.kafka), ("PostgreSQL", postgres, options.database_url)):
        try:
            if not is_external:
                yield ok("tools", f"{name} is at {find()}")
        except NightrunError as error:
            message, _, cure = str(error).partition("\n")
            yield fault("tools", message.removesuffix("."), cure)


def _permissions(home: Home) -> Iterator[Finding]:
    found, status = [], home.path.stat()
    if status.st_uid != os.geteuid():
        found.append(fault("permissions", f"{home.path} belongs to another user", "Run Nightrun as that user."))
    if status.st_mode & stat.S_IWOTH:
        found.append(fault("permissions", f"anyone can write to {home.path}", _chmod("o-w", home.path)))
    for path in (home.config_file, home.postgres, home.kafka, home.logs, home.spools):
        if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            found.append(fault("permissions", f"{path} is open to other users", _chmod("go=", path)))
    yield from found or [ok("permissions", f"what is in {home.path} is its owner's alone")]


def _chmod(mode: str, path: Path) -> str:
    return f"Run `chmod {mode} {shlex.quote(str(path))}`."


def _disks(home: Home) -> Iterator[Finding]:
    folders = [path for path in (home.spools, home.logs, home.kafka, home.postgres, home.path) if path.exists()]
    cure = "Free some space. `nightrun up --keep-output` and `--keep-history` set how long Nightrun keeps its own."
    for path in {path.stat().st_dev: path for path in folders}.values():
        free = shutil.disk_usage(path).free
        message = f"{free / 2**30:,.1f} GiB is free for {path}"
        if free < _NEARLY_FULL:
            yield (fault if free < _FULL else warning)("disk", message, cure)
        else:
            yield ok("disk", message)


def _reserve(home: Home, options: Options) -> Iterator[Finding]:
    """The usual reserve is well within what `_disks` warns of."""
    if options.disk_reserve and home.spools.exists():
        free = shutil.disk_usage(home.spools).free
        if free < TypeAdapter(ByteSize).validate_python(options.disk_reserve):
            message = f"jobs' output is not kept, as less than the reserve of {options.disk_reserve} is free"
            yield fault("disk", message, "Free some space, or give `nightrun up` a smaller `--disk-reserve`.")


def _processes(home: Home, state: State) -> Iterator[Finding]:
    entries = state.observed()
    if not state.is_supervised():
        if any(entry.process for entry in entries.values()):
            yield fault("processes", "the supervisor is gone, so nothing restarts what dies", _UP)
        else:
            failure = f". Its last start failed: {state.failure}" if state.failure else ""
            yield fault("processes", f"Nightrun is not running{failure}", _UP)
        return
    found = []
    for name, entry in entries.items():
        if entry.phase not in (Phase.RUNNING, Phase.EXTERNAL):
            message = f"{name} is {entry.phase.value}" + (f": {entry.cause}" if entry.cause else "")
            cure = "It starts once PostgreSQL and Kafka are running." if entry.phase is Phase.WAITING else None
            found.append(fault("processes", message, cure or f"If that lasts, read {home.log_file(name)}."))
        elif entry.process and _is_suspended(entry.process.pid):
            found.append(fault("processes", f"{name} is suspended", f"Run `kill -CONT {entry.process.pid}`."))
    yield from found or [ok("processes", "all are running")]


def _is_suspended(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _servers(home: Home, config: Config, state: State) -> Iterator[Finding]:
    def cure(program: str, option: str | None) -> str:
        private = f"Read {home.log_file(program)}, then run `nightrun down` and `nightrun up`."
        return f"Check that server, and what `nightrun up {option}` was given." if option else private

    options, entries = config.options, state.observed()
    if options.database_url or entries["postgres"].process:
        yield from check_postgres(config, cure("postgres", options.database_url and "--database-url"))
    if options.kafka or entries["kafka"].process:
        yield from check_kafka(config, cure("kafka", "--kafka" if options.kafka else None))
    if entries["gateway"].process and (options.database_url or entries["postgres"].process):
        yield from check_home_certificate(config)
