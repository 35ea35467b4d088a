import signal
import subprocess
import sys

import pytest

from infra.support import until


@pytest.fixture
def respawn(tmp_path):
    started = []

    def start(script):
        command = [sys.executable, "-m", "nightrun_infra.respawn", "sh", "-c", script]
        started.append(subprocess.Popen(command, cwd=tmp_path))
        until((tmp_path / "starts").exists)
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait(60)


@pytest.mark.parametrize(("ending", "status"), [("exit 1", 1), ("kill -9 $$", 137)])
def test_a_command_that_ends_runs_again_until_a_stop(respawn, tmp_path, ending, status):
    process = respawn(f"trap '' TERM; echo >>starts; {ending}")
    until(lambda: len((tmp_path / "starts").read_text()) >= 2)
    process.terminate()
    assert process.wait(60) == status


def test_each_stop_is_passed_on_and_the_command_is_waited_for(respawn, tmp_path):
    process = respawn("trap 'touch draining' TERM; trap 'exit 7' INT; echo >>starts; while :; do sleep 0.05; done")
    process.terminate()
    until((tmp_path / "draining").exists)
    assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 7
    assert (tmp_path / "starts").read_text() == "\n"
