"""Prints a job's output."""

import sys
import time
from contextlib import suppress
from itertools import count
from typing import Any

import click

from nightrun.errors import NightrunError, Refused
from nightrun.model.status import FAILURES, FINAL, IN_LINE, Status
from nightrun_cli.api import Api, complete_job

MAX_LOG_BYTES = 1024**3
"""The most that one call prints, as all of it passes through Kafka."""
_FOLLOW_EVERY = 0.25


@click.command()
@click.argument("job", shell_complete=complete_job)
@click.option("--run", type=click.IntRange(1), metavar="ID", help="An earlier run.  [default: the latest]")
@click.option("--try", "try_number", type=click.IntRange(1), metavar="N", help="An earlier try.  [default: the last]")
@click.option("--item", metavar="TEXT", help="An item of the job's list.  [default: one that has not succeeded]")
@click.option("--item-number", type=click.IntRange(1), metavar="N", help="An item by its place in the list.")
@click.option("--stderr", is_flag=True, help="Standard error instead of standard output.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the try ends.")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="BYTES", help="Skip this much of it.")
def logs(
    job: str, run: int | None, try_number: int | None, stderr: bool, follow: bool, offset: int, **item: str | int | None
) -> None:
    """Print a job's output, byte for byte, up to 1 GiB at a time."""
    api = Api.current()
    status, shown = _await_process(api, job, follow) if run is None else (None, None)
    query: dict[str, Any] = {"job": job, "run": run, "try": try_number, "stream": "stderr" if stderr else "stdout"}
    query |= item
    left, size = MAX_LOG_BYTES, None
    while left > 0:
        data, headers = api.get_bytes("logs", offset=offset, **query)
        query |= {"run": headers["Nightrun-Run"], "try": headers["Nightrun-Try"]}
        if size is None and "Nightrun-Item" in headers:
            if all(each is None for each in item.values()):
                click.echo(f"This is item number {headers['Nightrun-Item']}. Choose another with --item.", err=True)
        elif size is None and (note := _whose(job, int(query["run"]), status, shown)):
            click.echo(note, err=True)
        if size is None or follow:
            size = int(headers["Nightrun-Size"])
        sys.stdout.buffer.write(printed := data[:left])
        sys.stdout.buffer.flush()
        # After a part that was not kept, the next offset is further on.
        offset = int(headers.get("Nightrun-Next", offset + len(data))) - (len(data) - len(printed))
        left -= len(printed)
        if offset >= size or not data:
            if not follow or headers["Nightrun-Ended"] == "1":
                if not (size or stderr) and status in FAILURES:
                    _point_to_stderr(api, query)
                return
            time.sleep(_FOLLOW_EVERY)
    raise NightrunError(f"That was the first GiB. For more, add --run {query['run']} --offset {offset}")


def _whose(job: str, run: int, status: str | None, shown: int | None) -> str | None:
    """What to say if the output is not that of the run that `status` shows."""
    if status == Status.ACTIVATED:
        return f"This is run {run}, an earlier one. {job} is ACTIVATED, and has not started since."
    if shown and shown > run:
        return f"This is run {run}, an earlier one. Run {shown} has started no process."
    if shown and shown < run and status in FINAL:
        return f"This is run {run}, for another date. `status` shows run {shown}."
    return None


def _point_to_stderr(api: Api, query: dict[str, Any]) -> None:
    with suppress(NightrunError):
        if size := int(api.get_bytes("logs", length=0, **query | {"stream": "stderr"})[1]["Nightrun-Size"]):
            click.echo(f"Standard output is empty. Add --stderr for the {size:,} bytes of standard error.", err=True)


def _await_process(api: Api, job: str, follow: bool) -> tuple[str | None, int | None]:
    """Just after a start, the output that is wanted is that of the new run. Returns the job's status and run."""
    for attempt in count():
        try:
            status, run = next(((row["status"], row["run"]) for row in api.get("jobs", pattern=job)), (None, None))
        except Refused:
            break  # A deleted job keeps its history.
        if not (status == Status.STARTING and (follow or attempt < 20)) and not (follow and status in IN_LINE):
            return status, run
        time.sleep(0.05)
    return None, None
