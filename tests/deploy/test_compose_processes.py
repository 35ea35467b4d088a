"""The commands and variables of docker-compose.yml, run as the manual says to use them."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import asdict

import psutil
import pytest

from deploy import compose
from deploy.containers import Containers
from infra.support import login_in, until
from live.topics import Topics
from nightrun.client import BlockingClient, Client

JOBS = """
jobs:
  hello: {{command: echo hello}}
  far: {{command: sendevent -E SET_GLOBAL -G FAR=1 >&2 && echo from afar, agent: far, grants: [set]}}
  bad: {{command: exit 1}}
  slow: {{command: 'cd {folder}; touch began; until [ -e gate ]; do sleep 0.05; done; echo whole'}}
"""


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("containers")
    compose.check_out(folder)
    (folder / ".env").write_text("TLS_AT=127.0.0.1:7443\n")
    (folder / "docker-compose.override.yml").write_text('services: {gateway: {ports: ["127.0.0.1:7443:7443"]}}')
    compose.make_credentials(folder)
    containers = Containers(folder)
    try:
        containers.up()
        (folder / "jobs.yaml").write_text(JOBS.format(folder=folder))
        client(containers, "apply", folder / "jobs.yaml")
        yield containers
    finally:
        (folder / "gate").touch()
        containers.down()


@pytest.fixture(scope="module")
def agent_on_the_host(containers):
    variables = dict(word.split("=", 1) for word in shlex.split(containers.run("cli", "add-agent", "far")))
    assert variables["NIGHTRUN_KAFKA_SECURITY_PROTOCOL"] == "SASL_SSL"
    variables["NIGHTRUN_SPOOL"] = str(containers.folder / "far")
    with containers.log_file("far").open("ab") as log:
        command = [sys.executable, "-m", "nightrun_cli", "serve", "executor"]
        executor = subprocess.Popen(command, env=variables | {"PATH": os.environ["PATH"]}, stderr=log)
    yield
    executor.terminate()
    executor.wait()


def client_variables(containers):
    return compose.variables_in(containers.published((containers.folder / "client.env").read_text()))


def client(containers, *words):
    command = [sys.executable, "-m", "nightrun_cli", *words]
    return subprocess.check_output(command, env=client_variables(containers), text=True, timeout=120)


def run(containers, job):
    client(containers, "start", job, "--wait")
    return client(containers, "logs", job)


def public_topics(containers):
    return Topics(asdict(login_in(client_variables(containers))))


def test_jobs_run_in_the_executors_container_and_on_the_host(containers, agent_on_the_host):
    assert run(containers, "hello") == "hello\n"
    assert run(containers, "far") == "from afar\n"


def test_the_example_succeeds_with_its_files_on_the_executors_volume(containers):
    assert "eod ended as SUCCESS" in containers.run("demo")
    assert len(list(containers.volume("executor").glob("example/data/*/books/opening.csv"))) == 1


def test_a_stopped_executor_lets_its_jobs_end_and_keeps_their_output_on_its_volume(containers):
    client(containers, "start", "slow")
    until((containers.folder / "began").exists)
    executor = containers.processes["executor"]
    executor.terminate()
    until(lambda: not containers.is_healthy("executor"))
    (containers.folder / "gate").touch()
    assert executor.wait(120) == 0
    assert json.loads(client(containers, "status", "slow", "--json"))[0]["status"] == "SUCCESS"
    assert (containers.volume("executor") / "spool/journal.db").exists()
    containers.start("executor")
    assert client(containers, "logs", "slow") == "whole\n"


def test_the_executors_container_outlives_a_crash_of_the_executor(containers):
    [executor] = psutil.Process(containers.processes["executor"].pid).children()
    executor.kill()
    assert run(containers, "hello") == "hello\n"
    assert containers.is_healthy("executor")


def test_a_restart_of_kafka_alone_mends_the_loss_of_its_volume(containers, agent_on_the_host):
    topics, gateway = public_topics(containers), containers.processes["gateway"]
    assert topics.command("start", job="hello")["accepted"]
    # It wakes to a new topic that has grown to its place in the old one.
    gateway.send_signal(signal.SIGSTOP)
    try:
        containers.processes["kafka"].terminate()
        assert containers.processes["kafka"].wait(120) == 0
        shutil.rmtree(containers.volume("kafka"))
        containers.start("kafka")
        topics.publish({"id": "first", "command": "start", "job": "bad"})
    finally:
        gateway.send_signal(signal.SIGCONT)
    topics.wait("nightrun.replies", id="first", accepted=True)
    topics.wait("nightrun.notifications", job="bad", type="ERROR")
    given = compose.variables_in(containers.published((containers.folder / "token-only.env").read_text()))
    team = Client.from_connection({name.removeprefix("NIGHTRUN_KAFKA_").lower(): text for name, text in given.items()})
    token = client_variables(containers)["NIGHTRUN_TOKEN"]
    assert BlockingClient(team).command("set", name="WIPED", value="1", token=token).accepted
    assert run(containers, "far") == "from afar\n"
