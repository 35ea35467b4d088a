"""Finds free ports on the loopback address."""

import random
import socket
from collections.abc import Collection
from pathlib import Path

from nightrun.errors import NightrunError
from nightrun_infra.home.config import LOOPBACK


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        # The servers set this too, so connections that linger from their last run do not count.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def _ephemeral() -> range:
    try:
        low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    except OSError:
        low, high = 49152, 65535
    return range(low, high + 1)


def pick(avoid: Collection[int] = ()) -> int:
    """At random, so that homes set up at the same moment choose differently."""
    # Any outgoing connection could take an ephemeral port while its server is down.
    ephemeral, everything = _ephemeral(), range(10_000, 65_536)
    candidates = [port for port in everything if port not in ephemeral] or list(everything)
    for port in random.SystemRandom().choices(candidates, k=500):
        if port not in avoid and is_free(port):
            return port
    raise NightrunError(f"Found no free port on {LOOPBACK}. Check that the loopback interface is up.")
