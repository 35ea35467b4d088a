"""Reads the parts of much JIL on several cores."""

import os
import signal
import threading
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context, parent_process

from nightrun.formats.common.source import Source
from nightrun.formats.jil.parts import PART, Outcome, Part, Scanned, joined, outcome_of, parts_of

WORTH_SHARING = 1_000_000
"""Characters. Less is read sooner than other processes are started."""
_MOST_PROCESSES = 8


def read_in_parallel(texts: Mapping[Source, str]) -> dict[tuple[Source, str], Scanned]:
    """It leaves out a file that must be read in one piece. It forks, so it is for a command and not for a service."""
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES)
    if processes == 1 or sum(map(len, texts.values())) < WORTH_SHARING:
        return {}
    parts = [part for source, text in texts.items() for part in parts_of(source, text)]
    at_a_time = max(len(parts) * PART // sum(map(len, texts.values())), 1)
    outcomes: defaultdict[Source, list[tuple[Part, Outcome | None]]] = defaultdict(list)
    try:
        found = _outcomes_of(parts, processes, at_a_time)
    except (BrokenExecutor, OSError):  # A process was killed, or could not be started.
        return {}
    for part, outcome in zip(parts, found, strict=True):
        outcomes[part.source].append((part, outcome))
    return {(source, texts[source]): whole for source, some in outcomes.items() if (whole := joined(some))}


def _outcomes_of(parts: list[Part], processes: int, at_a_time: int) -> list[Outcome | None]:
    """Ctrl-C waits until the processes have started, and they go on ignoring it: it would leave the pool half made."""
    pool = ProcessPoolExecutor(processes, get_context("fork"), _end_with_parent)
    try:
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            coming = pool.map(outcome_of, parts, chunksize=at_a_time)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        return list(coming)
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
