"""Second instances: a service's stands by, and an executor's is refused."""

import os
import shutil
import signal
import socket
from contextlib import contextmanager

import httpx

from live.waiting import PATIENCE, until
from nightrun.runtime.postgres.database import migrate
from nightrun.runtime.process import DO_NOT_RESTART
from nightrun_infra.servers import connected


@contextmanager
def second(nightrun, name, variables):
    nightrun.home.log_file(name).write_text("")
    with nightrun.home.log_file(name).open("ab") as log:
        process = nightrun.begin("serve", name.split("-")[0], stdout=log, stderr=log, **variables)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def test_a_standby_replaces_a_frozen_instance_which_commits_nothing_once_it_wakes(nightrun, jobs):
    jobs.define(load="@MARK")
    port = free_port()
    variables = nightrun.home.service_environment("locks") | {"NIGHTRUN_HEALTH_PORT": str(port)}
    old = nightrun.pids()["locks"]
    with second(nightrun, "locks-standby", variables):
        until(lambda: nightrun.log("locks-standby", event="standing_by"))
        assert probe(port, "ready") == (200, "standing by\n")
        until(lambda: nightrun.log("locks-standby", event="standby_following"))
        assert not nightrun.log("locks-standby", event="took_over")
        with nightrun.frozen("locks"):
            nightrun.do("start", jobs.load)
            nightrun.wait(jobs.load, "SUCCESS")
        assert probe(port, "ready") == probe(port, "health") == (200, "ready\n")
        until(lambda: nightrun.pids().get("locks", old) != old)
    nightrun.cli("start", jobs.load, "--wait")
    assert jobs.ran() == ["load", "load"]


async def test_a_process_that_freezes_as_it_checks_the_schema_holds_no_lock_that_a_takeover_needs(nightrun):
    asked = []
    async with connected(nightrun.home.config().database_url) as connection:
        with connection.query_logger(lambda record: asked.append(record.query)):
            await migrate(connection)
            await connection.execute("SELECT")
    assert asked
    assert not [query for query in asked if query.startswith("BEGIN")]


def test_a_second_executor_under_a_name_in_use_is_refused_even_with_a_copy_of_the_journal(nightrun, jobs):
    jobs.define(long="@MARK; @GATE", short="@MARK")
    nightrun.do("start", jobs.long)
    nightrun.wait(jobs.long, "RUNNING")
    variables = nightrun.home.service_environment("executor")
    with nightrun.frozen("executor"):
        left_out = shutil.ignore_patterns("tries", "unassigned", "keepers")
        shutil.copytree(variables["NIGHTRUN_SPOOL"], jobs.folder / "copy", ignore=left_out)
    with (
        second(nightrun, "executor-new", variables | {"NIGHTRUN_SPOOL": str(jobs.folder / "new")}) as new,
        second(nightrun, "executor-copy", variables | {"NIGHTRUN_SPOOL": str(jobs.folder / "copy")}) as copy,
    ):
        starts = 0
        while new.poll() is None or copy.poll() is None:
            assert (starts := starts + 1) < PATIENCE
            nightrun.cli("start", jobs.short, "--wait")
    assert new.returncode == copy.returncode == DO_NOT_RESTART
    for name in ("executor-new", "executor-copy"):
        assert not nightrun.log(name, event="try_adopted")
        [refusal] = nightrun.log(name, event="service_refused")
        assert "another executor is running as agent localhost" in refusal["error"]
    assert nightrun.status(jobs.long) == "RUNNING"
    jobs.open_gate()
    nightrun.wait(jobs.long, "SUCCESS")
    assert jobs.ran() == ["long"] + ["short"] * starts


def test_an_executor_that_drains_lets_its_job_end_and_takes_no_other(nightrun, jobs):
    jobs.apply('jobs: {@long: {command: "@MARK; @GATE", agent: leaving}, @next: {command: "@MARK", agent: leaving}}')
    port = free_port()
    with nightrun.agent("leaving", NIGHTRUN_DRAIN="10m", NIGHTRUN_HEALTH_PORT=str(port)) as executor:
        nightrun.do("start", jobs.long)
        until(jobs.ran)
        os.kill(executor.pid, signal.SIGTERM)
        until(lambda: probe(port, "ready") == (503, "draining\n"))
        until(lambda: "offline" in nightrun.cli("agents"))
        nightrun.do("start", jobs.next)
        assert "draining" in nightrun.cli("why", jobs.next)
        jobs.open_gate()
        assert executor.wait(PATIENCE) == 0
        nightrun.wait(jobs.long, "SUCCESS")
        assert jobs.ran() == ["long"]
    nightrun.home.log_file("leaving").unlink()
    with nightrun.agent("leaving"):
        nightrun.wait(jobs.next, "SUCCESS")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def probe(port, path):
    answer = httpx.get(f"http://127.0.0.1:{port}/{path}", trust_env=False)
    return answer.status_code, answer.text
