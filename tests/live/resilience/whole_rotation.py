"""TLS from end to end, through a rotation and a restore. It needs root, and `make test-rotation` runs it."""

import json
import os
import shutil
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme

from live.installation import Installation
from live.jobs import Jobs
from live.waiting import until
from nightrun_executor.shell.autosys import owners_folder
from nightrun_infra.home import ports

HOST = "127.0.0.2"
JOBS = """
jobs:
  @long:
    agent: far
    owner: nobody
    grants: [set]
    command: sendevent -E SET_GLOBAL -G @BEFORE=1 && @MARK && @GATE && sendevent -E SET_GLOBAL -G @AFTER=1
  @short: {agent: far, owner: nobody, grants: [set], command: sendevent -E SET_GLOBAL -G @SHORT=1}
  @late: {agent: away, grants: [set], command: sendevent -E SET_GLOBAL -G @LATE=1}
  @local: {grants: [set], command: sendevent -E SET_GLOBAL -G @LOCAL=1}
"""


@pytest.fixture
def folder():
    assert os.geteuid() == 0, "only root can run a job as another owner"
    folder = Path(tempfile.mkdtemp(prefix="nightrun-rotation-", dir="/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(owners_folder(folder / "far"), ignore_errors=True)
    shutil.rmtree(owners_folder(folder / "away"), ignore_errors=True)
    shutil.rmtree(folder)


@pytest.fixture
def stack(folder):
    with ExitStack() as stack:
        yield stack


def test_a_job_runs_through_a_rotation_and_its_agent_through_a_restore(folder, stack):
    nightrun = Installation(folder / "home")
    options = ("--agents-at", f"{HOST}:{ports.pick()}", "--tls-at", tls_at := f"{HOST}:{ports.pick()}")
    stack.callback(nightrun.cli, "down")
    # With no port for agents, the gateway is the first to need an authority.
    nightrun.up("--tls-at", tls_at)
    nightrun.cli("down")
    nightrun.up(*options)
    given = {name: nightrun.json("add-agent", name, "--remote") for name in ("far", "away")}
    assert given["far"]["NIGHTRUN_URL"] == nightrun.connection["tls_url"] == f"https://{tls_at}"
    assert nightrun.cli("console").startswith(f"https://{tls_at}/")

    def serve(name):
        own = {"NIGHTRUN_SPOOL": str(folder / name), "NIGHTRUN_OWNERS": "nobody" if name == "far" else ""}
        before = len(nightrun.log(name, event="service_ready")) if nightrun.home.log_file(name).exists() else 0
        with nightrun.home.log_file(name).open("ab") as log:
            executor = nightrun.begin("serve", "executor", stdout=log, stderr=log, **given[name] | own)
        stack.callback(stop, executor)
        until(lambda: len(nightrun.log(name, event="service_ready")) > before)
        return executor

    def stop(executor):
        executor.send_signal(signal.SIGINT)
        executor.wait()

    def from_afar(*words, status=0, **trusting):
        remote = {"NIGHTRUN_URL": f"https://{tls_at}", "NIGHTRUN_TOKEN": nightrun.connection["token"]}
        return nightrun.cli(*words, status=status, **remote | trusting)

    far, jobs, old = serve("far"), Jobs(nightrun, folder), nightrun.connection["ca"]
    stack.callback(jobs.open_gate)
    (folder / "marks").chmod(0o666)
    jobs.apply(JOBS)
    nightrun.do("start", jobs.long)
    until(lambda: jobs.ran() or nightrun.status(jobs.long) == "FAILURE")
    assert jobs.ran() == ["long"], nightrun.cli("logs", jobs.long, "--stderr")
    assert "is refused" in from_afar("status", status=3)
    assert f"the certificate of https://{tls_at} is valid" in from_afar("doctor", NIGHTRUN_CA=old)

    assert "`nightrun authority add` first" in nightrun.cli("authority", "switch", status=1)
    assert nightrun.json("authority", "add")["agents_behind"] == ["away"]
    assert "would be cut off: away" in nightrun.cli("authority", "switch", status=1)
    assert "still in use" in nightrun.cli("authority", "retire", status=1)
    away = serve("away")
    assert nightrun.json("authority", "add")["agents_behind"] == []
    stop(away)
    nightrun.cli("authority", "switch")
    until(lambda: len(nightrun.log("gateway", event="certificate_loaded")) > 1)
    assert "is refused" in from_afar("status", status=3, NIGHTRUN_CA=old)
    assert nightrun.json("authority", "retire")["agents_behind"] == ["away"]
    (new := folder / "new.pem").write_text(nightrun.cli("authority", "certificate"))
    assert (folder / "far/authorities.pem").read_text() == new.read_text()
    from_afar("status", NIGHTRUN_CA_FILE=str(new))
    jobs.open_gate()
    nightrun.wait(jobs.long, "SUCCESS")
    assert jobs.ran() == ["long"]

    # Their variables still hold only the first authority.
    stop(far)
    serve("far")
    serve("away")
    assert nightrun.json("authority", "retire")["agents_behind"] == []
    for job in (jobs.short, jobs.late, jobs.local):
        nightrun.cli("start", job, "--wait")

    nightrun.cli("backup", folder / "backup")
    # The broker remembers that it was told to read its certificate again.
    nightrun.cli("down")
    nightrun.up("--agents-at", "", *own_certificate(folder))
    assert f"the certificate of https://{tls_at} is valid" in nightrun.begin("doctor").communicate()[0].decode()
    from_afar("status", NIGHTRUN_CA=json.loads(nightrun.cli("connection", "--json"))["ca"])
    nightrun.cli("down")

    restored = Installation(folder / "restored")
    stack.callback(restored.cli, "down")
    restored.cli("restore", folder / "backup")
    restored.up(*options)
    until(lambda: {row["agent"] for row in restored.json("agents") if row["state"] == "online"} >= {"far", "away"})
    restored.cli("resume", "--confirm", restored.cli("resume", status=1).split()[-1])
    restored.cli("start", jobs.short, "--wait")


def own_certificate(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
    return "--tls-cert", str(folder / "own.pem"), "--tls-ca", str(folder / "ca.pem")
