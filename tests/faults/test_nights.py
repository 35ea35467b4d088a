import os
import subprocess
import sys
from pathlib import Path

import pytest

from faults.night import play


# In 518, a late record for an executor that has since been replaced reaches its successor.
@pytest.mark.parametrize("seed", [*range(8), 518])
def test_no_fault_breaks_a_guarantee(seed):
    if failure := play(seed).failure:
        failure.add_note(f"For the trace: PYTHONPATH=tests python -m faults --replay {seed}")
        raise failure


def test_a_seed_gives_the_same_night_in_another_process():
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTHONHASHSEED": "1"}
    replay = subprocess.run([sys.executable, "-m", "faults", "--replay", "8"], env=env, capture_output=True, text=True)
    assert replay.stdout.splitlines() == [*play(8).trace, "seed 8 passes"]
