"""Works out how a try ended, from what it left behind."""

import os
import re
from contextlib import closing
from pathlib import Path

from nightrun.messages.agent import Outcome
from nightrun_executor.process import processes
from nightrun_executor.process.record import Record
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.storage.spool import TryFiles
from nightrun_executor.storage.spool_reader import SpoolReader
from nightrun_executor.tries import Ending, Launch

_TAIL_BYTES = 500
_SHELL_PREFIX = re.compile(r"^((/\S*sh[0-9.-]*|/proc/self/fd/3|\.|eval)(\[\d+\])?: ((line )?\d+: )?)+")
_NAMED_PATH = re.compile(r"(?:cannot (?:create|open) )?(/.*?): ")


def never_passed_barrier(launch: Launch, record: Record) -> bool:
    """Records are not synced, so after a reboot an empty one proves nothing."""
    return record.shell is None and record.written_at is not None and launch.keeper.boot == processes.boot()


def exit_code_of(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def ending(launch: Launch, record: Record, exit_code: int | None, at: float, files: TryFiles, masks: Masks) -> Ending:
    at = max(at, launch.at)
    if never_passed_barrier(launch, record):
        if launch.stop:
            return Ending(launch.stop.outcome, at)
        reason = record.complaint or "is the spool's disk full?"
        return Ending(Outcome.NOT_STARTED, at, detail=_printable(f"the shell did not start: {reason}", masks))
    if launch.stop:
        return Ending(launch.stop.outcome, at, launch.at, exit_code)
    if exit_code is None or (record.shell is None and record.written_at is not None):
        rebooted = launch.keeper.boot != processes.boot()
        cause = "the host was restarted" if rebooted else "its keeper was killed"
        return Ending(Outcome.LOST, at, launch.at, detail=f"the process is gone and left no exit code: {cause}")
    if record.shell is not None and not record.reached_command:
        said = _SHELL_PREFIX.sub("", _last_line(files.stream("stderr"), masks))
        reason = said or f"the shell exited with code {exit_code}"
        step = record.step or "set variables"
        if (named := _NAMED_PATH.match(reason)) and step.endswith(f" {named[1]}"):
            reason = reason[named.end() :]
        return Ending(Outcome.NOT_STARTED, at, detail=_printable(f"cannot {step}: {reason}", masks))
    if record.unwritten:
        return Ending(Outcome.BAD_OUTPUT, at, launch.at, exit_code, _printable(record.unwritten, masks))
    return Ending(Outcome.EXITED, at, launch.at, exit_code)


def _last_line(path: Path, masks: Masks) -> str:
    try:
        with closing(SpoolReader(path)) as spooled:
            offset = spooled.first_kept(max(spooled.size - _TAIL_BYTES, 0), masks.reach)
            while (gap := spooled.next_gap(offset, masks.reach)) is not None:
                offset = spooled.first_kept(gap, masks.reach)
            first = max(offset - masks.reach, 0)
            tail = masks.hide(spooled.read(first, spooled.size - first))[offset - first :]
        return os.fsdecode(tail).strip().rpartition("\n")[2]
    except OSError:
        return ""


def _printable(text: str, masks: Masks) -> str:
    return masks.hide(os.fsencode(text)).decode(errors="replace").replace("\0", "")[:5000]
