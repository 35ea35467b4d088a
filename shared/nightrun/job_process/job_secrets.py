"""What of a job's secrets is looked for, by its agent and by the programs that it calls."""

import os
import re
from collections.abc import Iterator, Mapping

NAMES_VARIABLE = "NIGHTRUN_SECRET_NAMES"
"""Tells a job's programs which of their variables are secrets."""
DISTINCTIVE_BYTES = 8
"""Anything shorter turns up by chance, so it is looked for only where it is the whole of one of the try's secrets."""

_NAMES_OF_THINGS = ("command", "job", "chain", "step")


def pieces(value: bytes) -> list[bytes]:
    """Shells trim blanks, and tools indent or join lines."""
    lines = (line.strip() for line in value.splitlines())
    return [value.strip(), *(line for line in lines if len(line) >= DISTINCTIVE_BYTES)]


def secret_in(fields: Mapping[str, object], variables: Mapping[str, str]) -> str | None:
    """The name of one that a command holds. A short one counts only as a word, and not in the name of a job."""
    for name in variables.get(NAMES_VARIABLE, "").split():
        for piece in filter(None, pieces(os.fsencode(variables.get(name, "")))):
            pattern, searched = re.escape(os.fsdecode(piece)), list(fields.values())
            if len(piece) < DISTINCTIVE_BYTES:
                pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
                searched = [value for key, value in fields.items() if key not in _NAMES_OF_THINGS]
            if any(map(re.compile(pattern).search, _texts(searched))):
                return name
    return None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _texts(each)
