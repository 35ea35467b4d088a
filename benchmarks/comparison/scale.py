"""The time and memory of `check`, `apply`, `status`, a restart and `simulate` of a day, as an estate grows tenfold."""

import argparse
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from estates.bank import write_estate
from harness.installation import environment_of, fresh_home, nightrun, process_of

SIZES = (10_000, 100_000)
MOST_GROWTH = 12
_SERVICES = ("dependencies", "calendar", "locks", "notifier", "gateway")
_PATIENCE = 600


class Figure(NamedTuple):
    seconds: float
    mebibytes: float
    """Peak resident memory: of the command, and of the services that work for it."""


def measure(sizes: Sequence[int] = SIZES, *, thorough: bool = False) -> dict[str, dict[int, Figure]]:
    """By operation, and then by the number of jobs. `thorough` adds YAML, a small change and every service."""
    figures: dict[str, dict[int, Figure]] = {}
    for size in sizes:
        for operation, figure in _measure_at(size, thorough).items():
            figures.setdefault(operation, {})[size] = figure
    return figures


def _measure_at(size: int, thorough: bool) -> dict[str, Figure]:
    with fresh_home() as home:
        # Nothing comes due while the installation is up.
        hour = datetime.now(UTC).hour + 4
        jil = write_estate(home.parent / "estate.jil", size, hour)
        figures = {"check JIL": _run(home, "check", str(jil))}
        if thorough:
            figures["check YAML"] = _run(home, "check", str(write_estate(home.parent / "estate.yaml", size, hour)))
        figures["apply"] = _run(home, "apply", str(jil), served_by=_SERVICES)
        figures["status"] = _run(home, "status", served_by=["gateway"])
        if (shown := len(_output(home).read_text().splitlines()) - 1) != size:
            raise SystemExit(f"status shows {shown} jobs, not {size}")
        if thorough:
            (one := home.parent / "one.yaml").write_text("jobs: {one: {command: 'true', condition: s(app9_output)}}")
            figures["apply one job"] = _run(home, "apply", str(one), served_by=_SERVICES)
        for service in _SERVICES if thorough else ["dependencies"]:
            figures[f"restart {service}"] = _restart(home, service)
        nightrun(home, "down")
        return figures | {"simulate": _simulate(home, size)}


def _simulate(home: Path, size: int) -> Figure:
    estate = write_estate(home.parent / "day.jil", size)
    day = {"definitions": estate.name, "from": "2030-01-07 00:00", "until": "2030-01-07 23:59"}
    (scenario := home.parent / "day.json").write_text(json.dumps(day))
    figure = _run(home, "simulate", str(scenario))
    with _output(home).open() as lines:
        if (succeeded := sum(line.split()[1:2] == ["SUCCESS"] for line in lines)) != size:
            raise SystemExit(f"{succeeded} jobs succeeded in the simulated day, not {size}")
    return figure


def _run(home: Path, *words: str, served_by: Sequence[str] = ()) -> Figure:
    environment = environment_of(home)
    services = [process_of(home, service)["pid"] for service in served_by]
    for pid in services:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
    with _output(home).open("w") as output:
        began = time.monotonic()
        command = subprocess.Popen([sys.executable, "-m", "nightrun_cli", *words], env=environment, stdout=output)
        (patience := threading.Timer(_PATIENCE, command.kill)).start()
        try:
            _, command.returncode, usage = os.wait4(command.pid, 0)
        finally:
            patience.cancel()
            command.kill()
    if command.returncode:
        raise SystemExit(f"nightrun {words[0]} failed")
    return Figure(time.monotonic() - began, usage.ru_maxrss / 1024 + sum(map(_peak, services)))


def _restart(home: Path, service: str) -> Figure:
    """From `kill -9` until its successor is ready, and has had its part in answering a command."""
    killed = process_of(home, service)["pid"]
    began = time.monotonic()
    os.kill(killed, signal.SIGKILL)
    while (process := process_of(home, service))["pid"] == killed or process["state"] != "running":
        if time.monotonic() - began > _PATIENCE:
            raise SystemExit(f"{service} has not come back")
        time.sleep(0.1)
    nightrun(home, "set", f"RESTARTED={service}")
    return Figure(time.monotonic() - began, _peak(process["pid"]))


def _peak(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def _output(home: Path) -> Path:
    return home.parent / "output"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=SIZES, metavar="JOBS")
    small, large = parser.parse_args().sizes
    figures = measure((small, large), thorough=True)
    print(f"{'':<22}{f'{small:,} jobs':>21}{f'{large:,} jobs':>21}   growth in time and memory")
    for operation, by_size in figures.items():
        cells = "".join(f"{seconds:8.1f} s{mebibytes:7.0f} MiB" for seconds, mebibytes in by_size.values())
        growth = "".join(f"{after / before:7.1f}" for before, after in zip(*by_size.values(), strict=True))
        print(f"{operation:<22}{cells}{growth}")


if __name__ == "__main__":
    main()
