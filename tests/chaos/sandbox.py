"""Namespaces of the run's own, so that its disks, its network and its signals touch nothing else on the machine."""

import errno
import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_MARK = "CHAOS_SANDBOX"


def is_entered() -> bool:
    return _MARK in os.environ


def enter(command: list[str]) -> NoReturn:
    """The shell is the first process: it reaps orphans, and its end is the end of all that the run started."""
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    spaces = ["--mount", "--net", "--ipc", "--pid", "--mount-proc", "--kill-child"]
    first = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "chaos", *command]
    environment = os.environ | {_MARK: "1", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    os.execvpe("unshare", ["unshare", *user, *spaces, *first], environment)


def _do(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True)


class Disk:
    """A file system that is small enough to fill."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self._folder, self._ballast = folder, folder / "ballast"
        folder.mkdir(mode=0o700, parents=True)
        _do("mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "chaos", folder)

    def fill(self) -> None:
        with self._ballast.open("ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free(self) -> None:
        self._ballast.unlink(missing_ok=True)

    def unmount(self, keep_in: Path | None = None) -> None:
        self.free()
        if keep_in:
            with suppress(shutil.Error):
                shutil.copytree(self._folder, keep_in)
        _do("umount", "--lazy", self._folder)


class Balancer:
    """Like a load balancer that forgets connections: their packets vanish, neither end is told, and new ones work."""

    def __init__(self) -> None:
        _do(
            "nft",
            """table inet balancer {
                set forgotten { type inet_service . inet_service; flags dynamic; }
                chain input {
                    type filter hook input priority 0
                    tcp flags syn / syn,ack delete @forgotten { tcp sport . tcp dport }
                    tcp sport . tcp dport @forgotten drop
                    tcp dport . tcp sport @forgotten drop
                }
            }""",
        )

    def forget(self, connections: Iterable[tuple[int, int]]) -> None:
        """Each is the client's port and the server's."""
        elements = ", ".join(f"{client} . {server}" for client, server in connections)
        _do("nft", f"add element inet balancer forgotten {{ {elements} }}")


class FarHost:
    """A second network namespace, at the end of a cable.

    Kafka advertises 127.0.0.1. The far host has no loopback, and routes that address over the cable.
    """

    def __init__(self) -> None:
        holder = ["unshare", "--net", "sh", "-c", "echo; read end"]
        self._holder = subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._holder.stdout.readline()
        self.enter = ["nsenter", f"--net=/proc/{self._holder.pid}/ns/net"]
        _do("ip", "link", "add", "near", "type", "veth", "peer", "name", "far", "netns", self._holder.pid)
        for there, end, address in (([], "near", "10.0.0.1"), (self.enter, "far", "10.0.0.2")):
            _do(*there, "ip", "address", "add", f"{address}/30", "dev", end)
            _do(*there, "sh", "-c", f"echo 1 >/proc/sys/net/ipv4/conf/{end}/route_localnet")
            _do(*there, "ip", "link", "set", end, "up")
        _do(*self.enter, "ip", "route", "add", "127.0.0.1", "via", "10.0.0.1")

    def unplug(self) -> None:
        """Packets vanish, and no connection is reset."""
        _do("ip", "link", "set", "near", "down")

    def plug_in(self) -> None:
        _do("ip", "link", "set", "near", "up")
