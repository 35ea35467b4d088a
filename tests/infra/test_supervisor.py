"""`up`, `down` and `ps`. Most tests borrow the servers of one home, and so use external servers too."""

import os
import shutil
import signal
import socket

import asyncpg
import pytest

from infra.support import add_agent, begin, borrowing, login_in, nightrun, pids, states, until, until_replaced
from nightrun import topics
from nightrun.runtime.kafka import clients
from nightrun_infra.home.config import PROGRAMS, SERVICES
from nightrun_infra.home.folder import Home
from nightrun_infra.kafka.provision import settings_of
from nightrun_infra.programs.processes import ProcessId
from nightrun_infra.supervisor.state import Entry, Phase, State

ON_EXTERNAL_SERVERS = {"postgres": "external", "kafka": "external"} | dict.fromkeys(SERVICES, "running")


def processes(home):
    state = State.read(home)
    return [state.supervisor, *(entry.process for entry in state.programs.values() if entry.process)]


def test_up_when_up_changes_nothing_and_refuses_other_options(running):
    before = pids(running)
    assert states(running) == dict.fromkeys(PROGRAMS, "running")
    assert "already up" in nightrun(running, "up", "--port", str(running.config().ports.gateway)).stderr
    refusal = nightrun(running, "up", "--slots", "3", status=1).stderr
    assert "--slots" in refusal
    assert "nightrun down" in refusal
    assert pids(running) == before


def test_a_service_that_dies_is_restarted_alone(running):
    before = pids(running)
    os.kill(before["locks"], signal.SIGKILL)
    until_replaced(running, before, "locks")
    assert pids(running) | {"locks": 0} == before | {"locks": 0}


async def test_what_postgres_committed_survives_its_death(running):
    database = await asyncpg.connect(running.config().database_url)
    await database.execute("CREATE TABLE kept AS SELECT 7 AS n")
    await database.close()
    before = pids(running)
    os.kill(before["postgres"], signal.SIGKILL)
    until_replaced(running, before, "postgres")
    database = await asyncpg.connect(running.config().database_url)
    assert await database.fetchval("SELECT n FROM kept") == 7
    await database.close()


async def test_a_wiped_kafka_gets_its_topics_and_users_back(running):
    agent = add_agent(running, "second", "--remote")
    before = pids(running)
    os.kill(before["kafka"], signal.SIGSTOP)
    shutil.rmtree(running.kafka_data)
    os.kill(before["kafka"], signal.SIGKILL)
    until_replaced(running, before, "kafka")
    async with clients.producer(settings_of(login_in(agent))) as producer:
        assert (await producer.send_and_wait(topics.log_replies("second"), b"x")).offset == 0


def test_external_servers_and_options_are_remembered_until_reset(running, home):
    said = nightrun(home, "up", "--detach", "--slots", "3", "--answer-to", "b,a", **borrowing(running)).stderr
    assert "users and ACLs are left" in said
    nightrun(home, "down")
    nightrun(home, "up", "--detach", "--answer-to", "")
    assert states(home) == ON_EXTERNAL_SERVERS
    assert (home.config().options.slots, home.config().options.answer_to) == (3, ())
    assert list(home.kafka.iterdir()) == list(home.postgres.iterdir()) == []
    nightrun(home, "down")
    database_only = {"NIGHTRUN_DATABASE_URL": running.config().database_url}
    nightrun(home, "up", "--detach", "--reset", **database_only)
    assert states(home) == ON_EXTERNAL_SERVERS | {"kafka": "running"}
    assert home.config().options.slots == 16


