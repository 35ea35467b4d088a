"""Plays many seeds, or one with its trace."""

import argparse
import gc
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from faults.night import play


def _verdict(seed: int) -> tuple[str | None, Counter[str]]:
    failure, _, counts = play(seed)
    return failure and f"{type(failure).__name__}: {failure}", counts


def _replay(seed: int) -> bool:
    failure, trace, _ = play(seed)
    print(*trace, sep="\n")
    print("".join(traceback.format_exception(failure)) if failure else f"seed {seed} passes")
    return failure is None


def _sweep(seeds: range, workers: int | None) -> bool:
    began, failed, totals = time.monotonic(), 0, Counter()
    with ProcessPoolExecutor(workers, initializer=gc.freeze) as pool:
        for seed, (failure, counts) in zip(seeds, pool.map(_verdict, seeds), strict=True):
            totals += counts
            if failure:
                failed += 1
                print(f"seed {seed} fails: {failure[:400]}", flush=True)
    for what, count in totals.most_common():
        print(f"{count:10,}  {what}")
    print(f"{len(seeds) - failed:,} of {len(seeds):,} seeds pass, in {time.monotonic() - began:.0f} s")
    return not failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m faults", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many to play (default: 1000)")
    parser.add_argument("--first", type=int, default=0, help="the seed to begin with (default: 0)")
    parser.add_argument("--workers", type=int, help="processes (default: one for each core)")
    parser.add_argument("--replay", type=int, metavar="SEED", help="play this seed alone, and print its trace")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.seeds)
    sys.exit(not (_sweep(seeds, given.workers) if given.replay is None else _replay(given.replay)))
