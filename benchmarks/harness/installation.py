"""A throw-away installation to measure."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.waiting import wait_until
from nightrun_infra.home.folder import Home

SLOTS = 16
_PATIENCE = 900


def environment_of(home: Path) -> dict[str, str]:
    """Without the user's own settings, which may name a real installation."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTRUN_")}
    return others | {"NIGHTRUN_HOME": str(home)}


def nightrun(home: Path, *words: str) -> str:
    environment = environment_of(home)
    command = [sys.executable, "-m", "nightrun_cli", *words]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            output, errors = child.communicate(timeout=_PATIENCE)
        finally:
            child.kill()
    if child.returncode:
        raise RuntimeError(f"nightrun {words[0]} failed:\n{errors[-2000:]}")
    return output


@contextmanager
def fresh_folder() -> Iterator[Path]:
    # Not in /tmp, which is often in memory, where a commit would cost nothing.
    with tempfile.TemporaryDirectory(prefix="nightrun-benchmark-", dir="/var/tmp") as folder:
        yield Path(folder)


@contextmanager
def fresh_home(slots: int = SLOTS) -> Iterator[Path]:
    with fresh_folder() as folder:
        home = folder / "home"
        try:
            nightrun(home, "up", "--detach", "--slots", str(slots))
            yield home
        finally:
            nightrun(home, "down")


def process_of(home: Path, service: str) -> Any:
    return next(row for row in json.loads(nightrun(home, "ps", "--json")) if row["service"] == service)


@contextmanager
def second_instance(home: Home, service: str, until: str, **variables: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Of a service that is running. It is given once it has logged the event `until`."""
    environment = dict(os.environ) | home.service_environment(service) | variables
    with home.log_file("second").open("w") as log:
        second = subprocess.Popen([sys.executable, "-m", "nightrun_cli", "serve", service], env=environment, stderr=log)
    try:
        wait_until(lambda: until in home.log_file("second").read_text(), f"a second {service}", patience=120)
        yield second
    finally:
        second.terminate()
        second.wait()
