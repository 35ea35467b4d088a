"""Stops a home's programs, whether or not their supervisor is alive."""

import signal
import time

from nightrun_infra.home.config import SERVICES
from nightrun_infra.home.files import locked
from nightrun_infra.home.folder import Home
from nightrun_infra.programs.processes import STOP_SECONDS, stop_signal
from nightrun_infra.supervisor.state import State


def stop(home: Home) -> bool:
    """Tells whether anything was running."""
    if not home.lock_file.exists():
        return False
    was_up = False
    while True:
        with locked(home.lock_file, wait=False) as lock:
            if lock is not None:
                return stop_orphans(home) or was_up
        state = State.read(home)
        if state.supervisor and state.is_supervised():
            was_up = True
            state.supervisor.ask_to_stop(signal.SIGTERM)
            state.supervisor.wait_or_kill(3 * STOP_SECONDS)
        else:
            # The lock is with an `up` whose supervisor has yet to say who it is.
            time.sleep(0.05)


def stop_orphans(home: Home) -> bool:
    """Ends what a supervisor that was killed left behind, and tells whether there was any. Hold the lock."""
    orphans = {name: entry.process for name, entry in State.read(home).observed().items() if entry.process}
    for group in (orphans.keys() & SERVICES, orphans.keys() - SERVICES):
        for name in group:
            orphans[name].ask_to_stop(stop_signal(name))
        for name in group:
            orphans[name].wait_or_kill()
    return bool(orphans)
