"""Times as people type them to look back: the ends of a report, or of a part of the audit trail."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from nightrun.model.submission import parse_start_time
from nightrun.model.values import parse_duration

SPELLINGS = "write 18:00, 2030-12-31, 2030-12-31 18:00, yesterday, or a duration such as 12h"

_DAYS_BACK = {"today": 0, "yesterday": 1}
_UNIT_IN_FULL = re.compile(r"(?<=[0-9]) ?(d|h|m|s)(?:ays?|ours?|in(?:ute)?s?|ec(?:ond)?s?)?\b")
_DATED = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:[ t]([0-9]{1,2})(.*))?")


def parse_past_time(text: str, now: datetime, zone: tzinfo | None, *, is_end: bool = False) -> datetime:
    """With no zone, in this host's. A day alone is its beginning or, for the end of a range, its end."""
    try:
        return _parsed(" ".join(text.lower().split()), now, zone, is_end).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time: {SPELLINGS}") from None


def _parsed(text: str, now: datetime, zone: tzinfo | None, is_end: bool) -> datetime:
    today = now.astimezone(zone).date()
    if text == "now":
        return now
    word, space, rest = text.partition(" ")
    if word in _DAYS_BACK:
        text = f"{today - timedelta(days=_DAYS_BACK[word])}{space}{rest}"
    if dated := _DATED.fullmatch(text):
        day = date(*map(int, dated.group(1, 2, 3)))
        if dated[4] is None:
            return datetime.combine(day + timedelta(days=is_end), time(), zone)
        text = f"{day} {dated[4]:0>2}{re.sub(' ?utc$', 'z', dated[5])}"
    elif re.fullmatch(r"[0-9]{1,7}|.*[smhd]", span := _UNIT_IN_FULL.sub(r"\1", text.removesuffix(" ago"))):
        return now - parse_duration(span)
    if isinstance(when := parse_start_time(text.upper()), datetime):
        return when if when.tzinfo else when.replace(tzinfo=zone)
    latest = datetime.combine(today, time(), zone) + when
    return latest - timedelta(days=latest.astimezone(UTC) > now)
