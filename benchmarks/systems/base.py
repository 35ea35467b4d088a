"""What a workload asks of a system."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nightrun.job_process.default_shell import bash_or_sh
from nightrun_infra.programs.program import inherited

SHELL = bash_or_sh()
"""Every system runs its jobs in this one, which is Nightrun's default and Airflow's."""
VARIABLES = {**inherited("LANG"), "SHELL": SHELL}
"""What every system's jobs have at least. A locale, and a long PATH, make a process slower to start."""

Shape = Literal["chain", "throughput", "lock"]
"""Each job waits for the one before; none waits for another; all want one lock."""


@dataclass(frozen=True)
class Work:
    shape: Shape
    jobs: int

    @property
    def name(self) -> str:
        return f"{self.shape}{self.jobs}"


def stamp(file: Path) -> str:
    return f"date +%s.%N >> {file}"


class System(ABC):
    """In each, the jobs are defined before the clock starts, and no run of them is stored yet.

    One request releases them all. So the time until the last result includes making the runs, and queueing them.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stamps = folder / "stamps"

    @abstractmethod
    def define(self, work: Work) -> None:
        """Each job's command is `stamp(self.stamps)`."""

    @abstractmethod
    def release(self, work: Work) -> None: ...

    @abstractmethod
    def has_stored(self, work: Work) -> bool:
        """Whether the success of every job of the latest release is committed."""


class Service(System):
    """A system that stays up between its jobs."""

    @abstractmethod
    def processes(self) -> list[int]:
        """Every other process of it descends from one of these."""

    @abstractmethod
    def stopped(self) -> AbstractContextManager[None]:
        """Stops everything, the database too. Leaving the context starts it again, and returns once jobs can run."""
