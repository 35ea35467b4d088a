"""What a job does to its keeper reaches no other try, and what befalls our processes reaches no job."""

import os
import shutil
import tempfile
from pathlib import Path

import psutil
import pytest

from executor.rig import is_alive

COUNTED = "".join(f"{number}\n" for number in range(1, 60_001))
"""More than a pipe holds."""
ROUTES = [(None, ""), ("log", ""), ("log", ": >/dev/stdout; ")]
"""To the spool, directly to a file, and through a pipe to a file."""


def whole(rig, try_id, stream="stdout"):
    text, offset = b"", 0
    while offset < (reply := rig.read(try_id, stream, offset)).size:
        text, offset = text + reply.data, reply.resumes or offset + len(reply.data)
    return text.decode()


def test_a_keeper_serves_again_and_a_job_that_stops_it_hangs_no_try(rig):
    keepers = [rig.up().prints("echo $PPID"), *(rig.prints("kill -STOP $PPID; echo $PPID") for _ in range(12))]
    assert len(set(keepers)) < 7


def test_a_process_left_behind_cannot_stop_a_later_try_through_its_former_parent(rig):
    go = rig.up().fifo()
    rig.run("(read x <go; kill -STOP $PPID; echo $BASHPID >done) >/dev/null 2>&1 & echo $PPID >former")
    rig.until(lambda: not is_alive(rig.pid("former")))
    go()
    rig.pid("done")
    assert [rig.prints("echo next") for _ in range(4)] == ["next\n"] * 4


