import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from jgo.maven import _core as maven

from nightrun.errors import NightrunError
from nightrun_infra.kafka import jars
from nightrun_infra.programs import tools

JAR = jars.Jar(hashlib.sha256(b"classes").hexdigest(), "org.example", "thing", "1")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Hides the system's programs, and installs ones that only say their version."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(tools, "POSTGRES_PLACES", ())

    def install(name, version):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{version}'\n")
        (tmp_path / name).chmod(0o755)

    return install


def test_missing_or_old_java_names_the_cure(install):
    with pytest.raises(NightrunError, match=r"no java on PATH\.\nInstall it"):
        tools.find_java()
    install("java", 'openjdk version "1.8.0_392"')
    with pytest.raises(NightrunError, match=r"needs Java 17 or later, and .* is Java 8"):
        tools.find_java()
    install("java", 'openjdk version "25" 2025-09-16')
    assert tools.find_java().name == "java"


def test_missing_old_or_mismatched_postgres_names_the_cure(install, tmp_path):
    with pytest.raises(NightrunError, match=r"no server is installed\.\nInstall it"):
        tools.find_postgres(None)
    install("initdb", "")
    install("postgres", "postgres (PostgreSQL) 13.4")
    with pytest.raises(NightrunError, match=r"14 or later, and .* is version 13"):
        tools.find_postgres(None)
    install("postgres", "postgres (PostgreSQL) 17.1")
    assert tools.find_postgres(None) == tmp_path.resolve()
    with pytest.raises(NightrunError, match="15, which wrote this home's data"):
        tools.find_postgres(15)


@pytest.fixture
def local_copy(tmp_path, monkeypatch):
    """Where the user's own Maven would keep the jar. The only remote repository refuses connections."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    copy = tmp_path / ".m2/repository/org/example/thing/1/thing-1.jar"
    copy.parent.mkdir(parents=True)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(maven, "DEFAULT_REMOTE_REPOS", {"closed": f"http://127.0.0.1:{closed.getsockname()[1]}"})
        yield copy


def test_no_network_names_the_cure(local_copy):
    with pytest.raises(NightrunError, match=r"Could not fetch thing-1\.jar .* needs the network"):
        jars.fetch([JAR], print)


def test_a_jar_with_another_digest_is_not_used(local_copy):
    local_copy.write_bytes(b"something else")
    with pytest.raises(NightrunError, match="SHA-256"):
        jars.fetch([JAR], print)
    assert not JAR.path.exists()


def test_a_damaged_jar_is_fetched_again_and_only_by_one_of_many(local_copy):
    local_copy.write_bytes(b"classes")
    jars.fetch([JAR], print)
    JAR.path.write_bytes(b"clas")
    said = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: jars.fetch([JAR], said.append), range(4)))
    assert JAR.path.read_bytes() == b"classes"
    assert len(said) == 1
