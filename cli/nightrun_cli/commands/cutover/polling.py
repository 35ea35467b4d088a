"""Runs the user's `autorep` for a bridge. A job's name reaches it as an argument, never as shell text."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from tempfile import TemporaryFile
from typing import IO, Any
from zoneinfo import ZoneInfo

from nightrun.errors import NightrunError
from nightrun.formats.common.source import Source
from nightrun.formats.history import autorep
from nightrun.formats.history.records import JobRow
from nightrun.formats.history.times import DateOrder
from nightrun.job_process.default_shell import bash_or_sh
from nightrun.messages.reported import MOST_AHEAD
from nightrun_cli.commands.cutover.reports import Reports

_TAKES_A_NAME = re.compile(r"\$\{?[1@]")
_AUTOSYS_NAME = re.compile(r"(?!ALL$)[A-Za-z0-9_][A-Za-z0-9_.#:-]*")
"""`ssh` hands its arguments to another shell, so no name is passed on that could mean anything there."""
_MOST_OUTPUT = 256 * 2**20
_SAID = 300


class _Hung(NightrunError):
    """The rest of the round would hang too."""


@dataclass(frozen=True)
class Poller:
    command: str
    timeout: float
    zone: ZoneInfo
    dates: DateOrder | None

    def ask(self, names: list[str]) -> tuple[list[dict[str, Any]], str | None]:
        """The statuses that could be had, and why others could not. A run that fails gives none."""
        found: list[dict[str, Any]] = []
        errors: list[str] = []
        one_by_one = bool(_TAKES_A_NAME.search(self.command))
        for group in [[name] for name in names] if one_by_one else filter(None, [names]):
            try:
                jobs = self._report(set(group), group if one_by_one else [])
            except NightrunError as error:
                errors.append(f"{group[0]}: {error}" if one_by_one else str(error))
                if isinstance(error, _Hung):
                    break
            else:
                for job in jobs:
                    if _is_ahead(job):
                        errors.append(f"the time of {job['job']} is in the future: check --zone, and the clock there")
                    else:
                        found.append(job)
                missing = set(group) - {job["job"] for job in jobs}
                errors += [f"{name} is not in the command's output" for name in sorted(missing)]
        more = f" (and {len(errors) - 1:,} more)" if errors[1:] else ""
        return found, errors[0].replace("\0", "")[:1500] + more if errors else None

    def _report(self, wanted: set[str], arguments: list[str]) -> list[dict[str, Any]]:
        if not all(map(_AUTOSYS_NAME.fullmatch, arguments)):
            raise NightrunError("no job of AutoSys can have this name, so it is not given to the command")
        lines = self._output(arguments).splitlines()
        reports, rows = Reports(), autorep.read(lines, Source("output", "output"), self.zone, self.dates)
        reports.add(row for row in rows if isinstance(row, JobRow) and row.job in wanted)
        return reports.jobs()

    def _output(self, arguments: list[str]) -> str:
        # Files, not pipes: a daemon that the command leaves behind, as ssh may, would keep a pipe open.
        with TemporaryFile() as output, TemporaryFile() as errors:
            process = subprocess.Popen(
                [bash_or_sh(), "-c", self.command, "bridge", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env={name: value for name, value in os.environ.items() if name != "NIGHTRUN_TOKEN"},
                start_new_session=True,
            )
            try:
                status = self._wait(process, [output, errors])
            finally:
                # Once the shell has been reaped, its number may be someone else's.
                if process.returncode is None:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
                        process.wait()
            if status:
                said = " ".join((_text_of(errors) or _text_of(output)).split())[-_SAID:]
                ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
                raise NightrunError(f"the command {ending}: {said}" if said else f"the command {ending}")
            return _text_of(output)

    def _wait(self, process: "subprocess.Popen[bytes]", files: list[IO[bytes]]) -> int:
        deadline = time.monotonic() + self.timeout
        while (left := deadline - time.monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(min(left, 0.2))
            if sum(os.fstat(file.fileno()).st_size for file in files) > _MOST_OUTPUT:
                raise _Hung(f"the command was ended, as it printed more than {_MOST_OUTPUT >> 20} MiB")
        raise _Hung(f"the command was ended, as it took more than {self.timeout:g}s")


def _is_ahead(job: dict[str, Any]) -> bool:
    latest = job.get("end") or job.get("start")
    return latest is not None and datetime.fromisoformat(latest) > datetime.now(UTC) + MOST_AHEAD


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode("utf-8-sig", errors="replace")
