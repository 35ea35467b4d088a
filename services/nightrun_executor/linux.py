"""System calls that `os` lacks, at least in a Python built for old systems, as conda-forge's are."""

import ctypes
import errno
import os
from collections.abc import Iterable, Sequence

RLIMIT_LOCKS = 10
"""Holds a try's tag: Linux ignores this limit, but hands it down through fork, exec, setsid and `env -i`."""

_LIBC = ctypes.CDLL(None, use_errno=True)
_MFD_CLOEXEC = 1
_SYS_PIDFD_OPEN = 434
"""The C library has had a function for it only since glibc 2.36."""
_SYS_IOPRIO_GET = {"x86_64": 252, "i686": 290, "ppc64le": 274, "s390x": 283, "armv7l": 315}.get(os.uname().machine, 31)
_IOPRIO_WHO_PROCESS = 1
_PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 15, 36
_SPLICE_F_NONBLOCK = 2
_SPAWN_SETSIGDEF, _SPAWN_SETSIGMASK, _SPAWN_SETSID = 4, 8, 128
# Making a ctypes class is dear, so that is done before keepers are forked.
_Opaque = ctypes.c_char * 1024
"""Larger than any C library's `sigset_t`, `posix_spawnattr_t` or `posix_spawn_file_actions_t`."""
_Strings = ctypes.c_char_p * 16


def memfd_create(name: str) -> int:
    return _checked(_LIBC.memfd_create(name.encode(), _MFD_CLOEXEC))


def pidfd_open(pid: int) -> int:
    return _checked(_LIBC.syscall(*map(ctypes.c_long, (_SYS_PIDFD_OPEN, pid, 0))))


def io_priority(pid: int) -> int:
    return int(_LIBC.syscall(*map(ctypes.c_long, (_SYS_IOPRIO_GET, _IOPRIO_WHO_PROCESS, pid))))


def set_name(name: str) -> None:
    _checked(_LIBC.prctl(_PR_SET_NAME, name.encode(), 0, 0, 0))


def adopt_orphans() -> None:
    """Descendants whose parents end become this process's children."""
    _checked(_LIBC.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))))


def splice(pipe: int, file: int, offset: int, most: int) -> int:
    """Moves bytes in one step, so that no signal finds them in neither place."""
    at = ctypes.byref(ctypes.c_int64(offset))
    while (moved := _LIBC.splice(pipe, None, file, at, ctypes.c_size_t(most), _SPLICE_F_NONBLOCK)) < 0:
        if ctypes.get_errno() == errno.EINVAL:  # The file system cannot splice.
            return os.pwrite(file, os.read(pipe, most), offset)
        if ctypes.get_errno() != errno.EINTR:
            break
    return _checked(moved)


class Spawner:
    """Starts one program again and again, each time in a new session and with the default action for every signal."""

    def __init__(self, command: Sequence[str], variables: Sequence[str], copies: Iterable[tuple[int, int]]) -> None:
        """`copies` pairs a descriptor of ours with the number that the program has it under."""
        self._command, self._variables = _strings(command), _strings(variables)
        self._actions, self._attributes, signals = _Opaque(), _Opaque(), _Opaque()
        _LIBC.posix_spawn_file_actions_init(self._actions)
        for ours, theirs in copies:
            _succeeded(_LIBC.posix_spawn_file_actions_adddup2(self._actions, ours, theirs))
        _LIBC.posix_spawnattr_init(self._attributes)
        _LIBC.posix_spawnattr_setsigmask(self._attributes, signals)
        _LIBC.sigfillset(signals)
        _LIBC.posix_spawnattr_setsigdefault(self._attributes, signals)
        flags = _SPAWN_SETSIGDEF | _SPAWN_SETSIGMASK | _SPAWN_SETSID
        _succeeded(_LIBC.posix_spawnattr_setflags(self._attributes, flags))

    def spawn(self) -> int:
        pid, command = ctypes.c_int(), self._command
        _succeeded(
            _LIBC.posix_spawn(ctypes.byref(pid), command[0], self._actions, self._attributes, command, self._variables)
        )
        return pid.value


def _strings(words: Sequence[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return _Strings(*map(os.fsencode, words), None)


def _succeeded(number: int) -> None:
    if number:
        raise OSError(number, os.strerror(number))


def _checked(result: int) -> int:
    if result < 0:
        _succeeded(ctypes.get_errno())
    return result
