"""The workloads in which Nightrun is compared with itself."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from comparison.workloads import Figures, count_stamps, measure, percentile, read_stamps, warm_up
from estates.bank import write_estate
from estates.history import add_history
from harness.usage import cpu_percent, pss_mebibytes
from harness.waiting import wait_until
from systems.base import Work, stamp
from systems.nightrun import Nightrun

_IN_STATUS = "SELECT count(*) FROM dependencies.jobs WHERE status = $1"
_QUIET_PERCENT = 15


def due(system: Nightrun, jobs: int) -> Figures:
    """Each job's schedule names a second of its own."""
    warm_up(system, "chain")
    # The first is due only after the `apply`, which takes as long as this one.
    began = datetime.now(UTC)
    system.apply("due", jobs={f"due{number}": {"command": "true"} for number in range(jobs)})
    first = (began + 4 * (datetime.now(UTC) - began) + timedelta(seconds=2)).replace(microsecond=0)
    times = {f"due{number}": first + timedelta(seconds=number) for number in range(jobs)}
    definitions = {
        name: {"command": stamp(system.folder / name), "schedule": {"times": {"at": f"{at:%T}"}, "zone": "UTC"}}
        for name, at in times.items()
    }
    system.apply("due", jobs=definitions)
    if datetime.now(UTC) >= first:
        raise RuntimeError("The first job came due while it was being applied: the machine is too busy")
    time.sleep((max(times.values()) - datetime.now(UTC)).total_seconds() + 0.5)
    wait_until(lambda: all(count_stamps(system.folder / name) for name in times), "the due jobs", patience=60)
    late = [(read_stamps(system.folder / name, 1)[0] - at.timestamp()) * 1000 for name, at in times.items()]
    return {"earliest_ms": [min(late)], "late_ms": late, "late_p99_ms": [percentile(late, 99)]}


def crowd(system: Nightrun, jobs: int) -> Figures:
    """The installation has a slot for each job."""
    warm_up(system, "throughput")
    executor, stamps = psutil.Process(system.process_of("executor")), system.folder / "crowd"
    with _gate(system.folder) as wait:
        job = {"command": f"{stamp(stamps)}; {wait}", "on_event": "crowd"}
        system.apply("crowd", jobs={f"crowd{number}": job for number in range(jobs)})
        before = pss_mebibytes([executor])
        system.raise_event("crowd")
        wait_until(lambda: count_stamps(stamps) >= jobs, "every job to start")
        _until_in_status(system, "RUNNING", jobs)
        during = pss_mebibytes([executor])
    _until_in_status(system, "RUNNING", 0)
    read_stamps(stamps, jobs)
    return {"idle_mib": [before], "busy_mib": [during]}


def estate(system: Nightrun, chain: Work, rounds: int, jobs: int) -> Figures:
    """Beside the estate's jobs, a tenth as many wait for a lock, and ten times as many runs are history."""
    waiters = jobs // 10
    # No schedule comes due while the installation is up.
    system.cli("apply", str(write_estate(system.folder / "estate.jil", jobs, datetime.now(UTC).hour + 4)))
    with _gate(system.folder) as wait:
        waiter = {"command": "true", "locks": ["ledger"], "on_event": "line_up"}
        others = {"holder": {"command": wait, "locks": ["ledger"]}, "model": {"command": "true"}}
        line = {f"waiter{number}": waiter for number in range(waiters)}
        system.apply("line", locks={"ledger": {}}, jobs=others | line)
        system.cli("start", "model", "--wait")
        add_history(system.home.config().database_url, "model", runs=10 * jobs)
        system.cli("start", "holder")
        _until_in_status(system, "RUNNING", 1)
        system.raise_event("line_up")
        _until_in_status(system, "LOCK_WAIT", waiters)
        os.sync()
        wait_until(lambda: cpu_percent(system.processes(), 1) < _QUIET_PERCENT, "the installation to come to rest")
        figures = measure(system, chain, rounds)
        if (waiting := system.database.value(_IN_STATUS, "LOCK_WAIT")) != waiters:
            raise RuntimeError(f"{waiting} runs still waited for the lock, not {waiters}")
        # Else the waiters would run once the gate opens.
        system.cli("down")
    return figures


@contextmanager
def _gate(folder: Path) -> Iterator[str]:
    """A command that runs until the context is left or this process dies. Jobs outlive `down`, but these end."""
    with (folder / "gate").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        yield f"exec flock --shared {gate.name} true"


def _until_in_status(system: Nightrun, status: str, jobs: int) -> None:
    wait_until(lambda: system.database.value(_IN_STATUS, status) == jobs, f"{jobs} jobs to be {status}", every=0.5)
