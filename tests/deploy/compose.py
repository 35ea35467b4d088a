"""docker-compose.yml, as Compose itself reads it."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


@cache
def program() -> list[str]:
    is_plugin = shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode
    return ["docker", "compose"] if is_plugin else ["docker-compose"]


def check_out(folder: Path) -> None:
    """A copy, so that no .env or override of the developer's is read."""
    shutil.copy(ROOT / "docker-compose.yml", folder)


def make_credentials(folder: Path) -> None:
    subprocess.run(["sh", ROOT / "infra/credentials.sh"], cwd=folder, check=True, capture_output=True)


def variables_in(text: str) -> dict[str, str]:
    return dict(line.removeprefix("export ").split("=", 1) for line in text.splitlines())


def config(folder: Path) -> subprocess.CompletedProcess[str]:
    arguments = [*program(), "--profile", "cli", "--profile", "channels", "config"]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")}
    return subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)


def services(folder: Path) -> dict[str, dict]:
    """Versions of Compose differ in whether they spell ports and volumes out."""
    read = config(folder)
    assert read.returncode == 0, read.stderr
    found = yaml.safe_load(read.stdout)["services"]
    for service in found.values():
        service["ports"] = [_fields(port, "host_ip", "published", "target") for port in service.get("ports", [])]
        service["volumes"] = [_fields(volume, "source", "target") for volume in service.get("volumes", [])]
    return found


def _fields(entry: str | dict, *names: str) -> tuple[str, ...]:
    if isinstance(entry, str):
        return tuple(entry.removesuffix("/tcp").split(":")[: len(names)])
    return tuple(str(entry.get(name)) for name in names)
