"""The host's processes, and which of them belong to a try.

psutil's start times move with the wall clock, and it takes several times as long to list a busy host.
"""

import fcntl
import os
import re
import resource
import struct
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nightrun_executor import linux
from nightrun_executor.linux import RLIMIT_LOCKS
from nightrun_executor.tries import Identity

_OTHER_LIMITS = [limit for limit in range(resource.RLIMIT_RTTIME + 1) if limit != RLIMIT_LOCKS]
_PIDFD_GET_INFO = 0xC040FF0B
_PIDFD_INFO_EXIT = 8
_MAX_PASSES = 8


class Process(NamedTuple):
    identity: Identity
    parent: int
    group: int
    session: int
    is_alive: bool
    wait_status: int


@cache
def boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def set_tag(pid: int, tag: int) -> None:
    """For what that process spawns from now on."""
    resource.prlimit(pid, RLIMIT_LOCKS, (tag, resource.getrlimit(RLIMIT_LOCKS)[1]))


def heritage(pid: int) -> dict[int | str, object]:
    """What a process hands down to its children and another can change, but for the tag."""
    return {
        **{limit: resource.prlimit(pid, limit) for limit in _OTHER_LIMITS},
        "nice": os.getpriority(os.PRIO_PROCESS, pid),
        "policy": os.sched_getscheduler(pid),
        "processors": os.sched_getaffinity(pid),
        "io_priority": linux.io_priority(pid),
        **{name: _read(pid, name) for name in ("oom_score_adj", "cgroup", "coredump_filter", "timerslack_ns")},
    }


def _read(pid: int, name: str) -> bytes:
    try:
        descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
        try:
            return os.read(descriptor, 4096)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def _tag_of(pid: int) -> int | None:
    try:
        return resource.prlimit(pid, RLIMIT_LOCKS)[0]
    except PermissionError:
        limits = _read(pid, "limits").partition(b"Max file locks")[2].split()
        return int(limits[0]) if limits and limits[0].isdigit() else None
    except ProcessLookupError:
        return None


def look_up(pid: int) -> Process | None:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    if not fields:
        return None
    # A process whose first thread has ended shows as a zombie while the others run.
    is_alive = fields[0] not in b"ZX" or int(fields[17]) > 1
    identity = Identity(boot(), pid, born=int(fields[19]))
    return Process(identity, int(fields[1]), int(fields[2]), int(fields[3]), is_alive, int(fields[49]))


def survives(pid: int, signal: int) -> bool:
    """Whether the process catches or ignores that signal."""
    masks = re.findall(rb"^Sig(?:Cgt|Ign):\s*(\w+)", _read(pid, "status"), re.MULTILINE)
    return any(int(mask, 16) >> (signal - 1) & 1 for mask in masks)


def open_pidfd(identity: Identity) -> int | None:
    """None if the process is gone, whatever has its id now."""
    try:
        descriptor = linux.pidfd_open(identity.pid)
    except OSError:
        if (found := look_up(identity.pid)) and found.identity == identity:
            raise
        return None
    if (found := look_up(identity.pid)) and found.identity == identity:
        return descriptor
    os.close(descriptor)
    return None


def collect(identity: Identity, pidfd: int) -> int | None:
    """The wait status of a process that has ended, if it can still be had. A child is reaped."""
    found = look_up(identity.pid)
    if found and found.identity == identity:
        if found.parent == os.getpid():
            return os.waitpid(identity.pid, 0)[1]
        # The kernel shows 0 to those who may not know.
        if found.wait_status or _is_inspectable(identity.pid):
            return found.wait_status
    # From Linux 6.15, a pidfd keeps the status of a process that another has reaped.
    info = bytearray(struct.pack("Q56x", _PIDFD_INFO_EXIT))
    try:
        fcntl.ioctl(pidfd, _PIDFD_GET_INFO, info)
    except OSError:
        return None
    mask, status = struct.unpack("Q52xi", info)
    return int(status) if mask & _PIDFD_INFO_EXIT else None


def _is_inspectable(pid: int) -> bool:
    try:
        os.readlink(f"/proc/{pid}/cwd")
    except OSError as error:
        return not isinstance(error, PermissionError)
    return True


class Table:
    """The living processes at about one moment, the executor left out."""

    def __init__(self) -> None:
        self._by_identity: dict[Identity, Process] = {}
        self._by_tag: defaultdict[int | None, list[Process]] = defaultdict(list)
        self._by_parent: defaultdict[int, list[Process]] = defaultdict(list)
        self._by_session: defaultdict[int, list[Process]] = defaultdict(list)
        seen = {os.getpid()}
        # A process may fork and end while the list is read, so it is read until it shows nothing new.
        for _ in range(_MAX_PASSES):
            fresh = {int(name) for name in os.listdir("/proc") if name.isdigit()} - seen
            if not fresh:
                break
            seen |= fresh
            for pid in fresh:
                tag = _tag_of(pid)
                if (process := look_up(pid)) and process.is_alive:
                    self._by_identity[process.identity] = process
                    self._by_tag[tag].append(process)
                    self._by_parent[process.parent].append(process)
                    self._by_session[process.session].append(process)

    def family(self, tag: int, known: Iterable[Identity]) -> list[Process]:
        """Those that are known or tagged, their descendants, and all that share a session with any of them.

        A session can only be inherited, and a keeper begins its own, so no stranger is in one of these.
        """
        queue = [*self._by_tag[tag], *(self._by_identity[one] for one in known if one in self._by_identity)]
        found: dict[int, Process] = {}
        sessions = {0, os.getsid(0)}
        while queue:
            process = queue.pop()
            if process.identity.pid not in found:
                found[process.identity.pid] = process
                queue += self._by_parent[process.identity.pid]
                if process.session not in sessions:
                    sessions.add(process.session)
                    queue += self._by_session[process.session]
        return list(found.values())
