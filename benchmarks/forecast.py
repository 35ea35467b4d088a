"""How quickly questions about the future are answered, and what the standing forecast costs."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from pathlib import Path

import psutil

from estates.forecast import Estate, bank, retailer
from harness.database import connected
from harness.installation import environment_of, fresh_home, nightrun
from harness.usage import cpu_percent, family, pss_mebibytes
from harness.waiting import wait_until
from nightrun_infra.home.folder import Home

ESTATES = {"bank": bank, "retailer": retailer}
_SERVICES = ("dependencies", "calendar", "locks", "notifier", "gateway")
_WARNINGS = "SELECT count(*) FROM notifier.notifications WHERE reason = 'at_risk'"

Figures = Iterator[tuple[str, float]]


def measure(estate: Estate) -> Figures:
    with fresh_home(estate.slots) as home:
        _apply(home, estate.definitions)
        yield from _cost(home)
        yield from _questions(home, estate, "")
        yield "from a change to its warning, s", _until_warned(home, _slowed(estate, 0))
        for job in estate.batch:
            nightrun(home, "force-start", job)
        yield from _questions(home, estate, "in a batch: ")
        yield "in a batch: from a change to its warning, s", _until_warned(home, _slowed(estate, 1))
        few_slots = {"agents": {"localhost": {"slots": estate.too_few_slots}}}
        yield "in a batch: the same, for a change that reaches all jobs, s", _until_warned(home, few_slots, "site", 5)
        nightrun(home, "pause")


def _cost(home: Path) -> Figures:
    services = [row["pid"] for row in json.loads(nightrun(home, "ps", "--json")) if row["service"] in _SERVICES]
    forecaster = next(child.pid for pid in services for child in psutil.Process(pid).children())
    with ThreadPoolExecutor() as pool:
        first, peak = pool.submit(_seconds, home, "deadlines"), 0.0
        while not wait([first], timeout=2).done:
            peak = max(peak, pss_mebibytes(family([forecaster])))
    yield "the first whole forecast, s", first.result()
    yield "memory of the forecaster and its fork meanwhile, MiB", peak
    wait_until(lambda: cpu_percent([forecaster], 3) < 10, "the forecaster to come to rest")
    yield "idle: the forecaster's share of a core, %", cpu_percent([forecaster], 10)
    yield "memory of the five services, MiB", pss_mebibytes(map(psutil.Process, services))
    yield "memory of the forecaster, MiB", pss_mebibytes(family([forecaster]))


def _questions(home: Path, estate: Estate, when: str) -> Figures:
    """The slowest of three, but for the first `why`."""
    yield f"{when}why, the first, s", _seconds(home, "why", estate.awaited)
    yield f"{when}why, later, s", max(_seconds(home, "why", job) for job in estate.held)
    at_once, in_all = zip(*(_what_if(home, job) for job in estate.held), strict=True)
    yield f"{when}what-if, what happens at once, s", max(at_once)
    yield f"{when}what-if, all of it, s", max(in_all)
    for words in (("forecast", estate.shown), ("deadlines",), ("critical-path", estate.awaited)):
        yield f"{when}{words[0]}, s", max(_seconds(home, *words) for _ in range(3))


def _seconds(home: Path, *words: str) -> float:
    began = time.monotonic()
    nightrun(home, *words)
    return time.monotonic() - began


def _what_if(home: Path, job: str) -> tuple[float, float]:
    """Until its first line, and until its end."""
    command, began = [sys.executable, "-m", "nightrun_cli", "hold", job, "--what-if"], time.monotonic()
    with subprocess.Popen(command, env=environment_of(home), stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        child.stdout.readline()
        first = time.monotonic() - began
        child.stdout.read()
    if child.returncode:
        raise SystemExit(f"the what-if of {job} failed")
    return first, time.monotonic() - began


def _slowed(estate: Estate, number: int) -> dict[str, object]:
    name = estate.slowed[number]
    return {"jobs": {name: estate.definitions["jobs"][name] | {"expected_duration": "10h"}}}


def _until_warned(home: Path, change: Mapping[str, object], file: str = "estate", warnings: int = 1) -> float:
    """From the reply to the change."""
    with connected(Home(home).config().database_url) as database:
        before = database.value(_WARNINGS)
        _apply(home, change, file)
        began = time.monotonic()
        wait_until(lambda: database.value(_WARNINGS) >= before + warnings, "a warning", patience=150)
    return time.monotonic() - began


def _apply(home: Path, definitions: Mapping[str, object], file: str = "estate") -> None:
    (path := home.parent / f"{file}.json").write_text(json.dumps(definitions))
    nightrun(home, "apply", str(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50_000], metavar="JOBS")
    parser.add_argument("--estates", nargs="+", choices=ESTATES, default=list(ESTATES))
    options = parser.parse_args()
    for name in options.estates:
        for size in options.sizes:
            print(f"{name}, {size:,} jobs", flush=True)
            # Nothing comes due by itself while the installation is up.
            for what, figure in measure(ESTATES[name](size, datetime.now(UTC).hour + 2)):
                print(f"  {what:<64}{figure:8.2f}", flush=True)


if __name__ == "__main__":
    main()
