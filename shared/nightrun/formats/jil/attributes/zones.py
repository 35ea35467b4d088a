"""AutoSys's spellings of a time zone."""

import re
from functools import cache
from zoneinfo import available_timezones

from nightrun.model.values import zone_name

POSIX = re.compile(
    r"(?:[A-Z]{3,}|<[\w+-]+>)([+-]?)([0-9]{1,2})(?:\\?:([0-9]{2}))?([A-Z]{3,}[0-9:+-]*)?(,\S+)?", re.IGNORECASE
)
_AMERICAN, _AUSTRALIAN = ",M3.2.0,M11.1.0", ",M10.1.0,M4.1.0/3"
_BY_RULE = {
    (-210, ""): "Asia/Tehran",
    (-270, ""): "Asia/Kabul",
    (-330, ""): "Asia/Kolkata",
    (-345, ""): "Asia/Kathmandu",
    (-390, ""): "Asia/Yangon",
    (-570, ""): "Australia/Darwin",
    (210, _AMERICAN): "America/St_Johns",
    (240, _AMERICAN): "America/Halifax",
    (300, _AMERICAN): "America/New_York",
    (360, _AMERICAN): "America/Chicago",
    (420, _AMERICAN): "America/Denver",
    (480, _AMERICAN): "America/Los_Angeles",
    (540, _AMERICAN): "America/Anchorage",
    (0, ",M3.5.0/1,M10.5.0"): "Europe/London",
    (-60, ",M3.5.0,M10.5.0/3"): "Europe/Paris",
    (-120, ",M3.5.0/3,M10.5.0/4"): "Europe/Athens",
    (-570, _AUSTRALIAN): "Australia/Adelaide",
    (-600, _AUSTRALIAN): "Australia/Sydney",
    (-720, ",M9.5.0,M4.1.0/3"): "Pacific/Auckland",
}
"""By minutes west, and when summer time begins and ends."""
_ALIASES = {
    "gmt0bst": "Europe/London",
    "cet-1cest": "Europe/Paris",
    "met-1metdst": "Europe/Paris",
    "eet-2eest": "Europe/Athens",
    "ast4adt": "America/Halifax",
    "mumbai": "Asia/Kolkata",
    "newdelhi": "Asia/Kolkata",
    "frankfurt": "Europe/Berlin",
    "beijing": "Asia/Shanghai",
}
_REGIONS = ("Africa", "Antarctica", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific", "US")
_NO_PLACES = ("north", "south", "west")


def zone_of(written: str) -> str:
    """Raises ValueError."""
    try:
        return zone_name(written)
    except ValueError:
        if name := _ALIASES.get(written.lower()) or _posix(written) or _places().get(_plain(written)):
            return zone_name(name)
        raise


def _posix(written: str) -> str | None:
    if not (found := POSIX.fullmatch(written)):
        return None
    sign, hours, minutes, summer, rule = found.groups(default="")
    west = (int(hours) * 60 + int(minutes or 0)) * (-1 if sign == "-" else 1)
    if bool(summer) != bool(rule) or (summer and not summer.isalpha()):
        return None
    if not summer and west % 60 == 0 and -14 <= west // 60 <= 12:
        return f"Etc/GMT{west // 60:+}"  # These names count west as positive, as POSIX does.
    # A change is at 02:00 unless the rule says otherwise.
    rule = re.sub(r"/0?([0-9])(?:\\?:00){0,2}(?=,|$)", r"/\1", rule.upper())
    return _BY_RULE.get((west, re.sub(r"/2(?=,|$)", "", rule)))


@cache
def _places() -> dict[str, str]:
    """Such as `NewYork` and `Eastern`."""
    names = [name for name in sorted(available_timezones()) if name.partition("/")[0] in _REGIONS]
    return {place: name for name in names if (place := _plain(name.rpartition("/")[2])) not in _NO_PLACES}


def _plain(place: str) -> str:
    return re.sub(r"[ _-]", "", place).lower()
