"""Nightrun's statuses in AutoSys's words. Scripts know no others, so each further one goes by its nearest."""

from functools import cache

_NEAREST = {
    "WINDOW_WAIT": "QUE_WAIT",
    "OVERDUE": "QUE_WAIT",
    "LOCK_WAIT": "RESWAIT",
    "CANCELED": "TERMINATED",
    "WAITING": "RUNNING",
    "UNKNOWN": "RUNNING",
}
_CODES = {"ON_ICE": "OI", "ON_HOLD": "OH", "ON_NOEXEC": "NE", "RESWAIT": "RW"}


def nearest(status: str) -> str:
    return _NEAREST.get(status, status)


def word(status: str, noexec: bool) -> str:
    return f"{nearest(status)}/ON_NOEXEC" if noexec and status != "ON_NOEXEC" else nearest(status)


@cache
def code(status: str, noexec: bool) -> str:
    return "/".join(_CODES.get(part, part[:2]) for part in word(status, noexec).split("/"))