@pytest.mark.parametrize(
    ("variable", "value", "status", "cause"),
    [
        ("DATABASE_URL", "postgresql://u:hush@{closed}/d", 3, "database did not answer"),
        ("DATABASE_URL", "postgresql://nightrun:hush@{postgres}/nightrun", 1, "password authentication failed"),
        ("DATABASE_URL", "mysql://u:hush@{closed}/d", 1, "is not like postgresql://"),
        ("KAFKA_BOOTSTRAP", "{closed}", 3, "did not answer"),
        ("KAFKA_BOOTSTRAP", "no-port", 1, "HOST:PORT"),
        ("KAFKA_PASSWORD", "hush", 1, "did not serve the user services"),
    ],
)
def test_a_wrong_external_server_is_named_and_not_remembered(running, home, variable, value, status, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ports = {"closed": closed.getsockname()[1], "postgres": running.config().ports.postgres}
        wrong = {f"NIGHTRUN_{variable}": value.format(**{name: f"127.0.0.1:{port}" for name, port in ports.items()})}
        said = nightrun(home, "up", "--detach", status=status, **borrowing(running) | wrong).stderr
    assert cause in said
    assert "hush" not in said
    assert not home.config_file.exists()


def test_a_service_that_cannot_start_fails_up_with_its_cause(running, home):
    home.path.mkdir()
    (home.path / "break-calendar").touch()
    said = nightrun(home, "up", "--detach", status=1, **borrowing(running)).stderr
    assert "calendar did not start: ValueError: the spring is broken" in said
    assert str(home.log_file("calendar")) in said
    assert set(states(home, status=3).values()) == {"stopped"}


def test_ctrl_c_stops_everything_but_running_jobs(running, home):
    home.path.mkdir()
    (home.path / "start-job").touch()
    # A shell starts its background commands with Ctrl-C ignored, and they pass that on.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    up = begin(home, "up", **borrowing(running))
    signal.signal(signal.SIGINT, before)
    assert any("Ctrl-C" in line for line in up.stderr)
    job, started = ProcessId.of(int((home.path / "job.pid").read_text())), processes(home)
    try:
        up.send_signal(signal.SIGINT)
        up.communicate(timeout=120)
        assert up.returncode == 0
        assert not any(process.is_alive() for process in started)
        assert job.is_alive()
    finally:
        job.send(signal.SIGKILL)


def test_two_ups_at_once_start_one_supervisor(running, home):
    ups = [begin(home, "up", "--detach", **borrowing(running)) for _ in range(2)]
    said = [up.communicate(timeout=240)[1] for up in ups]
    assert [up.returncode for up in ups] == [0, 0], said
    assert sorted("already up" in text for text in said) == [False, True]


@pytest.mark.parametrize("command", [("up", "--detach"), ("down",)])
def test_what_a_killed_supervisor_left_is_found_and_stopped(running, home, command):
    nightrun(home, "up", "--detach", **borrowing(running))
    supervisor, *orphans = processes(home)
    supervisor.send(signal.SIGKILL)
    until(lambda: not supervisor.is_alive())
    assert states(home, status=3)["locks"] == "orphaned"
    nightrun(home, *command)
    assert not any(orphan.is_alive() for orphan in orphans)


def test_a_process_that_only_has_a_recorded_pid_is_left_alone(running, home):
    other = State.read(running).programs["locks"].process
    home.path.mkdir()
    home.lock_file.touch()
    reused = ProcessId(other.pid, born="another time")
    State(reused, {"locks": Entry(Phase.RUNNING, reused)}).write(home)
    assert "Nothing is running" in nightrun(home, "down").stderr
    assert other.is_alive()


def test_down_in_a_copy_of_a_home_leaves_the_original_alone(running, tmp_path):
    copy, before = Home(tmp_path), pids(running)
    for file in (running.state_file, running.lock_file, running.config_file):
        shutil.copy(file, copy.path)
    assert "Nothing is running" in nightrun(copy, "down").stderr
    assert pids(running) == before


def test_deleting_a_home_stops_it(running, home):
    nightrun(home, "up", "--detach", **borrowing(running))
    started = processes(home)
    shutil.rmtree(home.path, ignore_errors=True)
    until(lambda: not any(process.is_alive() for process in started))
