"""The spellings of JIL's values. Each function raises ValueError with the cause."""

import re
from functools import lru_cache

_TRUTHS = {"1": True, "y": True, "yes": True, "true": True, "0": False, "n": False, "no": False, "false": False}
_QUOTE = re.compile(r'(?<!\\)"')
_ASSIGNMENT = re.compile(r"""\s*([^\s=,]+)\s*=((?:"[^"]*"|'[^']*'|[^,]|,(?!\s*(?:[\w.-]+\s*=|\Z))){0,1000000}),?""")
"""Nothing after the `=` can fail, so nothing is tried twice. The bound, beyond any valid text, limits the memory."""


def text(value: str) -> str:
    """Drops the quotes around a whole value, but not those of several quoted words."""
    if len(value) < 2 or value[0] != '"' or value[-1] != '"':
        return value
    inside = value[1:-1]
    if '"' not in inside:
        return inside
    if not (quote := _QUOTE.search(inside)):
        return inside.replace('\\"', '"')
    opens = inside[: quote.start()][-1:] in (" ", "=") and inside[quote.end() :][:1].strip()
    return inside if opens else value


def name(value: str) -> str:
    found = text(value)
    if not found:
        raise ValueError("a name is missing")
    if found == value and len(value.split()) > 1:
        raise ValueError(
            f"{value!r} is not one name; a key needs its colon, and # opens a comment only on its own line"
        )
    return found


@lru_cache(maxsize=64)
def flag(value: str) -> bool:
    if (truth := _TRUTHS.get(text(value).lower())) is None:
        raise ValueError(f"must be 1, 0, y or n, not {value!r}")
    return truth


@lru_cache(maxsize=1024)
def number(value: str, most: int = 999_999_999) -> int:
    digits = text(value)
    if not re.fullmatch(r"[0-9]{1,12}", digits) or int(digits) > most:
        raise ValueError(f"must be a whole number from 0 to {most:,}, not {value!r}")
    return int(digits)


def items(value: str) -> list[str]:
    """A list with commas or blanks, quoted as a whole, item by item, or not at all."""
    if not (found := re.findall(r"""[^\s,"']+""", value)):
        raise ValueError(f"{value!r} lists nothing")
    return found


def assignments(value: str) -> dict[str, str]:
    """`A=1, B="x, y"`. A comma that no `NAME=` follows belongs to the value."""
    listed, at, found = text(value).rstrip(), 0, {}
    while at < len(listed):
        if not (assignment := _ASSIGNMENT.match(listed, at)):
            raise ValueError(f"expected NAME=value at {listed[at:].strip()[:40]!r}")
        given = assignment[2].strip()
        found[assignment[1]] = given[1:-1] if re.fullmatch("'[^']*'", given) else text(given)
        at = assignment.end()
    return found


def clock(word: str, hours: int = 24) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9])", word)
    if not found or int(found[1]) >= hours:
        raise ValueError(f"{word!r} is not a time from 00:00 to {hours - 1}:59")
    return int(found[1]), int(found[2])
