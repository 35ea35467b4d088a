"""What is done to the stack, in order. Each check says what it saw, and leaves the stack up."""

import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from containers.batch import Batch
from containers.stack import Stack
from infra.support import until
from nightrun_infra.home.config import SERVICES

_KEPT_UP = ("postgres", "kafka", *SERVICES)
# With Podman 4.3, Compose would replace every container at each `up`.
_UP = ("up", "--detach", "--wait", "--no-recreate")
_WITH_STANDBYS = ("calendar", "dependencies", "locks", "notifier")


def example(stack: Stack) -> str:
    """As in the manual, with nothing up and no image. Compose builds it again, from the layers that Podman has kept."""
    stack.podman("untag", "localhost/nightrun")
    assert "eod ended as SUCCESS" in stack.compose("run", "--rm", "demo").decode()
    assert stack.containers() == sorted(f"nightrun-{service}-1" for service in _KEPT_UP)
    assert [row["status"] for row in stack.rows("status", "eod*")] == ["SUCCESS"] * 25
    return "25 jobs ended as SUCCESS"


def confinement(stack: Stack) -> str:
    for container in stack.containers():
        found = stack.podman.inspect(container)
        lines = Path(f"/proc/{found['State']['Pid']}/status").read_text().splitlines()
        status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
        assert "0" not in status["Uid"], container
        assert (int(status["CapBnd"][0], 16), status["NoNewPrivs"]) == (0, ["1"]), container
        assert re.fullmatch(r"2\d(\.\d+)?MB", found["HostConfig"]["LogConfig"]["Size"]), container
    [database] = stack.podman.inspect("nightrun-postgres-1")["NetworkSettings"]["Networks"].values()
    reach = ["timeout", "3", "bash", "-c", f"</dev/tcp/{database['IPAddress']}/5432"]
    assert stack.podman.succeeds("exec", "nightrun-locks-1", *reach)
    assert not stack.podman.succeeds("exec", "nightrun-executor-1", *reach)
    return "no root, no capability, a limit on each log, and no way from jobs to PostgreSQL"


def agent_on_the_host(stack: Stack) -> str:
    file = stack.compose("run", "--rm", "-T", "cli", "add-agent", "far").decode()
    variables = dict(word.split("=", 1) for word in shlex.split(file))
    variables |= {"NIGHTRUN_SPOOL": str(stack.folder / "far"), "PATH": os.environ["PATH"]}
    with (stack.podman.folder / "far.log").open("wb") as log:
        agent = subprocess.Popen([sys.executable, "-m", "nightrun_cli", "serve", "executor"], env=variables, stderr=log)
    try:
        stack.apply("far", {"jobs": {"far": {"command": "echo from afar", "agent": "far"}}})
        stack.nightrun("start", "far", "--wait")
        assert stack.nightrun("logs", "far") == "from afar\n"
    finally:
        agent.terminate()
        agent.wait()
    stack.compose("run", "--rm", "cli", "revoke-agent", "far")
    return "a job ran through the published TLS port"


def kill(service: str, stack: Stack) -> str:
    """Not by the engine's `kill`, which counts as a stop: the restart policy must bring it back."""
    batch, [container] = Batch(stack, service), stack.containers(service)
    before = stack.podman.inspect(container)["State"]
    assert before["Running"]
    batch.start()
    os.kill(before["Pid"], signal.SIGKILL)
    until(lambda: stack.podman.inspect(container)["State"]["StartedAt"] != before["StartedAt"])
    stack.until_healthy(container, *stack.containers())
    lost = batch.finish(may_be_lost=service == "executor")
    assert (batch.long in lost) == (service == "executor")
    return f"{len(batch.jobs)} jobs, none twice, " + (f"{len(lost)} lost with an alarm each" if lost else "none lost")


def crash_executor(stack: Stack) -> str:
    batch = Batch(stack, "crash")
    batch.start()
    inside = psutil.Process(stack.podman.inspect("nightrun-executor-1")["State"]["Pid"]).children()
    [respawn] = [process for process in inside if "nightrun_infra.respawn" in process.cmdline()]
    [executor] = respawn.children()
    executor.kill()
    until(lambda: respawn.children() not in ([], [executor]))
    stack.until_healthy()
    batch.finish()
    return f"{len(batch.jobs)} jobs, none twice, none lost"


def drain(stack: Stack) -> str:
    batch = Batch(stack, "drain")
    batch.start()
    stop = stack.begin("stop", "executor")
    until(lambda: '"draining"' in stack.podman.logs("nightrun-executor-1"))
    try:
        # Longer than an engine waits by default.
        stop.wait(15)
    except subprocess.TimeoutExpired:
        batch.let_go()
    else:
        raise AssertionError("the executor was stopped under its job")
    stop.communicate(timeout=120)
    assert stack.podman.inspect("nightrun-executor-1")["State"]["ExitCode"] == 0
    stack.compose(*_UP)
    batch.finish()
    return "a stop waited for the running job"


def standbys(stack: Stack) -> str:
    before = set(stack.podman("ps", "--quiet").split())
    stack.compose(*_UP, *(f"--scale={service}=2" for service in _WITH_STANDBYS))
    assert before < set(stack.podman("ps", "--quiet").split())
    first, second = ([f"nightrun-{service}-{number}" for service in _WITH_STANDBYS] for number in (1, 2))
    for log in map(stack.podman.logs, second):
        assert "standing_by" in log
        assert "took_over" not in log
    batch = Batch(stack, "standbys")
    batch.start()
    stack.podman("stop", "--time=0", *first, stderr=subprocess.DEVNULL)
    batch.finish()
    until(lambda: all("took_over" in stack.podman.logs(container) for container in second))
    assert not any(stack.podman.inspect(container)["State"]["Running"] for container in first)
    return f"{len(second)} took over and finished the batch"


def restore(stack: Stack) -> str:
    history = stack.rows("runs")
    backup = stack.compose("run", "--rm", "-T", "cli", "backup", "-")
    stack.compose("down", "--volumes")
    assert not stack.podman("volume", "ls", "--quiet")
    stack.compose(*_UP, "postgres")
    stack.compose("run", "--rm", "-T", "cli", "restore", "-", given=backup)
    stack.compose(*_UP)
    assert stack.rows("runs") == history
    until(lambda: not re.search(r"have not said.*\n(  .*\n)*  localhost", stack.nightrun("resume", status=1)))
    stack.nightrun("resume", "--confirm", re.search(r"--confirm (\w+)", stack.nightrun("resume", status=1))[1])
    assert "eod ended as SUCCESS" in stack.compose("run", "--rm", "--no-deps", "demo").decode()
    return f"{len(history)} tries came back into new volumes, and the example ran again"


CHECKS: dict[str, Callable[[Stack], str]] = {
    "example": example,
    "confinement": confinement,
    "agent": agent_on_the_host,
    **{f"kill-{service}": partial(kill, service) for service in _KEPT_UP},
    "crash-executor": crash_executor,
    "drain": drain,
    "standbys": standbys,
    "restore": restore,
}
