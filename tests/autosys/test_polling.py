"""How a bridge runs the user's command."""

from zoneinfo import ZoneInfo

import psutil
import pytest

from nightrun_cli.commands.cutover.polling import Poller

ROW = "03/02/2026 18:00:00  03/02/2026 18:05:00  SU  7/1  0"


def ask(command, *names, timeout=30):
    found, error = Poller(command, timeout, ZoneInfo("UTC"), None).ask(list(names))
    return [job["job"] for job in found], error


def test_a_command_is_run_for_each_name_or_once_for_all():
    assert ask(f'echo "$1  {ROW}"; echo " member  {ROW}"', "a", "b#1") == (["a", "b#1"], None)
    assert ask(f'echo "a  {ROW}"; echo "c  {ROW}"', "a", "b") == (["a"], "b is not in the command's output")


def test_a_name_that_a_remote_shell_would_read_is_not_passed_on(tmp_path):
    found, error = ask(f'cd {tmp_path}; sh -c "echo $1  {ROW}"', "a;touch made", "b")
    assert (found, list(tmp_path.iterdir()), "no job of AutoSys" in error) == (["b"], [], True)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f'echo "a  {ROW}"; echo no route >&2; exit 255', "status 255: no route"),
        (f'echo "a  {ROW}"; echo "b  03/02/2026 18:"', "output:2: "),
        ("true", "a is not in"),
    ],
)
def test_a_run_that_fails_or_is_garbled_gives_no_status(command, said):
    found, error = ask(command, "a")
    assert (found, said in error) == ([], True), error


def test_a_command_that_hangs_is_killed_and_ends_the_round(tmp_path):
    found, error = ask(f"echo $$ >> {tmp_path}/pids; sleep 60; echo $1", "a", "b", timeout=0.5)
    [pid] = (tmp_path / "pids").read_text().split()
    assert (found, "more than 0.5s" in error, psutil.pid_exists(int(pid))) == ([], True, False)
