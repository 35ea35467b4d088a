"""Runs jobs on a real installation while it is being broken. See docs/development/chaos.md."""

import argparse
import asyncio
import logging
import random
import shutil
import sys
import tempfile
from pathlib import Path

import structlog

from chaos import sandbox
from chaos.faults import DECK, deal
from chaos.run import run
from nightrun_infra.kafka import jars


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return number


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    parser.add_argument("--jobs", type=positive, default=10_000, help="at least this many jobs (default: %(default)s)")
    parser.add_argument("--faults", type=positive, default=100, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=DECK, metavar="FAULT", help=f"of {', '.join(DECK)}")
    parser.add_argument("--keep", action="store_true", help="keep the ledger and the logs of a run that passes too")
    options = parser.parse_args()
    if not sandbox.is_entered():
        jars.fetch(jars.kafka_jars(), print)
        sandbox.enter([sys.executable, "-u", "-m", "chaos", *sys.argv[1:]])
    # The client's own troubles with Kafka are to be expected.
    logging.disable()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    chance = random.Random(options.seed)
    folder = Path(tempfile.mkdtemp(prefix="nightrun-chaos-", dir="/var/tmp"))
    passed = False
    try:
        passed = asyncio.run(run(folder, options.jobs, deal(options.faults, options.only, chance), chance))
    finally:
        if passed and not options.keep:
            shutil.rmtree(folder)
        else:
            print(f"The ledger, the definitions and the logs are in {folder}")
    return 0 if passed else 1


sys.exit(main())
