"""What the supervisor tells `up`, `down` and `ps`, through a file in the home."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Self

from nightrun_infra.home.config import PROGRAMS
from nightrun_infra.home.files import write_private
from nightrun_infra.home.folder import Home
from nightrun_infra.programs.processes import ProcessId


class Phase(StrEnum):
    WAITING = "waiting"
    STARTING = "starting"
    RUNNING = "running"
    RESTARTING = "restarting"
    STOPPING = "stopping"
    STOPPED = "stopped"
    EXTERNAL = "external"
    ORPHANED = "orphaned"


@dataclass(frozen=True)
class Entry:
    phase: Phase = Phase.STOPPED
    process: ProcessId | None = None
    cause: str | None = None
    """Why it last ended, until it is ready again."""


@dataclass
class State:
    supervisor: ProcessId | None = None
    programs: dict[str, Entry] = field(default_factory=lambda: dict.fromkeys(PROGRAMS, Entry()))
    stopping: bool = False
    failure: str | None = None

    @classmethod
    def read(cls, home: Home) -> Self:
        try:
            stored = json.loads(home.state_file.read_text())
        except (FileNotFoundError, ValueError):
            # Only a crash of the machine damages the file, and no process outlives that.
            return cls()
        if stored.get("folder") != _folder_id(home):
            # This home is a copy, and the processes are the original's.
            return cls()
        programs = {
            name: Entry(Phase(entry["phase"]), _process(entry["process"]), entry["cause"])
            for name, entry in stored["programs"].items()
        }
        return cls(_process(stored["supervisor"]), programs, stored["stopping"], stored["failure"])

    def write(self, home: Home) -> None:
        write_private(home.state_file, json.dumps(asdict(self) | {"folder": _folder_id(home)}), durable=False)

    def is_supervised(self) -> bool:
        return self.supervisor is not None and self.supervisor.is_alive()

    def is_ready(self) -> bool:
        return all(entry.phase in (Phase.RUNNING, Phase.EXTERNAL) for entry in self.observed().values())

    def observed(self) -> dict[str, Entry]:
        """The record, corrected by which of its processes exist."""
        supervised, entries = self.is_supervised(), {}
        for name, entry in self.programs.items():
            alive = entry.process is not None and entry.process.is_alive()
            if not supervised:
                entry = Entry(Phase.ORPHANED, entry.process) if alive else Entry()
            elif entry.process and not alive:
                entry = Entry(Phase.STOPPED if self.stopping else Phase.RESTARTING, cause=entry.cause)
            entries[name] = entry
        return entries


def _folder_id(home: Home) -> str:
    status = home.path.stat()
    return f"{status.st_dev}:{status.st_ino}"


def _process(stored: dict[str, str] | None) -> ProcessId | None:
    return ProcessId(int(stored["pid"]), stored["born"]) if stored else None
