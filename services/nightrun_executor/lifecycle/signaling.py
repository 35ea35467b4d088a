"""Passes an operator's signals on to the processes of a try, and to no others."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from signal import Signals

import structlog

from nightrun.messages.agent import Signal
from nightrun_executor.lifecycle.phases import Running, Stopping, TryTable
from nightrun_executor.process.processes import Process, Table, look_up, survives
from nightrun_executor.process.record import read_record
from nightrun_executor.reactor import Reactor
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool

_MEANT_TO_END = (Signals.SIGTERM, Signals.SIGINT, Signals.SIGQUIT)

log = structlog.get_logger()


@dataclass
class Signaler:
    _tries: TryTable
    _spool: Spool
    _journal: Journal
    _reactor: Reactor

    def signal(self, message: Signal) -> None:
        """Later, as the journal must not be committed in the middle of the messages that came with this one."""
        self._reactor.later(0, partial(self._send, message))

    def _send(self, message: Signal) -> None:
        if not isinstance(phase := self._tries.get(message.try_id), Running | Stopping):
            return
        # First, so that a crash cannot make the executor hear of the signal again, and send it twice.
        self._journal.commit()
        entry, keeper = phase.entry, phase.entry.launch.keeper
        log.info("try_signaled", job=entry.job, run=entry.run, try_id=entry.id, signals=message.signals)
        shell = read_record(self._spool.files(entry.id).record).shell
        own = [process for process in Table().family(entry.launch.tag, [keeper]) if process.identity != keeper]
        for number in filter(None, (Signals.__members__.get(f"SIG{name}") for name in message.signals)):
            spared = shell if shell and _only_waits(shell, own, number) else None
            for identity in (process.identity for process in own if process.identity.pid != spared):
                if (found := look_up(identity.pid)) and found.identity == identity:
                    with suppress(ProcessLookupError, PermissionError):
                        os.kill(identity.pid, number)


def _only_waits(shell: int, own: list[Process], number: Signals) -> bool:
    """A program that handles the signal goes on, so the death of the shell around it would be a false failure."""
    if number in _MEANT_TO_END or survives(shell, number):
        return False
    return any(process.parent == shell and survives(process.identity.pid, number) for process in own)
