"""Dates in the patterns of Java's DateTimeFormatter, by way of those of its SimpleDateFormat."""

import re
from datetime import date, datetime, timedelta

from nightrun.rel.patterns import formatted

_NOT_AS_IN_SIMPLE_DATE_FORMAT = re.compile(r"'[^']*'|VV|Z{4,5}|(p+)(([A-Za-z])\3*)|([ABNOQSYcegnquvx])\4*")
_JULIAN_DAY_0 = date(1858, 11, 17)
_QUARTERS = ("1st", "2nd", "3rd", "4th")
_TEXT = "\0"


def in_pattern(moment: datetime, pattern: str) -> str:
    """Raises ValueError."""
    texts = []

    def simplified(found: re.Match[str]) -> str:
        if found[0][0] in "'uV":
            return {"u": "y" * len(found[0]), "V": "i"}.get(found[0][0], found[0])
        texts.append(_padded(moment, found[2], len(found[1])) if found[1] else _field(moment, found[0]))
        return _TEXT

    simple = _NOT_AS_IN_SIMPLE_DATE_FORMAT.sub(simplified, pattern.replace(_TEXT, ""))
    return "".join(map(str.__add__, formatted(moment, simple).split(_TEXT), (*texts, "")))


def _padded(moment: datetime, letters: str, width: int) -> str:
    if len(text := in_pattern(moment, letters)) > width:
        raise ValueError(f"{text} is wider than the {width} that p pads it to")
    return text.rjust(width)


def _field(moment: datetime, letters: str) -> str:
    letter, width, quarter = letters[0], len(letters), (moment.month + 2) // 3
    microseconds = ((moment.hour * 60 + moment.minute) * 60 + moment.second) * 10**6 + moment.microsecond
    numbers = {
        "A": microseconds // 1000,
        "N": microseconds * 1000,
        "n": moment.microsecond * 1000,
        "g": (moment.date() - _JULIAN_DAY_0).days,
        "Y": moment.isocalendar().year % (100 if width == 2 else 10_000),
    }
    match letter, width:
        case _ if letter in numbers:
            return f"{numbers[letter]:0{width}}"
        case "S", _:
            return f"{moment.microsecond:06}".ljust(width, "0")[:width]
        case "Q" | "q", 1 | 2 | 3 | 4 | 5:
            words = {2: f"0{quarter}", 3: f"Q{quarter}", 4: f"{_QUARTERS[quarter - 1]} quarter"}
            return words.get(width, str(quarter))
        case "e" | "c", 3 | 4:
            return formatted(moment, "E" * width)
        case "x", 1 | 2 | 3 | 4 | 5:
            offset = f"{moment:%z}"
            return offset.removesuffix("00") if width == 1 else f"{offset[:3]}{':' * (width % 2)}{offset[3:]}"
        case "Z", 5:
            return formatted(moment, "XXX")
        case ("O", 1) | ("O" | "Z", 4):
            return "GMT" + _from_greenwich(moment, is_short=width == 1)
        case "B" | "v" | "e" | "c", _:
            raise ValueError(f"the pattern letter {letter} is unsupported, as its meaning depends on Java's locale")
    raise ValueError(f"{letters[:50]} is not a pattern")


def _from_greenwich(moment: datetime, *, is_short: bool) -> str:
    if moment.utcoffset() == timedelta(0):
        return ""
    offset = formatted(moment, "XXX")
    return offset[0] + offset[1:].removeprefix("0").removesuffix(":00") if is_short else offset
