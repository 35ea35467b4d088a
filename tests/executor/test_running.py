import os
import resource
import signal
import time
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from executor.rig import PEER, is_alive
from nightrun.messages.agent import HandedBack, Kill
from nightrun.topics import LOCKS


def test_a_command_gives_its_exit_code_and_both_streams(agent):
    ended = agent.run("echo out; echo err >&2; exit 3")
    assert (ended.outcome, ended.exit_code) == ("exited", 3)
    assert ended.started_at <= ended.at
    assert agent.told_once(ended.try_id)
    assert [agent.read(ended.try_id, stream).data for stream in ("stdout", "stderr")] == [b"out\n", b"err\n"]


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("no-such-program", 127),
        ("if then", 2),
        ("kill -USR1 $$", 128 + signal.SIGUSR1),
        ("kill 0", 143),
        ("kill -9 0", 137),
        ("kill -- -$$", 143),
        ("trap 'trap \"\" TERM; kill 0' EXIT; exit 4", 4),
        ("kill $PPID; kill -HUP $PPID; exit 5", 5),
    ],
)
def test_a_job_that_goes_wrong_or_signals_its_own_is_not_lost(agent, command, code):
    ended = agent.run(command)
    assert (ended.outcome, ended.exit_code) == ("exited", code)


def test_the_environment_is_clean_and_values_are_literal(agent):
    value = "$HOME `id` $$X \"' \n*"
    listing = agent.prints("env -0", env={"VALUE": value, "NIGHTRUN_TRY": "mine"})
    found = dict(item.split("=", 1) for item in listing.split("\0")[:-1])
    names = "PATH HOME USER LOGNAME SHELL LANG PWD NIGHTRUN_JOB NIGHTRUN_RUN NIGHTRUN_TRY AUTO_JOB_NAME AUTORUN VALUE"
    outputs = "NIGHTRUN_OUTPUT", "SCHEDULER_RETURN_VALUES", "JS7_RETURN_VALUES"
    autosys = "AUTOROOT", "AUTOSYS", "AUTOUSER", "AUTOSERV", "AUTOPID", "AUTO_JOB_PID"
    assert set(found) - {"_", "SHLVL"} == {*names.split(), *outputs, *autosys}
    assert (found["VALUE"], found["NIGHTRUN_TRY"], found["PWD"]) == (value, "mine", str(agent.home))
    assert found["AUTORUN"] == found["NIGHTRUN_RUN"] + "-1"


def test_a_job_inherits_nothing_odd_from_the_executor(rig):
    def odd():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    with Path(os.devnull).open() as stray:
        rig.up(preexec_fn=odd, umask=0o077, pass_fds=[stray.fileno()])
    assert rig.prints("umask; ulimit -n; echo $#; cat").split() == ["0022", "200", "0"]
    assert rig.prints("ls /proc/$$/fd; true").split() == ["0", "1", "2"]
    masks = rig.prints("grep -E '^Sig(Ign|Blk)' /proc/self/status").split()[1::2]
    assert [int(mask, 16) % 2**31 for mask in masks] == [0, 0]
    pid, session = rig.prints("echo $$; cut -d' ' -f6 /proc/$$/stat").split()
    assert pid == session
    many = [rig.order("exec sleep 600") for _ in range(220)]
    rig.send(*many)
    rig.until(lambda: rig.about(many[-1].try_id))
    rig.send(*(Kill(try_id=order.try_id) for order in many))
    assert {rig.result(order.try_id).outcome for order in many} == {"killed"}


def test_the_profile_wins_and_may_define_functions(agent):
    (agent.home / "my profile").write_text("A=profile; greet() { echo $A $B; }; false")
    assert agent.prints("greet", profile="~/$$P", globals={"P": "my profile"}, env={"A": "a", "B": "b"}) == (
        "profile b\n"
    )


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"profile": "$HOME/absent"}, "home/absent"),
        ({"profile": "leaves"}, "home/leaves"),
        ({"profile": "/tmp"}, "/tmp"),
        ({"stdin": "absent"}, "home/absent"),
        ({"stdout": "/no/such/out"}, "/no/such/out"),
        ({"stdout": "fine", "stderr": ">/no/such/err"}, "/no/such/err"),
        ({"stdout": "`unclosed"}, "`unclosed"),
        ({"stdout": "$$UNSET"}, "UNSET"),
        ({"env": {"A;B": "1"}}, "A;B"),
        ({"env": {"A": "\0"}}, "text"),
        ({"owner": "stranger@host"}, "--allow-owner stranger"),
    ],
)
def test_what_cannot_be_prepared_is_named_and_nothing_runs(agent, fields, named):
    (agent.home / "leaves").write_text("exit 0")
    ended = agent.run("touch ran", **fields)
    assert (ended.outcome, ended.started_at, ended.exit_code) == ("not_started", None, None)
    assert named in ended.detail
    assert not (agent.home / "ran").exists()


