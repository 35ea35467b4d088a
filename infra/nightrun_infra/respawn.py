"""Runs a command again whenever it ends, until TERM or INT, which it passes on.

The end of a container's command kills all in that container, so an executor's crash would take its jobs with it.
"""

import os
import signal
import sys

_STOPS = {signal.SIGTERM, signal.SIGINT}
_PAUSE = 1.0


def respawn(command: list[str]) -> int:
    """The command's last exit status, as a shell gives it."""
    # Signals are taken only between looks at the child, so none is passed to a process id that is no longer ours.
    signal.pthread_sigmask(signal.SIG_BLOCK, {*_STOPS, signal.SIGCHLD})
    while True:
        child = os.posix_spawnp(command[0], command, os.environ, setsigmask=(), setsigdef=_STOPS)
        is_stopping = False
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            if (number := signal.sigwait({*_STOPS, signal.SIGCHLD})) in _STOPS:
                is_stopping = True
                os.kill(child, number)
        if is_stopping or signal.sigtimedwait(_STOPS, _PAUSE):
            status = os.waitstatus_to_exitcode(ended[1])
            return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(respawn(sys.argv[1:]))
