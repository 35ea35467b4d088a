"""The example's own steps, run one after another in the order in which they are defined."""

import os
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from nightrun.checks.estate import check_estate
from nightrun.formats.load import read
from nightrun.model.values import GLOBAL_REFERENCE

NOW = datetime(2027, 3, 1, tzinfo=UTC)

BANK = Path(__file__).parents[2] / "examples" / "bank"


def run_day(scripts: Path, data: Path) -> tuple[str, str]:
    """The last job that ran, and its output."""
    values = data.with_name("values")
    values.write_text("")
    for name, job in read([scripts])[0].definitions.jobs.items():
        if job.is_box:
            continue
        script = GLOBAL_REFERENCE.sub(r"${\1}", (f'. "{job.profile}"; ' if job.profile else "") + job.command)
        env = {"PATH": os.environ["PATH"], "BANK_SCRIPTS": str(scripts), "BANK_DATA": str(data), **job.env}
        env |= {"NIGHTRUN_DATE": "2027-03-01", "NIGHTRUN_OUTPUT": str(values)}
        env |= dict(line.split("=") for line in values.read_text().split())
        done = subprocess.run(["/bin/sh", "-c", script], env=env, capture_output=True, text=True, check=False)
        if not job.succeeds_with(done.returncode):
            return name, done.stderr
    return name, done.stdout


def test_the_example_draws_no_warning():
    load, problems = read([BANK])
    assert problems + check_estate(load.definitions, load.origins, whole=False, now=NOW) == []


def test_the_books_balance_twice_alike_and_a_spoiled_feed_stops_the_day(tmp_path):
    scripts, data = shutil.copytree(BANK, tmp_path / "the scripts"), tmp_path / "the data"
    last, report = run_day(scripts, data)
    figures = dict(line.strip().rsplit(maxsplit=1) for line in report.splitlines()[1:])
    assert last == "eod_report"
    assert figures["Debits"] == figures["Credits"]
    assert all(float(figure) > 0 for figure in figures.values())

    books = {path: path.read_bytes() for path in (data / "2027-03-01/books").iterdir()}
    assert run_day(scripts, data) == (last, report)
    assert books == {path: path.read_bytes() for path in (data / "2027-03-01/books").iterdir()}

    (data / "2027-03-01/feeds/cards.csv").write_text("junk\n")
    assert run_day(scripts, data) == ("eod_validate_cards", "feeds/cards.csv, line 1: not a payment\n")