def test_what_a_job_leaves_in_the_background_lives_on(agent):
    assert agent.run("nohup sleep 600 & echo $! >background").exit_code == 0
    assert is_alive(agent.pid("background"))


def test_a_repeated_start_changes_nothing(agent):
    order = agent.order("echo x >>repeated")
    agent.send(order, order)
    agent.result(order.try_id)
    agent.send(order, Kill(try_id=order.try_id), Kill(try_id="9-9-9"))
    agent.run("true")
    assert (agent.home / "repeated").read_text() == "x\n"
    assert agent.told_once(order.try_id)


def test_a_late_start_is_handed_back(agent):
    assert isinstance(agent.run("touch late", within=timedelta(seconds=-1)), HandedBack)
    assert not (agent.home / "late").exists()


def test_a_start_meant_for_another_journal_is_lost(agent):
    order = agent.order("touch other").model_copy(update={"generation": 1})
    agent.send(order)
    assert agent.result(order.try_id).outcome == "lost"
    assert not (agent.home / "other").exists()


def test_nothing_spawns_until_the_inbox_has_been_read_to_its_end(agent):
    order, links = agent.order("touch early"), agent.links[LOCKS]
    links.queue(PEER, order, 0)
    links.queue(PEER, Kill(try_id=order.try_id), 0)
    [(_, both)] = links.envelopes(time.monotonic())
    agent.tell("envelope", both._replace(lines=both.lines[:1]).encode().decode())
    ended = agent.result(order.try_id)
    assert (ended.outcome, ended.started_at) == ("killed", None)
    assert not (agent.home / "early").exists()
    reply = agent.read(order.try_id)
    assert (reply.data, reply.ended, reply.error) == (b"", True, None)


def test_junk_on_the_link_blocks_nothing(agent):
    link = agent.links[LOCKS].link(PEER)
    link.kept += ["junk", 'Start {"try_id": "../x"}', HandedBack(agent="a", try_id="1-1-1").encode()]
    link.sent += 3
    assert agent.run("true").exit_code == 0
    assert agent.log.count("message_dropped") == 3


def test_a_spool_is_private_and_serves_one_executor(agent):
    with agent.spawn() as second:
        assert second.wait() == 1
    assert "another executor is using" in agent.log
    assert agent.spool.stat().st_mode & 0o777 == 0o700


def test_losing_the_spare_keeper_costs_no_try(rig):
    [shim] = psutil.Process(rig.up().process.pid).children()
    [spare] = shim.children()
    spare.kill()
    rig.until(lambda: not is_alive(spare.pid))
    assert rig.run("exit 3").exit_code == 3


@pytest.mark.parametrize(
    "change",
    [
        "renice -n 19 -p $PPID",
        "prlimit --pid $PPID --nofile=40:",
        "prlimit --pid $PPID --fsize=4096",
        "chrt --idle --pid 0 $PPID",
        "ionice -c 3 -p $PPID",
        "taskset -p 1 $PPID",
        "echo 7 >/proc/$PPID/coredump_filter",
        "chmod 0 /dev/stdout",
        "echo 900 >/proc/$PPID/oom_score_adj",
    ],
)
def test_what_a_job_does_to_its_parent_reaches_no_later_try(rig, change):
    look = "nice; ulimit -n; ulimit -f; chrt --pid $$ | cut -d: -f2; ionice; nproc; stat -Lc %a /dev/stdout"
    look += "; cat /proc/self/oom_score_adj /proc/self/coredump_filter"
    usual = rig.up().prints(look)
    rig.prints(change)
    assert {rig.prints(look) for _ in range(6)} == {usual}


def is_between_tries(keeper):
    return any("unassigned" in file.path for file in keeper.open_files()) and keeper.status() == "sleeping"


def test_a_signal_to_a_keeper_between_tries_costs_no_try(rig):
    go, executor = rig.fifo(), psutil.Process(rig.up().process.pid)
    first = rig.start("echo $PPID >keeper; read x <go")
    keeper = psutil.Process(rig.pid("keeper"))
    rig.until(lambda: len(keeper.parent().children()) == 2)
    executor.suspend()
    go()
    rig.until(lambda: is_between_tries(keeper))
    # As on a busy host, it gets no turn to act on the signal until it has been given its next try.
    (shim := keeper.parent()).suspend()
    keeper.suspend()
    rig.until(lambda: keeper.status() == "stopped")
    keeper.terminate()
    executor.resume()
    rig.result(first)
    rig.until(lambda: "try_ended" in rig.log)
    rig.send(*(orders := [rig.order("exit 3") for _ in range(2)]))
    rig.until(lambda: rig.log.count("try_started") == 3)
    keeper.resume()
    shim.resume()
    assert [rig.result(order.try_id).exit_code for order in orders] == [3, 3]
