import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from kafka.admin import KafkaAdminClient

from nightrun.runtime.kafka.clients import connection_options
from nightrun_infra.home.config import KafkaLogin
from nightrun_infra.home.folder import Home
from nightrun_infra.kafka.provision import settings_of
from nightrun_infra.supervisor.state import State

STAND_INS = Path(__file__).parent / "stand_in"

# The real commands are loaded first, so that only what they start finds the stand-ins.
_PROGRAM = f"""
import os, sys, click
from nightrun.errors import NightrunError, Unreachable
from nightrun_cli.commands.installation.lifecycle import COMMANDS
os.environ["PYTHONPATH"] = {str(STAND_INS)!r}
try:
    click.Group(commands=COMMANDS)()
except NightrunError as error:
    print(error, file=sys.stderr)
    sys.exit(3 if isinstance(error, Unreachable) else 1)
"""


def begin(home: Home, *arguments: str, **variables: str) -> subprocess.Popen[str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTRUN_")}
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *arguments],
        env=environment | {"NIGHTRUN_HOME": str(home.path)} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def nightrun(home: Home, *arguments: str, status: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
    """Reads both pipes to their end, so it would time out if a detached process held one."""
    command = begin(home, *arguments, **variables)
    out, errors = command.communicate(timeout=240)
    assert command.returncode == status, errors
    assert "Traceback" not in errors
    return subprocess.CompletedProcess(arguments, status, out, errors)


def states(home: Home, status: int = 0) -> dict[str, str]:
    return {row["service"]: row["state"] for row in json.loads(nightrun(home, "ps", "--json", status=status).stdout)}


def pids(home: Home) -> dict[str, int]:
    return {name: entry.process.pid for name, entry in State.read(home).observed().items() if entry.process}


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)


def until_replaced(home: Home, before: dict[str, int], *programs: str) -> None:
    until(lambda: all(pids(home).get(name, before[name]) != before[name] for name in programs))
    until(lambda: State.read(home).is_ready())


def borrowing(servers: Home) -> dict[str, str]:
    """Variables that make another home use this one's PostgreSQL and Kafka."""
    return {name: value for name, value in servers.service_environment("locks").items() if name != "NIGHTRUN_ZONE"}


def add_agent(home: Home, name: str, *options: str) -> dict[str, str]:
    return json.loads(nightrun(home, "add-agent", name, "--json", *options).stdout)


def login_in(variables: dict[str, str]) -> KafkaLogin:
    prefix = "NIGHTRUN_KAFKA_"
    return KafkaLogin(**{n.removeprefix(prefix).lower(): v for n, v in variables.items() if n.startswith(prefix)})


def client_options(login: KafkaLogin) -> dict[str, object]:
    return connection_options(settings_of(login)) | {"request_timeout_ms": 40_000}


def every_topic(home: Home) -> dict[str, dict[str, object]]:
    with KafkaAdminClient(**client_options(home.config().kafka_login("services"))) as admin:
        return {topic["name"]: topic for topic in admin.describe_topics() if not topic["is_internal"]}
