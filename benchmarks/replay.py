"""How long `nightrun replay` takes, and how much memory, for nights of autorep's summaries in shuffled files."""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from nightrun_cli.autosys.job_report import Summary, lines

MEMBERS = 19
"""In each box, in two chains."""
FIRST_NIGHT = datetime(2028, 5, 1, tzinfo=UTC)
PUT_OFF = 1000
"""One job in so many starts ten minutes after Nightrun would have started it."""


def due_after(box: int) -> timedelta:
    return timedelta(minutes=box % 240)


def definitions(boxes: int) -> Iterator[str]:
    for box in range(boxes):
        yield f"insert_job: box{box} job_type: BOX"
        yield f'date_conditions: 1 days_of_week: all start_times: "{FIRST_NIGHT + due_after(box):%H:%M}"'
        for member in range(MEMBERS):
            yield f"insert_job: job{box}_{member} box_name: box{box} machine: host{box % 20} command: work"
            if member >= 2:
                yield f"condition: s(job{box}_{member - 2})"


def night_of(boxes: int, night: int, random: Random) -> tuple[list[Summary], int]:
    """With the number of differences in it. The other scheduler takes up to three seconds over each step."""

    def soon_after(moment: datetime) -> datetime:
        return moment + timedelta(seconds=random.randint(0, 3))

    def row(job: str, start: datetime, end: datetime, depth: int) -> Summary:
        return Summary(job, "SUCCESS", start.isoformat(), end.isoformat(), night + 1, 1, 0, depth, zone="UTC")

    rows, planted = list[Summary](), 0
    for box in range(boxes):
        opened = soon_after(FIRST_NIGHT + timedelta(days=night) + due_after(box))
        ends, members = [opened, opened], []
        for member in range(MEMBERS):
            is_put_off = random.randrange(PUT_OFF) == 0
            start, planted = soon_after(ends[member] + timedelta(minutes=10 * is_put_off)), planted + is_put_off
            ends.append(start + timedelta(seconds=random.randint(0, 1200)))
            members.append(row(f"job{box}_{member}", start, ends[-1], 1))
        rows += [row(f"box{box}", opened, soon_after(max(ends)), 0), *members]
    return rows, planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--nights", type=int, default=30)
    options, random = parser.parse_args(), Random(1)
    boxes, planted = options.jobs // (MEMBERS + 1), 0
    with TemporaryDirectory() as folder:
        jil, files = Path(folder, "jobs.jil"), [Path(folder, f"{night}.txt") for night in range(options.nights)]
        jil.write_text("\n".join(definitions(boxes)))
        for night, file in enumerate(files):
            rows, more = night_of(boxes, night, random)
            file.write_text("\n".join(lines(rows)))
            planted += more
        random.shuffle(files)
        command = [sys.executable, "-m", "nightrun_cli", "replay", str(jil), "--zone", "UTC", "--json", "--history"]
        began = time.monotonic()
        report = json.loads(subprocess.run([*command, *files], stdout=subprocess.PIPE, check=False).stdout)
    took, used = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{report['compared']:,} starts compared, and {len(report['differences']):,} differences of {planted:,} planted"
    )
    print(
        f"{took:.0f} s, {used.ru_utime + used.ru_stime:.0f} processor seconds, {used.ru_maxrss / 1024:.0f} MiB at most"
    )


if __name__ == "__main__":
    main()
