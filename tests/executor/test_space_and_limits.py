import pytest

from nightrun.messages.agent import Outcome, Specification, unknown_to_first_version


def test_a_command_runs_only_if_its_disks_have_room(agent):
    assert agent.prints("echo ran", chk_files={"$WHERE": 1}, env={"WHERE": "/tmp"}) == "ran\n"
    ended = agent.run("true", chk_files={"/tmp": 2**50})
    assert ended.outcome is Outcome.NOT_STARTED
    assert ended.detail.startswith(f"cannot find {2**50} KB free (chk_files) in /tmp: only ")
    assert agent.run("true", chk_files={"/no/such/folder": 1}).outcome is Outcome.NOT_STARTED


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_limits_mean_the_same_in_each_shell_and_end_with_the_try(agent, shell):
    look = "prlimit --nofile --fsize --noheadings -o SOFT,HARD"
    before = agent.prints(look, shell=shell)
    limited = agent.prints(look, shell=shell, ulimit={"n": "50,60", "f": "8,16"})
    assert limited.split() == ["50", "60", "8192", "16384"]
    assert agent.prints(look, shell=shell) == before


def test_a_limit_that_cannot_be_set_fails_the_try_before_its_command(agent):
    ended = agent.run("true", ulimit={"n": "unlimited"})
    assert ended.outcome is Outcome.NOT_STARTED
    assert ended.detail.startswith("cannot set ulimit n=unlimited,unlimited: ")


def test_an_agent_of_the_first_version_is_not_sent_what_it_would_ignore():
    plain = Specification(job="a", run=1, try_number=1, command="true")
    limited = plain.model_copy(update={"chk_files": {"/": 1}, "ulimit": {"n": "9,9"}})
    assert (unknown_to_first_version(plain), unknown_to_first_version(limited)) == ([], ["chk_files", "ulimit"])
