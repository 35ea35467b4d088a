"""Finds the system's Java and PostgreSQL."""

import os
import pwd
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from nightrun.errors import NightrunError

OLDEST_JAVA = 17
OLDEST_POSTGRES = 14

POSTGRES_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/local/pgsql/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_java() -> Path:
    java_home = os.environ.get("JAVA_HOME")
    candidates = [Path(java_home, "bin", "java")] if java_home else []
    found = []
    for java, version in _versions([*candidates, *_on_path("java")], "-version", r'version "(?:1\.)?(\d+)'):
        if version >= OLDEST_JAVA:
            return java
        found.append(f"{java} is Java {version}")
    raise NightrunError(
        f"Kafka needs Java {OLDEST_JAVA} or later, and {found[0] if found else 'there is no java on PATH'}.\n"
        "Install it (apt install default-jre-headless, dnf install java-21-openjdk-headless, brew install openjdk), "
        "set JAVA_HOME, or name a broker with --kafka."
    )


def find_postgres(data_version: int | None) -> Path:
    """The folder of the server's programs. Only the major version that wrote a database can open it."""
    elsewhere = [path for place in POSTGRES_PLACES for path in sorted(Path("/").glob(f"{place}/postgres"))[::-1]]
    servers = [path for path in [*_on_path("postgres"), *elsewhere] if path.with_name("initdb").exists()]
    found = []
    for server, version in _versions(servers, "--version", r"\(PostgreSQL\) (\d+)"):
        if version == data_version or (data_version is None and version >= OLDEST_POSTGRES):
            return server.parent
        found.append(f"{server} is version {version}")
    need = f"{data_version}, which wrote this home's data" if data_version else f"{OLDEST_POSTGRES} or later"
    raise NightrunError(
        f"Nightrun needs PostgreSQL {need}, and {found[0] if found else 'no server is installed'}.\n"
        "Install it (apt install postgresql, dnf install postgresql-server, brew install postgresql), "
        "put its bin folder on PATH, or name a database with --database-url."
    )


def postgres_account() -> pwd.struct_passwd | None:
    """Whom PostgreSQL runs as, if not the current user: it refuses root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        raise NightrunError(
            "PostgreSQL does not run as root, and there is no account named postgres.\n"
            "Create it (useradd --system postgres), or run as an ordinary user."
        ) from None


def _on_path(program: str) -> list[Path]:
    return [Path(found).resolve() for folder in os.get_exec_path() if (found := shutil.which(program, path=folder))]


def _versions(programs: Iterable[Path], flag: str, pattern: str) -> Iterator[tuple[Path, int]]:
    for program in dict.fromkeys(programs):
        try:
            said = subprocess.run([program, flag], capture_output=True, text=True, errors="replace", timeout=60)
        except (OSError, subprocess.TimeoutExpired):
            continue
        if version := re.search(pattern, said.stdout + said.stderr):
            yield program, int(version[1])