def test_a_try_is_in_the_agents_control_group_whatever_the_last_did(rig):
    """Only root can make a group. Any other account's job cannot move its parent either."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next(Path(mount[1]) for mount in mounts if mount[2] == "cgroup2")
    group = root / f"nightrun-test-{os.getpid()}"
    usual = rig.up().prints("cat /proc/self/cgroup")
    try:
        moved = rig.prints(f"mkdir {group} && echo $PPID >{group}/cgroup.procs; cat /proc/$PPID/cgroup")
        assert (group.name in moved) == os.access(root, os.W_OK)
        assert {rig.prints("cat /proc/self/cgroup") for _ in range(6)} == {usual}
    finally:
        if group.exists():
            rig.until(lambda: not (group / "cgroup.procs").read_text())
            group.rmdir()


def test_a_job_that_stops_the_shim_holds_up_no_try(rig):
    shim = rig.up().prints("shim=$(cut -d' ' -f4 /proc/$PPID/stat); kill -STOP $shim; echo $shim")
    assert rig.prints("cut -d' ' -f4 /proc/$PPID/stat", shell="sh") == shim


def test_a_shim_that_has_been_changed_starts_no_more_tries(rig):
    usual = rig.up().prints("nice")
    rig.prints("renice -n 19 -p $PPID $(cut -d' ' -f4 /proc/$PPID/stat)")
    assert {rig.prints("nice") for _ in range(6)} == {usual}


@pytest.mark.parametrize(("stdout", "route"), ROUTES)
@pytest.mark.parametrize(
    "victims",
    ["keeper", "shim", "executor", "executor keeper", "executor shim", "shim keeper", "executor shim keeper"],
)
def test_killing_our_processes_loses_no_output_and_no_exit_code(rig, victims, stdout, route):
    go, end = rig.up().fifo(), rig.fifo("end")
    command = "echo before; echo $PPID >keeper; read x <go; seq 60000; echo $$ >printed; read x <end; echo last; exit 7"
    try_id = rig.start(route + command, stdout=stdout)
    keeper = psutil.Process(rig.pid("keeper"))
    ours = {"keeper": keeper, "shim": keeper.parent()}
    for name in victims.split():
        rig.crash() if name == "executor" else ours[name].kill()
    go()
    if victims == "executor shim keeper":
        rig.up()
    rig.pid("printed")
    if "shim" in victims and "keeper" in victims:
        rig.until(lambda: rig.about(try_id))
        rig.run("true")
    end()
    if not rig.process:
        rig.until(lambda: not is_alive(rig.pid("printed")))
        rig.up()
    ended = rig.result(try_id)
    assert whole(rig, try_id) == f"before\n{COUNTED}last\n"
    kernel = tuple(map(int, os.uname().release.split(".")[:2]))
    may_be_lost = "shim" in victims and "keeper" in victims and kernel < (6, 15)
    assert (ended.outcome, ended.exit_code) == ("exited", 7) or (may_be_lost and ended.outcome == "lost")


@pytest.mark.parametrize(("stdout", "route"), ROUTES)
def test_keepers_that_are_killed_in_mid_write_lose_and_repeat_nothing(rig, stdout, route):
    command = "echo $PPID >keeper; n=0; until [ -e enough ]; do seq 60000; n=$((n+1)); done; echo $n >&2"
    rig.variables["NIGHTRUN_MAX_OUTPUT"] = "2GiB"
    try_id = rig.up().start(route + command, stdout=stdout)
    keeper = psutil.Process(rig.pid("keeper"))
    shim = keeper.parent()
    rig.until(lambda: is_writing(keeper))
    for _ in range(15):
        keeper.kill()
        rig.until(lambda keeper=keeper: not is_alive(keeper.pid))
        [keeper] = rig.until(lambda: list(filter(is_writing, shim.children())))
    (rig.home / "enough").touch()
    assert rig.result(try_id).exit_code == 0
    file = rig.home / "log" if stdout else next(rig.spool.rglob(f"{try_id}.stdout"))
    is_whole = file.read_text() == COUNTED * int(whole(rig, try_id, "stderr"))
    assert is_whole


def is_writing(process):
    try:
        names = [file.path for file in process.open_files()]
        return process.name() == "nightrun-keeper" and any(name.endswith(("log", ".stdout")) for name in names)
    except psutil.Error:
        return False


@pytest.mark.parametrize(("stdout", "route"), ROUTES)
def test_what_is_left_in_the_background_can_print_after_a_restart(rig, stdout, route):
    go = rig.up().fifo()
    ended = rig.run(route + "nohup sh -c 'read x <go; seq 60000; echo $$ >printed' &", stdout=stdout)
    [shim] = psutil.Process(rig.process.pid).children()
    rig.crash()
    go()
    rig.pid("printed")
    rig.until(lambda: not is_alive(shim.pid))
    assert not list((rig.spool / "keepers").iterdir())
    assert ((rig.home / "log").read_text() if stdout else whole(rig.up(), ended.try_id)) == COUNTED


BY_NAME = "echo a; echo b >/dev/stdout; echo c; echo d >&2; echo e >/dev/stderr; echo f | tee /dev/stderr >/dev/null"


@pytest.mark.parametrize("shell", [None, "sh", "ksh"])
def test_writing_to_a_stream_by_its_name_loses_nothing(agent, shell):
    ended = agent.run(BY_NAME, shell=shell)
    assert [whole(agent, ended.try_id, stream) for stream in ("stdout", "stderr")] == ["a\nb\nc\n", "d\ne\nf\n"]
    out, err, both = (agent.home / f"{name}.{shell}" for name in ("out", "err", "both"))
    for file in (out, err, both):
        file.write_text("yesterday\n")
    assert agent.prints(BY_NAME, shell=shell, stdout=str(out), stderr=f">>{err}") == "a\nb\nc\n"
    assert (out.read_text(), err.read_text()) == ("yesterday\na\nb\nc\n", "yesterday\nd\ne\nf\n")
    agent.prints(BY_NAME, shell=shell, stdout=str(both), stderr=both.name)
    assert both.read_text() == "yesterday\na\nb\nc\nd\ne\nf\n"


def test_another_owner_loses_nothing_either_and_has_its_own_rights(rig, request):
    rig.variables["NIGHTRUN_OWNERS"] = "nobody"
    if os.geteuid() != 0:
        assert "runs as root" in rig.up().run("true", owner="nobody").detail
        return
    public = Path(tempfile.mkdtemp())
    request.addfinalizer(lambda: shutil.rmtree(public))
    public.chmod(0o777)
    assert rig.up().prints(BY_NAME, owner="nobody") == "a\nb\nc\n"
    for _ in range(2):
        rig.prints(BY_NAME, owner="nobody", stdout=f"{public}/log", stderr=f"{public}/log")
    assert ((public / "log").read_text(), (public / "log").owner()) == ("a\nb\nc\nd\ne\nf\n" * 2, "nobody")
    assert rig.run("kill -STOP $PPID", owner="nobody").exit_code == 1


@pytest.mark.parametrize("fields", [{"stdout": "kept", "stderr": ">kept"}, {"stdout": ">kept", "stderr": "./kept"}])
def test_a_file_that_either_stream_empties_is_served_from_its_beginning(agent, fields):
    (agent.home / "kept").write_text("yesterday\n")
    ended = agent.run("echo 1; echo 2 >&2", **fields)
    assert {whole(agent, ended.try_id, stream) for stream in ("stdout", "stderr")} == {"1\n2\n"}


def test_what_a_profile_prints_goes_to_the_spool_and_the_command_has_only_three_files(agent):
    (agent.home / "chatty").write_text("echo hello; exec 3>&1 >/dev/null; exec 3>&-")
    ended = agent.run("ls /proc/$$/fd; true", profile="chatty", stdout="listing")
    assert (agent.home / "listing").read_text().split() == ["0", "1", "2"]
    assert next(agent.spool.rglob(f"{ended.try_id}.stdout")).read_text() == "hello\n"


def test_signals_that_interrupt_a_keeper_cost_no_output(agent):
    command = "(until [ -e calm ]; do kill -CHLD $PPID; done) & "
    command += "for n in $(seq 60000); do echo $n; done; touch calm; wait"
    is_whole = whole(agent, agent.run(command).try_id) == COUNTED
    assert is_whole
