import os
import signal
from datetime import UTC, datetime

from executor.rig import is_alive
from nightrun.messages.agent import Kill


def test_a_kill_reaches_the_whole_tree_and_no_other_try(agent):
    agent.run("sleep 600 & echo $! >earlier")
    hidden = "(env -i setsid /bin/sh -c 'echo $$ >orphan; exec sleep 600' &)"
    try_id = agent.start(f"{hidden}; setsid sh -c 'echo $$ >session; exec sleep 600' & sleep 600", grace="10m")
    earlier, *family = map(agent.pid, ("earlier", "orphan", "session"))
    agent.kill(try_id)
    ended = agent.result(try_id)
    assert (ended.outcome, ended.exit_code) == ("killed", 143)
    assert not any(map(is_alive, family))
    assert is_alive(earlier)


def test_what_ignores_term_is_killed_after_the_grace(agent):
    try_id = agent.start("""sh -c 'trap "" TERM; echo $$ >stubborn; exec sleep 600' & wait""", grace="200ms")
    stubborn = agent.pid("stubborn")
    agent.kill(try_id)
    assert agent.result(try_id).outcome == "killed"
    assert not is_alive(stubborn)


def test_a_job_may_clean_up_and_keeps_its_exit_code(agent):
    command = "trap 'sleep 0.1 && echo cleaned; exit 9' TERM; sh -c 'echo $$ >tidy; exec sleep 600' & wait"
    try_id = agent.start(command, grace="10m")
    agent.pid("tidy")
    agent.kill(try_id)
    assert (agent.result(try_id).outcome, agent.result(try_id).exit_code) == ("killed", 9)
    assert agent.read(try_id).data == b"cleaned\n"


def test_a_suspended_job_is_woken_to_hear_its_term(agent):
    try_id = agent.start("echo $$ >suspended; exec sleep 600", grace="10m")
    os.kill(agent.pid("suspended"), signal.SIGSTOP)
    agent.kill(try_id)
    assert agent.result(try_id).exit_code == 143


def test_a_time_out_ends_only_the_job_that_overruns(agent):
    assert agent.run("sleep 600", timeout="50ms").outcome == "timed_out"
    assert agent.run("true", timeout="10m").outcome == "exited"


def test_a_start_that_comes_late_does_not_outlast_its_window(agent):
    order = agent.order("sleep 600", timeout="10m")
    agent.send(order.model_copy(update={"kill_at": datetime.now(UTC)}))
    assert agent.result(order.try_id).outcome == "timed_out"


def test_a_kill_overrules_a_time_out_in_progress(agent):
    release = agent.fifo("overruled")
    try_id = agent.start("trap 'echo $$ >warned; read x <overruled' TERM; sleep 600", timeout="1s", grace="10m")
    agent.pid("warned")
    agent.kill(try_id)
    agent.run("true")
    release()
    assert agent.result(try_id).outcome == "killed"


def test_a_kill_on_the_heels_of_a_start_does_not_wait_for_the_grace(agent):
    for _ in range(30):
        try_id = agent.start("sleep 600", grace="10m")
        agent.read(try_id)
        agent.send(Kill(try_id=try_id))
        assert agent.result(try_id).outcome == "killed"


def test_a_try_whose_keeper_is_killed_lasts_as_long_as_its_command(agent):
    release = agent.fifo()
    try_id = agent.start("kill -9 $PPID; echo $PPID >keeper; read x <go; exit 7")
    keeper = agent.pid("keeper")
    agent.until(lambda: not is_alive(keeper))
    agent.run("true")
    assert try_id not in agent.results
    release()
    ended = agent.result(try_id)
    assert (ended.outcome, ended.exit_code) == ("exited", 7)


def test_no_try_gets_the_keeper_of_one_that_left_a_process_running(rig):
    rig.up().run("echo $PPID >first; sleep 600 >/dev/null 2>&1 & echo $! >daemon")
    keeper, daemon = rig.pid("first"), rig.pid("daemon")
    assert str(keeper) not in {rig.prints("echo $PPID").strip() for _ in range(20)}
    assert rig.run("sleep 600", timeout="50ms").outcome == "timed_out"
    assert is_alive(daemon)
