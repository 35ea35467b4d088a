"""Tells whether a job opens its output again by name, as `echo x >/dev/stderr` does.

If that output were a regular file, this would empty it. So that stream gets a pipe, which the keeper copies to the
file. Any other stream gets the file itself, and the job finds each line there as soon as it has printed it.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

_MOST_BYTES = 2**20
_HEAD_BYTES = 512
_NAMES = {
    "stdout": re.compile(rb"/(?:dev/stdout|(?:dev|proc/[^/\s]+)/fd/1)\b"),
    "stderr": re.compile(rb"/(?:dev/stderr|(?:dev|proc/[^/\s]+)/fd/2)\b"),
}
_COMMENT = re.compile(rb"^[ \t]*#.*", re.MULTILINE)
_JOINS = {
    "2>&1": re.compile(rb"2>(?:& *[13-9]|> *[\"']?/(?:dev/stdout|\S+/fd/1))"),
    "1>&2": re.compile(rb"(?<![02-9])>(?:& *[2-9]|> *[\"']?/(?:dev/stderr|\S+/fd/2))"),
}
_HARMLESS_JOINS = re.compile(
    rb"""(?<![02-9>])>>?\ *(?:/dev/null|(?!/dev/|/proc/)[\w./~-]+)\ +2>&1  # Both go to another file.
    | 2>&1\ *\|(?!\|)  # Both go to a pipe.
    # Only a message goes to the other stream.
    | \b(?:echo|printf?)\ (?:"[^"`\n]{0,500}"|'[^'\n]{0,500}'|[^"'`;&|(){}<>\n]){0,500}>&2(?!\ *\d?>)
    """,
    re.VERBOSE,
)


def signs_in(text: bytes) -> set[str]:
    """The streams that it opens by name, and `2>&1` or `1>&2` if it may point one stream at the other's file.

    Comments do not count, and a name after `>>` empties nothing.
    """
    text = _COMMENT.sub(b"", text)
    named = {
        stream
        for stream, name in _NAMES.items()
        if any(not before.rstrip(b" \t\"'").endswith(b">>") for before in name.split(text)[:-1])
    }
    joining = _HARMLESS_JOINS.sub(b" ", text)
    return named | {sign for sign, join in _JOINS.items() if join.search(joining)}


def signs_in_scripts(folder: str, search_path: str, names: Iterable[str]) -> set[str]:
    """Each name may be a script's. One that is a folder's is taken for a `cd`."""
    folders, signs = [folder], set()
    for name in filter(None, names):
        nearby = [os.path.join(each, name) for each in folders]
        on_path = [] if "/" in name else [os.path.join(folder, each, name) for each in search_path.split(":")]
        for text in filter(None, map(_script_text, {*nearby, *on_path})):
            signs |= signs_in(text)
        if entered := next(filter(os.path.isdir, reversed(nearby)), None):
            folders.append(entered)
    return signs


def reopened(signs: set[str]) -> str:
    """Whose file a job with these signs may empty: `stdout`, `stderr`, `both` or `neither`."""
    stdout, stderr = "stdout" in signs, "stderr" in signs
    if (stdout and stderr) or (stderr and "2>&1" in signs) or (stdout and "1>&2" in signs):
        return "both"
    return "stdout" if stdout else "stderr" if stderr else "neither"


def _script_text(path: str) -> bytes:
    """Empty for a compiled program, and for what is not a regular file, as opening that can disturb its users."""
    if os.path.isfile(path):
        with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            if b"\0" not in (head := file.read(_HEAD_BYTES)):
                return head + file.read(_MOST_BYTES - _HEAD_BYTES)
    return b""
