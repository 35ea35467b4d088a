"""The phases of a try. Each try that the executor has in hand is in exactly one, which holds what that phase needs.

    Queued ──► Running ───────────────► Collecting ──► (result sent)
     ▲  │         │                         ▲
     │  ▼         └─────► Stopping ─────────┘
    Fetching

Queued      The try waits for its launch. (`starting`)
Fetching    Its secrets are being read. Then it is queued again, with them. (`starting`)
Running     It has a keeper, which the journal names before the command is let go. (`monitoring`)
Stopping    It was killed or has timed out, and its processes are being signalled. (`stopping`)
Collecting  Its command has ended, and its output is being gathered. A kill comes too late. (`finishing`)

A try that is Queued or Fetching leaves at once if it is killed, refused or handed back. A Running try is queued again
only if its command is proved never to have run. After a restart, the journal gives Queued, Running or Stopping.
"""

from asyncio import TimerHandle
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from nightrun.messages.agent import Start
from nightrun_executor.process.handles import KeeperHandle
from nightrun_executor.tries import Identity, LaunchedTry, Stop, Try


@dataclass(frozen=True, slots=True)
class Queued:
    entry: Try
    start: Start
    secrets: dict[str, bytes] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, slots=True)
class Fetching:
    entry: Try
    start: Start


@dataclass(slots=True)
class Running:
    entry: LaunchedTry
    timeout: TimerHandle | None = None
    """Cancelled when the try leaves this phase."""


@dataclass(slots=True)
class Stopping:
    entry: LaunchedTry
    stop: Stop
    known: list[Identity] = field(default_factory=list)
    """The try's processes at the last look."""
    watched: Identity | None = None
    """The process whose end brings the next look."""
    next_look: TimerHandle | None = None
    forced: bool = False
    """Whether KILL has been sent."""


@dataclass(frozen=True, slots=True)
class Collecting:
    entry: LaunchedTry
    free_keeper: KeeperHandle | None = None
    """Its keeper, if that can serve another try."""


Phase = Queued | Fetching | Running | Stopping | Collecting
_P = TypeVar("_P", bound=Phase)


class TryTable:
    """The phase of each try in hand, oldest try first."""

    def __init__(self) -> None:
        self._by_id: dict[str, Phase] = {}
        self._by_kind: defaultdict[type, dict[str, Any]] = defaultdict(dict)

    def __iter__(self) -> Iterator[Phase]:
        return iter(self._by_id.values())

    def get(self, try_id: str) -> Phase | None:
        return self._by_id.get(try_id)

    def all_in(self, kind: type[_P]) -> Collection[_P]:
        """In the order in which they entered that phase."""
        return self._by_kind[kind].values()

    def newest(self) -> Phase | None:
        return next(reversed(self._by_id.values()), None)

    def count_launched(self) -> int:
        return len(self._by_id) - len(self.all_in(Queued)) - len(self.all_in(Fetching))

    def is_current(self, phase: Phase) -> bool:
        """A timer or a thread may answer after its try has moved on."""
        return self._by_id.get(phase.entry.id) is phase

    def enter(self, phase: _P) -> _P:
        self._leave(try_id := phase.entry.id)
        self._by_id[try_id] = self._by_kind[type(phase)][try_id] = phase
        return phase

    def remove(self, try_id: str) -> None:
        self._leave(try_id)
        self._by_id.pop(try_id, None)

    def _leave(self, try_id: str) -> None:
        if phase := self._by_id.get(try_id):
            del self._by_kind[type(phase)][try_id]
            if isinstance(phase, Running) and phase.timeout:
                phase.timeout.cancel()
