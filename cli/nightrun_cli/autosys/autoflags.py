"""Prints facts about this host and this version of Nightrun. It asks no server."""

import os
import zlib

from nightrun_cli.autosys.program import Flags, Program, Usage


def _show(flags: Flags) -> None:
    from nightrun.version import VERSION

    if not flags:
        raise Usage("give -a, or the flags of the facts that you want; see autoflags --help")
    host = os.uname()
    facts = {
        "i": "Nightrun",
        "o": host.sysname.upper(),
        "d": "PGS",
        "v": ".".join(VERSION.split(".")[:2]),
        "r": VERSION,
        "h": _host_id(),
        "n": host.nodename,
    }
    print(" ".join(fact for letter, fact in facts.items() if letter in flags or "a" in flags))


def _host_id() -> str:
    return f"{zlib.crc32(os.fsencode(os.uname().nodename)):08x}"


main = Program("autoflags", "autoflags -a | [-i] [-o] [-d] [-v] [-r] [-h] [-n]", "aiodvrhn", _show)
