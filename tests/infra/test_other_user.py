"""What another account of the machine gets from a default `up`, with the real services and the system's tools."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from dataclasses import astuple
from pathlib import Path

import psutil
import pytest

from infra.support import pids
from live.installation import Installation
from nightrun_infra.kafka import jars
from nightrun_infra.programs.tools import find_postgres

OUTPUT = "what-a-job-printed"


def as_another(*command):
    """Only root can change account, so anyone else needs sudo."""
    other = pwd.getpwnam("nobody")
    switch = {"user": other.pw_uid, "group": other.pw_gid, "extra_groups": []}
    if os.geteuid() != 0:
        command, switch = ("sudo", "-n", "-u", other.pw_name, *command), {}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    return subprocess.run(command, env={"PATH": os.defpath}, cwd="/", timeout=120, **options, **switch)


@pytest.fixture(scope="module")
def nightrun():
    """Below a folder that all may enter, and with a umask that protects nothing."""
    assert as_another("id", "-un").stdout == "nobody\n", "run this as root, or after `sudo -v`"
    folder = Path(tempfile.mkdtemp(prefix="nightrun-open-", dir="/tmp"))
    folder.chmod(0o755)
    installation, umask = Installation(folder / "home"), os.umask(0)
    try:
        try:
            (folder / "jobs.yaml").write_text(f"jobs: {{talk: {{command: echo {OUTPUT}}}}}")
            installation.up()
        finally:
            os.umask(umask)
        installation.cli("apply", folder / "jobs.yaml")
        installation.cli("start", "talk", "--wait")
        yield installation
    finally:
        installation.http.close()
        installation.cli("down")
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def processes(nightrun):
    supervisor = psutil.Process(pids(nightrun.home)["kafka"]).parent()
    return [supervisor, *supervisor.children(recursive=True)]


def test_it_reads_no_file_even_if_the_home_itself_is_opened(nightrun):
    home = nightrun.home
    assert OUTPUT in as_another("cat", home.path.parent / "jobs.yaml").stdout
    files = [path for path in home.path.rglob("*") if path.is_file() and "postgres/cluster/data/base" not in str(path)]
    assert {home.config_file, home.log_file("gateway"), home.kafka / "server.properties"} <= {*files}
    assert any(OUTPUT.encode() in file.read_bytes() for file in files if file.is_relative_to(home.spools))
    for mode in (home.path.stat().st_mode, 0o755):
        home.path.chmod(mode)
        script = 'for file; do if [ -r "$file" ] || [ -w "$file" ]; then echo "$file"; fi; done'
        assert as_another("sh", "-c", script, "sh", *files).stdout == ""


def test_it_learns_no_credential_from_the_processes(nightrun, processes):
    shown = as_another("cat", *(f"/proc/{each.pid}/{part}" for each in processes for part in ("cmdline", "environ")))
    assert "kafka.Kafka" in shown.stdout
    assert "PATH=" not in shown.stdout
    assert not any(secret in shown.stdout for secret in astuple(nightrun.home.config().secrets))


def test_the_processes_keep_nothing_where_it_can_look(processes):
    held = set()
    for process in filter(psutil.Process.is_running, processes):
        held |= {file.path for file in process.open_files()} | {mapped.path for mapped in process.memory_maps()}
        held.add(process.environ().get("NOTIFY_SOCKET", ""))
    # The programs themselves may be checked out in such a folder.
    code = (str(Path(__file__).parents[2]), sys.prefix, sys.base_prefix, str(jars.cache()))
    shared = [
        path for path in held if path.startswith(("/tmp/", "/var/tmp/", "/dev/shm/")) and not path.startswith(code)
    ]
    assert shared
    assert as_another("sh", "-c", 'for file; do [ ! -r "$file" ] || echo "$file"; done', "sh", *shared).stdout == ""


def test_every_port_is_on_loopback_and_refuses_it(nightrun, processes):
    ports = nightrun.home.config().ports
    sockets = [each for process in processes if process.is_running() for each in process.net_connections("all")]
    assert {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN} == {
        ("127.0.0.1", port) for port in astuple(ports)
    }
    assert not any(isinstance(each.laddr, str) and each.laddr.startswith(("@", "\0")) for each in sockets)

    for path in ("api/v1/jobs", "api/v1/metrics", "api/v1/tokens", ""):
        asked = as_another("curl", "-so/dev/null", "-w%{http_code}", f"http://127.0.0.1:{ports.gateway}/{path}")
        assert asked.stdout == "401"
    for role, refusal in {"nightrun": "no password supplied", "postgres": "no pg_hba.conf entry"}.items():
        url = f"postgresql://{role}@127.0.0.1:{ports.postgres}/nightrun"
        assert refusal in as_another(find_postgres(None) / "psql", "-w", "-c", "SELECT 1", url).stdout
    for port in (ports.kafka, ports.controller):
        listed = as_another("kcat", "-L", "-m1", "-b", f"127.0.0.1:{port}")
        assert listed.returncode == 1
        assert "Failed to acquire metadata" in listed.stdout
