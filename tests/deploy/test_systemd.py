import subprocess
import sys
from pathlib import Path

import pytest

from deploy.compose import ROOT
from nightrun.runtime.process import DO_NOT_RESTART

UNITS = ROOT / "infra/systemd"


@pytest.mark.parametrize("unit", ["nightrun@locks", "nightrun-executor", "nightrun-migrate"])
def test_systemd_finds_no_fault_in_a_unit(tmp_path, unit):
    for file in UNITS.iterdir():
        (tmp_path / file.name).write_text(
            file.read_text().replace("/opt/nightrun/bin", str(Path(sys.executable).parent))
        )
    said = subprocess.run(["systemd-analyze", "verify", tmp_path / f"{unit}.service"], capture_output=True, text=True)
    # It passes over a key that it does not know with only a warning.
    assert (said.returncode, [line for line in said.stderr.splitlines() if "nightrun" in line]) == (0, [])


def test_stopping_the_executors_unit_leaves_its_jobs():
    assert "KillMode=process" in (UNITS / "nightrun-executor.service").read_text().splitlines()


def test_an_executor_whose_name_is_in_use_is_not_restarted():
    unit = (UNITS / "nightrun-executor.service").read_text()
    assert f"RestartPreventExitStatus={DO_NOT_RESTART}" in unit.splitlines()
