import os
import subprocess
import sys
from pathlib import Path

from chaos.faults import DECK

# A wipe kills Kafka too, and tests/live has a silent agent.
SLOW = ("kill-kafka", "cut-agent", "freeze-calendar", "freeze-locks", "freeze-notifier", "forget-kafka")


def test_no_fault_loses_or_repeats_a_job_or_a_command():
    faults = [name for name in DECK if name not in SLOW]
    command = [sys.executable, "-m", "chaos", "--jobs", "400", "--faults", str(len(faults)), "--only", *faults]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f" {len(faults)} faults\n" in done.stdout
