"""How long changes of definitions take in a large estate, and how long each holds up a chain of short jobs."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import psutil

from estates.bank import write_estate
from harness.installation import environment_of, fresh_home, nightrun
from harness.usage import family
from harness.waiting import wait_until

_NIGHTRUN = [sys.executable, "-m", "nightrun_cli"]
_LINKS = 3000
_LINK_SECONDS = 0.2
_AFTERMATH = 2.0
"""Seconds after a command's answer in which a pause still counts against it."""


def steps(folder: Path, jobs: int) -> Iterator[tuple[str, list[str], str]]:
    """Each with its command line and its input. The chain is revision 1."""
    # Nothing comes due while the installation is up.
    estate = write_estate(folder / "estate.jil", jobs, datetime.now(UTC).hour + 4)
    apply = [*_NIGHTRUN, "apply", str(estate)]
    yield "apply", apply, ""
    yield "apply, unchanged", apply, ""
    (one := folder / "one.yaml").write_text("jobs: {one: {command: 'true', condition: s(app0_output)}}")
    yield "apply one job", [*_NIGHTRUN, "apply", str(one)], ""
    yield (
        "jil update_job",
        [str(Path(sys.executable).with_name("jil"))],
        "update_job: app0_intake_1\ndescription: edited\n",
    )
    estate.write_text(estate.read_text().replace("--step", "--part"))
    yield "apply --dry-run, all changed", [*apply, "--dry-run"], ""
    yield "apply, all changed", apply, ""
    yield "diff, all changed", [*_NIGHTRUN, "diff", "4"], ""
    yield "rollback, all changed", [*_NIGHTRUN, "rollback", "4"], ""
    yield "rollback, all removed", [*_NIGHTRUN, "rollback", "1"], ""


def start_chain(home: Path) -> Path:
    """Gives the file in which each job notes when it has started."""
    stamps = home.parent / "stamps"
    command = f"date +%s.%N >> {stamps}; sleep {_LINK_SECONDS}"
    jobs = {f"link{n}": {"command": command} | ({"condition": f"s(link{n - 1})"} if n else {}) for n in range(_LINKS)}
    (chain := home.parent / "chain.yaml").write_text(json.dumps({"jobs": jobs}))
    nightrun(home, "apply", str(chain))
    nightrun(home, "start", "link0")
    wait_until(lambda: stamps.exists() and len(stamps.read_text().split()) > 15, "the chain to be under way")
    return stamps


def longest_pause(stamps: Path, since: float) -> float:
    """Between two starts, less the time for which a job sleeps."""
    until = time.time()
    wait_until(lambda: float(stamps.read_text().split()[-1]) > until, "the chain to go on", patience=60)
    starts = map(float, stamps.read_text().split())
    return max(later - earlier for earlier, later in pairwise(starts) if later > since) - _LINK_SECONDS


def processor_seconds(roots: dict[str, int]) -> dict[str, float]:
    used = dict.fromkeys(roots, 0.0) | {"cli": sum(psutil.Process().cpu_times()[2:4])}
    for name, pid in roots.items():
        for process in family([pid]):
            with suppress(psutil.NoSuchProcess):
                part = "forecaster" if name == "gateway" and process.pid != pid else name
                used[part] = used.get(part, 0.0) + sum(process.cpu_times()[:4])
    return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=50_000)
    parser.add_argument("--steps", type=int, help="how many of the changes to make, from the first")
    options = parser.parse_args()
    with fresh_home() as home:
        stamps = start_chain(home)
        roots = {row["service"]: row["pid"] for row in json.loads(nightrun(home, "ps", "--json"))}
        print(f"{f'{options.jobs:,} jobs':<30}{'time':>8}{'pause':>9}   seconds of processor, the chain's included")
        for number, (name, command, text) in enumerate(steps(home.parent, options.jobs), 1):
            before, began = processor_seconds(roots), time.time()
            subprocess.run(command, env=environment_of(home), input=text.encode(), capture_output=True, check=True)
            seconds, after = time.time() - began, processor_seconds(roots)
            time.sleep(_AFTERMATH)
            used = ", ".join(f"{part} {spent:.1f}" for part in after if (spent := after[part] - before[part]) >= 0.15)
            print(f"{name:<30}{seconds:6.1f} s{longest_pause(stamps, began):7.2f} s   {used}", flush=True)
            if number == options.steps:
                break


if __name__ == "__main__":
    main()
