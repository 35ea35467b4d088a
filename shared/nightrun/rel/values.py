"""REL's values, and how one kind stands in for another."""

import decimal
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from nightrun.clock import instant

MAX_RESULT = 10_000
ARITHMETIC = decimal.Context(prec=34, Emin=-99, Emax=99)

Value = str | Decimal | bool | datetime
Item = Value | tuple["Item", ...]

_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]{1,34}(?:\.[0-9]{0,34})?|\.[0-9]{1,34})\s*", re.ASCII)
_TRUTHS = {"true": True, "y": True, "yes": True, "1": True, "false": False, "n": False, "no": False, "0": False}


@dataclass(frozen=True)
class Context:
    now: datetime
    zone: str
    parameters: Mapping[str, str]
    job_id: int


def shown(value: Item) -> str:
    return "an array" if isinstance(value, tuple) else repr(text(value)[:50])


def plain(value: Decimal) -> str:
    return f"{value.normalize(ARITHMETIC):f}" if value else "0"


def text(value: Item) -> str:
    if isinstance(value, tuple):
        raise ValueError("an array is not text: pick one item, as in [0]")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return value.isoformat()
    return plain(value) if isinstance(value, Decimal) else value


def is_numeric(value: Item) -> bool:
    return isinstance(value, Decimal) or (isinstance(value, str) and bool(_NUMBER.fullmatch(value)))


def number(value: Item) -> Decimal:
    if isinstance(value, Decimal | str) and is_numeric(value):
        return Decimal(value)
    raise ValueError(f"{shown(value)} is not a number")


def whole(value: Item) -> int:
    if (found := number(value)) != int(found):
        raise ValueError(f"{shown(value)} is not a whole number")
    return int(found)


def truth(value: Item) -> bool:
    if (found := _TRUTHS.get(text(value).strip().lower())) is None:
        raise ValueError(f"{shown(value)} is neither true nor false")
    return found


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, ImportError, TypeError, RecursionError):
        raise ValueError(f"{shown(name)} is not a time zone") from None


def placed(wall: datetime, zone: object) -> datetime:
    """The instant at which the zone's clocks show this, by the same rule as a schedule's."""
    if isinstance(zone, ZoneInfo):
        return instant(wall.replace(tzinfo=None, fold=0), zone).astimezone(zone)
    return wall


def date(value: Item, context: Context) -> datetime:
    if isinstance(value, datetime):
        return value
    try:
        found = datetime.fromisoformat(text(value).strip())
    except ValueError:
        raise ValueError(f"{shown(value)} is not a date: read it with Time.parse") from None
    return found if found.tzinfo else placed(found, zone_named(context.zone))


def within_limit(size: int) -> None:
    if size > MAX_RESULT:
        raise ValueError(f"a result has at most {MAX_RESULT:,} characters")


def members(listed: Item) -> list[str]:
    """Of an array, or of text with commas."""
    return [text(item) for item in listed] if isinstance(listed, tuple) else [*map(str.strip, text(listed).split(","))]


def in_ranges(value: Decimal | int, ranges: Item) -> bool:
    found = [re.fullmatch(r"(-?[0-9.]+)(?:\s*-\s*(-?[0-9.]+))?", member) for member in members(ranges)]
    if not all(found):
        raise ValueError(f"{shown(ranges)} is not a list of ranges such as '1-5,9'")
    return any(number(each[1]) <= value <= number(each[2] or each[1]) for each in found if each)
