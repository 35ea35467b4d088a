"""Writes reports as `autorep` prints them."""

from datetime import datetime, timedelta

from rules.support import A_MONDAY, parse

HEADING = "Job Name    Last Start           Last End             ST/Ex Run/Ntry Pri/Xit\n"


def stamp(clock):
    """Of "HH:MM" on the first day, "-1/HH:MM" on the day before, or "-" for none."""
    if clock == "-":
        return "-----"
    days, _, time = clock.rpartition("/")
    return f"{datetime.fromisoformat(f'{A_MONDAY} {time}') + timedelta(days=int(days or 0)):%m/%d/%Y %H:%M:%S}"


def report(batch, *rows, file="report.txt"):
    """Each row is "JOB START END STATUS [EXIT]"."""
    lines = [HEADING]
    for row in rows:
        job, start, end, status, *code = row.split()
        lines.append(f"{job}  {stamp(start)}  {stamp(end)}  {status}  7/1  {''.join(code)}\n")
    (batch.folder / file).write_text("".join(lines))
    return batch.folder / file


def imported(batch, *rows, options=""):
    """Gives the lines of the reply."""
    reply = batch.world.perform(parse(f"import-state {report(batch, *rows)} --zone UTC {options}"))
    assert reply.accepted, reply.message
    return reply.message.split("\n")


def ran(batch):
    return [each.job for each in batch.world.agents.executions]
