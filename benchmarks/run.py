"""Measures Nightrun beside two floors, DBOS and Airflow, and prints how it stands to its targets as Markdown."""

import argparse
import json
import os
import platform
import signal
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from comparison.plan import PARTS, QUICK, ROWS, Sizes
from comparison.report import SYSTEMS, Results, markdown
from nightrun_infra.home.files import xdg_folder
from systems.peer import environment


def _among(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := [name for name in text.split(",") if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {','.join(choices)}")
        return text.split(",")

    return parse


def _options() -> argparse.Namespace:
    saved = xdg_folder("XDG_CACHE_HOME", ".cache") / "benchmarks" / time.strftime("%Y%m%d-%H%M%S.json")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", type=_among(SYSTEMS), default=SYSTEMS, help=f"some of {','.join(SYSTEMS)}")
    parser.add_argument("--rows", type=_among(ROWS), default=ROWS, help=f"some of {','.join(ROWS)}")
    parser.add_argument("--rounds", type=int, help=f"{Sizes.rounds} unless given; Airflow has one")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the benchmark itself")
    parser.add_argument("--json", type=Path, default=saved, metavar="FILE", help="where every round's figures go")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> None:
    options = _options()
    sizes = QUICK if options.quick else Sizes()
    sizes = replace(sizes, rounds=options.rounds or sizes.rounds)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    for peer in ("dbos", "airflow"):
        if peer in options.systems:
            environment(peer)
    results: Results = {}
    failed, began = [], time.monotonic()
    machine = {"platform": platform.platform(), "cores": os.cpu_count(), "load_before": os.getloadavg()[0]}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    for system, part in (each for each in PARTS if each[0] in options.systems):
        try:
            with closing(part(options.rows, sizes)) as measured:
                for row, figures in measured:
                    results.setdefault(row, {})[system] = figures
                    record = {"machine": machine, "sizes": asdict(sizes), "results": results}
                    options.json.write_text(json.dumps(record, indent=1))
                    medians = ", ".join(f"{name} {statistics.median(each):.1f}" for name, each in figures.items())
                    said = "" if row == "scale" else medians
                    print(f"{time.monotonic() - began:4.0f} s  {system} {row}  {said}", file=sys.stderr)
        except Exception:
            traceback.print_exc()
            failed.append(system)
    print(markdown(results, sizes))
    if results:
        print(f"Every round's figures are in {options.json}", file=sys.stderr)
    if failed:
        raise SystemExit(f"Not everything was measured: {', '.join(failed)} failed")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit("Interrupted. Everything is stopped.") from None
