"""Java's SimpleDateFormat patterns, and dates written by them."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from nightrun.rel.moves import day_of_week, week_of_month
from nightrun.rel.names import DAYS, MONTHS

_PIECE = re.compile(r"([A-Za-z])\1*|''|'((?:[^']|'')+)'(?!')|[^A-Za-z']+|'")
_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "y": lambda at: at.year,
    "Y": lambda at: at.isocalendar().year,
    "M": lambda at: at.month,
    "w": lambda at: at.isocalendar().week,
    "W": week_of_month,
    "D": lambda at: at.timetuple().tm_yday,
    "d": lambda at: at.day,
    "F": lambda at: (at.day + 6) // 7,
    "u": lambda at: at.isoweekday(),
    "H": lambda at: at.hour,
    "k": lambda at: at.hour or 24,
    "K": lambda at: at.hour % 12,
    "h": lambda at: at.hour % 12 or 12,
    "m": lambda at: at.minute,
    "s": lambda at: at.second,
    "S": lambda at: at.microsecond // 1000,
}
_WORDS = "GEazZXi"


class Piece(NamedTuple):
    letter: str
    """Empty for literal text."""
    text: str

    @property
    def is_number(self) -> bool:
        return self.letter in _NUMBERS and not (self.letter == "M" and len(self.text) > 2)


def pieces_of(pattern: str) -> list[Piece]:
    pieces = []
    for found in _PIECE.finditer(pattern):
        letter = "M" if found[1] == "L" else found[1] or ""
        if found[0] == "'":
            raise ValueError("a quote in the pattern is not closed")
        if letter and letter not in _NUMBERS and letter not in _WORDS:
            raise ValueError(f"{letter} is not a pattern letter; put literal text in single quotes")
        pieces.append(Piece(letter, (found[2] or found[0]).replace("''", "'")))
    letters = {piece.letter for piece in pieces}
    if "Y" in letters and "w" not in letters:
        raise ValueError("YYYY is the year of the week, which is wrong around New Year: write yyyy")
    return pieces


def formatted(moment: datetime, pattern: str) -> str:
    return "".join(_written(moment, piece) for piece in pieces_of(pattern))


def _written(moment: datetime, piece: Piece) -> str:
    letter, width = piece.letter, len(piece.text)
    if piece.is_number:
        value = _NUMBERS[letter](moment)
        return f"{value % 100 if piece.text in ('yy', 'YY') else value:0{width}}"
    if letter in ("M", "E"):
        name = MONTHS[moment.month - 1] if letter == "M" else DAYS[day_of_week(moment) - 1]
        return name if width > 3 else name[:3]
    if letter in ("Z", "X"):
        offset = (moment.utcoffset() or timedelta()) // timedelta(minutes=1)
        hours, minutes = f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}", f"{abs(offset) % 60:02}"
        if letter == "Z":
            return hours + minutes
        return "Z" if not offset else hours if width == 1 else hours + (":" if width > 2 else "") + minutes
    words = {"G": "AD", "a": "AM" if moment.hour < 12 else "PM", "z": moment.tzname() or "", "i": str(moment.tzinfo)}
    return words.get(letter, piece.text)
