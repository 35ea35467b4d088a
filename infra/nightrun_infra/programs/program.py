"""What the supervisor needs to know about anything that it runs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from fnmatch import fnmatchcase

from nightrun_infra.programs.child import Command


@dataclass(frozen=True)
class Launch:
    command: Command
    until_ready: Callable[[], Awaitable[None]]


Run = Callable[[Command], Awaitable[None]]
"""Runs a step of a program's set-up to its end, and raises if it fails."""


class Program(ABC):
    name: str
    advice = ""
    """What to try when it does not start."""

    @abstractmethod
    def launch(self, run: Run) -> AbstractAsyncContextManager[Launch]:
        """Prepares one start. The context lasts until the process is ready or has ended."""


def inherited(*patterns: str) -> dict[str, str]:
    """The user's variables whose names match, and those without which no program may load."""
    patterns += ("PATH", "LD_LIBRARY_PATH", "TZ")
    return {name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)}
