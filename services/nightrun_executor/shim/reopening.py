"""Tells whether a job opens its output again by name, as `echo x >/dev/stderr` does.

If that output were a regular file, this would empty it. So such a job gets a pipe, which its keeper copies to the
file. Any other job gets the file itself, and finds each line there as soon as it has printed it.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

_NAMES = re.compile(rb"/(?:dev/std(?:out|err)|(?:dev|proc/[^/\s]+)/fd/[12])\b")
_MOST_BYTES = 2**20
_HEAD_BYTES = 512


def reopens(text: bytes) -> bool:
    """Comments do not count, and neither does `>>`, which empties nothing."""
    for line in text.split(b"\n") if _NAMES.search(text) else ():
        if not line.lstrip().startswith(b"#"):
            befores = _NAMES.split(line)[:-1]
            if any(not before.rstrip(b" \t\"'").endswith(b">>") for before in befores):
                return True
    return False


def a_script_reopens(folder: str, search_path: str, names: Iterable[str]) -> bool:
    """Each name may be a script's. One that is a folder's is taken for a `cd`."""
    folders = [folder]
    for name in filter(None, names):
        nearby = [os.path.join(each, name) for each in folders]
        on_path = [] if "/" in name else [os.path.join(folder, each, name) for each in search_path.split(":")]
        if any(reopens(_script_text(path)) for path in {*nearby, *on_path}):
            return True
        if entered := next(filter(os.path.isdir, reversed(nearby)), None):
            folders.append(entered)
    return False


def _script_text(path: str) -> bytes:
    """Empty for a compiled program, and for what is not a regular file, as opening that can disturb its users."""
    if os.path.isfile(path):
        with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            if b"\0" not in (head := file.read(_HEAD_BYTES)):
                return head + file.read(_MOST_BYTES - _HEAD_BYTES)
    return b""
