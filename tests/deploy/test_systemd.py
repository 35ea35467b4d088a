import subprocess
import sys
from pathlib import Path

import pytest

from deploy.compose import ROOT
from nightrun.runtime.process import DO_NOT_RESTART

UNITS = ROOT / "infra/systemd"


@pytest.mark.parametrize("unit", ["nightrun@locks", "nightrun-executor", "nightrun-migrate", "nightrun-bridge@PRD"])
def test_systemd_finds_no_fault_in_a_unit(tmp_path, unit):
    for file in UNITS.iterdir():
        (tmp_path / file.name).write_text(
            file.read_text().replace("/opt/nightrun/bin", str(Path(sys.executable).parent))
        )
    said = subprocess.run(["systemd-analyze", "verify", tmp_path / f"{unit}.service"], capture_output=True, text=True)
    # It passes over a key that it does not know with only a warning.
    assert (said.returncode, [line for line in said.stderr.splitlines() if "nightrun" in line]) == (0, [])


def settings(unit):
    lines = (UNITS / f"{unit}.service").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


def test_no_unit_that_a_boot_starts_waits_for_a_server():
    started = [unit for unit in (settings(file.stem) for file in UNITS.iterdir()) if "WantedBy" in unit]
    assert [unit["Type"] for unit in started] == ["exec"] * 3
    assert [unit["NotifyAccess"] for unit in started if " serve " in unit["ExecStart"]] == ["main"] * 2


@pytest.mark.parametrize("unit", ["nightrun@", "nightrun-executor"])
def test_a_service_may_open_many_files(unit):
    assert min(map(int, settings(unit)["LimitNOFILE"].split(":"))) >= 65536


def test_only_the_executor_itself_limits_its_drain():
    assert settings("nightrun-executor")["TimeoutStopSec"] == "infinity"


def test_stopping_the_executors_unit_leaves_its_jobs():
    assert settings("nightrun-executor")["KillMode"] == "process"


def test_an_executor_whose_name_is_in_use_is_not_restarted():
    assert settings("nightrun-executor")["RestartPreventExitStatus"] == str(DO_NOT_RESTART)
