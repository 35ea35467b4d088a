import os
import signal
import subprocess
from contextlib import closing
from datetime import UTC, datetime

import psutil
import pytest

from executor.rig import PEER, is_alive
from nightrun.messages.agent import Kill
from nightrun_executor.storage.journal import Journal


def keeper_of(rig, name):
    return psutil.Process(rig.pid(name)).ppid()


def kill_keeper_and_shim(keeper):
    """Either would save the exit code."""
    shim = psutil.Process(keeper).ppid()
    os.kill(shim, signal.SIGKILL)
    os.kill(keeper, signal.SIGKILL)


def test_tries_are_adopted_reported_or_lost_as_a_restart_finds_them(rig):
    rig.up()
    generation = rig.generation
    release = {name: rig.fifo(f"{name}.go") for name in ("running", "finished", "vanished")}
    orders = {name: rig.order(f"echo a; echo $$ >>{name}; read x <{name}.go; echo b; exit 6") for name in release}
    ids = {name: order.try_id for name, order in orders.items()}
    rig.send(*orders.values())
    keepers = {name: keeper_of(rig, name) for name in release}
    rig.crash()
    release["finished"]()
    kill_keeper_and_shim(keepers["vanished"])
    os.kill(rig.pid("vanished"), signal.SIGKILL)
    rig.until(lambda: not is_alive(keepers["finished"]) and not is_alive(keepers["vanished"]))
    restarted = datetime.now(UTC)
    rig.send(*orders.values(), Kill(try_id=ids["finished"]))
    rig.up()
    assert rig.result(ids["vanished"]).outcome == "lost"
    assert rig.result(ids["finished"]).at < restarted
    rig.until(lambda: rig.about(ids["running"]))
    release["running"]()
    for name in ("running", "finished"):
        ended = rig.result(ids[name])
        assert (ended.outcome, ended.exit_code, rig.read(ids[name]).data) == ("exited", 6, b"a\nb\n")
        assert rig.told_once(ids[name])
        assert len((rig.home / name).read_text().split()) == 1
    assert rig.about(ids["running"]) == ["Started", "Ended"]
    assert rig.generation == generation


def test_a_crash_at_any_step_of_a_start_runs_the_command_once(rig):
    rig.up()
    for point in ("spawned", "committed", "opened"):
        rig.tell("die_at", point)
        try_id = rig.start(f"echo x >>{point}; exit 2")
        assert rig.process.wait() == -signal.SIGKILL
        rig.crash()
        assert point == "opened" or not (rig.home / point).exists()
        assert rig.up().result(try_id).exit_code == 2
        assert (rig.home / point).read_text() == "x\n"
        assert rig.told_once(try_id)


def test_kills_and_time_outs_go_on_after_a_restart(rig):
    rig.up()
    release = rig.fifo()
    killed = rig.start("trap 'echo $$ >warned; read x <go; exit 0' TERM; echo $$ >first; while :; do sleep 0.05; done")
    late = rig.start("trap '' TERM; echo $$ >second; sleep 600", timeout="1s", grace="100ms")
    rig.pid("first")
    second = rig.pid("second")
    rig.kill(killed)
    rig.pid("warned")
    rig.run("true")
    rig.crash()
    release()
    rig.up()
    assert (rig.result(killed).outcome, rig.result(late).outcome) == ("killed", "timed_out")
    assert not is_alive(second)


@pytest.mark.parametrize("change", ["pid", "boot"])
def test_a_stranger_with_the_keepers_id_is_neither_adopted_nor_signalled(rig, change):
    rig.up().tell("die_at", "opened" if change == "pid" else "committed")
    try_id = rig.start("echo $$ >shell; exec sleep 600")
    rig.process.wait()
    rig.crash()
    if change == "pid":
        kill_keeper_and_shim(keeper_of(rig, "shell"))
        os.kill(rig.pid("shell"), signal.SIGKILL)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        with closing(Journal(rig.spool / "journal.db", PEER, "seat")) as journal:
            [entry] = journal.unfinished()
            keeper = entry.launch.keeper
            other = {"pid": stranger.pid, "born": keeper.born - 1} if change == "pid" else {"boot": "earlier"}
            entry.launch.keeper = keeper._replace(**other)
            journal.update(entry)
            journal.commit()
        rig.kill(try_id)
        assert rig.up().result(try_id).outcome == "lost"
        assert stranger.poll() is None
