"""Prints a job's output, or the account of its run."""

import sys

from nightrun.errors import Refused
from nightrun_cli.api import Api
from nightrun_cli.autosys import autorep, choosing
from nightrun_cli.autosys.program import Flags, Program, Usage, number

_STREAMS = {"O": "stdout", "E": "stderr"}


def _show(flags: Flags) -> int:
    if "J" not in flags or choosing.is_wild(flags["J"]):
        raise Usage("give -J with one job's name")
    job, run, kind = flags["J"], number(flags, "r") or 0, flags.get("t", "A").upper()
    if kind == "A" and "n" not in flags:
        return autorep.main.act({"J": job, "d": "", "L": "0", "r": str(run)}) or 0
    if kind not in _STREAMS:
        raise Usage("give -t O for standard output, or -t E for standard error; no other log is supported here")
    api = Api.current()
    if run < 0:
        if (past := api.get("job/run", job=job, run=run)) is None:
            raise Refused(f"{job} has no run {run}")
        run = past["run"]["run"]
    query = {"job": job, "run": run or None, "try": number(flags, "n"), "stream": _STREAMS[kind]}
    offset, size = 0, None
    # To the size that it had at first, as a running job may print for ever.
    while size is None or offset < size:
        data, headers = api.get_bytes("logs", offset=offset, **query)
        query |= {"run": headers["Nightrun-Run"], "try": headers["Nightrun-Try"]}
        offset, size = int(headers["Nightrun-Next"]), size or int(headers["Nightrun-Size"])
        if not data:
            break
        sys.stdout.buffer.write(data)
    return 0


main = Program(
    "autosyslog", "autosyslog -J JOB [-r RUN] [-t A | -t O [-n TRY] | -t E [-n TRY]]", "J:r:n:t:S:", _show, {"-j": "-J"}
)
