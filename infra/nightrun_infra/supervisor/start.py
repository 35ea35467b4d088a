"""Starts a home's supervisor, and follows it."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import fields, replace

from nightrun.errors import NightrunError
from nightrun_infra.home.config import Config, Options
from nightrun_infra.home.configure import Say, configure, create_folders
from nightrun_infra.home.files import locked
from nightrun_infra.home.folder import Home
from nightrun_infra.kafka import jars
from nightrun_infra.postgres.server import data_version
from nightrun_infra.programs import logs, tools
from nightrun_infra.supervisor.state import Entry, Phase, State
from nightrun_infra.supervisor.stop import stop_orphans

_RECOVERY_SECONDS = 120.0


def start(home: Home, choose: Callable[[Options], Options], say: Say, *, paused: bool = False) -> bool:
    """Returns once jobs can run; False if the home was up already. `choose` is given the remembered options."""
    create_folders(home)
    while True:
        with locked(home.lock_file, wait=False) as lock:
            if lock is not None:
                old = home.config() if home.config_file.exists() else None
                remembered = old.options if old else Options()
                if stop_orphans(home):
                    say("Stopped what an earlier supervisor had left running.")
                config = configure(old, choose(remembered), say)
                _check_servers(home, config, say)
                home.remember(config)
                supervisor = _spawn_supervisor(home, lock, pause_number=time.time_ns() if paused else 0)
                break
        state = State.read(home)
        if state.is_supervised() and not state.stopping:
            _join(home, choose, say)
            return False
        time.sleep(0.05)
    try:
        _until_ready(home, say, lambda: supervisor.poll() is None)
        if config.options.kafka:
            from nightrun_infra.external import restore_agents_topics

            restore_agents_topics(config)
    except BaseException:
        if supervisor.poll() is None:
            supervisor.terminate()
        supervisor.wait()
        with locked(home.lock_file, wait=False) as lock:
            if lock is not None:
                stop_orphans(home)
                # Options that did not work would make every later `up` fail too.
                home.remember(replace(config, options=remembered))
        raise
    return True


def follow(home: Home, say: Say) -> None:
    """Reports restarts until `down`."""
    state = State.read(home)
    for _ in _changes(home, say, state.is_supervised, seen=state.programs, pause=0.25):
        pass
    last = State.read(home)
    if last.supervisor == state.supervisor and last.failure:
        raise NightrunError(last.failure)
    if last.supervisor == state.supervisor and not last.stopping:
        raise NightrunError("The supervisor was killed. Run `nightrun up` again.")


def _check_servers(home: Home, config: Config, say: Say) -> None:
    database_url, kafka = config.options.database_url, config.options.kafka
    if not database_url:
        tools.find_postgres(data_version(home))
        tools.postgres_account()
    if not kafka:
        tools.find_java()
        jars.fetch(jars.kafka_jars(), say)
    if database_url or kafka:
        from nightrun_infra import external

        if database_url:
            external.check_database(database_url)
            say("postgres: external")
        if kafka:
            external.prepare_kafka(kafka)
            say(f"kafka: external, at {kafka.bootstrap}. Its topics exist; users and ACLs are left to its owner.")


def _spawn_supervisor(home: Home, lock: int, pause_number: int) -> subprocess.Popen[bytes]:
    home.state_file.unlink(missing_ok=True)
    with logs.appending(home.log_file("supervisor")) as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "nightrun_infra.supervisor.main", home.path, str(lock), str(pause_number)],
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
        )


def _join(home: Home, choose: Callable[[Options], Options], say: Say) -> None:
    config = home.config()
    chosen = choose(config.options)
    in_force = replace(config.options, port=config.ports.gateway, zone=config.zone)
    different = [
        "--" + field.name.replace("_", "-")
        for field in fields(Options)
        if getattr(chosen, field.name) not in (getattr(config.options, field.name), getattr(in_force, field.name))
    ]
    if different:
        raise NightrunError(
            f"Nightrun is already up, with a different {', '.join(different)}.\n"
            "Run `nightrun down` first; running jobs go on."
        )
    state, deadline = State.read(home), time.monotonic() + _RECOVERY_SECONDS
    if not state.is_ready():
        _until_ready(home, say, lambda: state.is_supervised() and time.monotonic() < deadline)


def _until_ready(home: Home, say: Say, is_worth_waiting: Callable[[], bool]) -> None:
    if any(state.is_ready() for state in _changes(home, say, is_worth_waiting, seen={}, pause=0.05)):
        return
    state, log = State.read(home), home.log_file("supervisor")
    if state.failure:
        raise NightrunError(state.failure)
    if state.stopping:
        raise NightrunError("Nightrun was stopped before it was ready.")
    if state.is_supervised():
        raise NightrunError(f"Nightrun is up but not ready. See `nightrun ps` and the logs in {home.logs}.")
    raise NightrunError(f"The supervisor ended: {logs.cause(log)}\nIts log is {log}.")


def _changes(
    home: Home, say: Say, goes_on: Callable[[], bool], seen: dict[str, Entry], pause: float
) -> Iterator[State]:
    phases = {name: entry.phase for name, entry in seen.items()}
    while goes_on():
        state = State.read(home)
        for name, entry in state.programs.items():
            if entry.phase != phases.get(name) and entry.phase in (Phase.STARTING, Phase.RUNNING, Phase.RESTARTING):
                say(f"{name}: {entry.phase}" + (f" ({entry.cause})" if entry.cause else ""))
            phases[name] = entry.phase
        yield state
        time.sleep(pause)
