"""Nightrun's statuses in AutoSys's words. Scripts know no others, so each further one goes by its nearest."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightrun.reports.as_json import JobReport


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


def word(job: JobReport) -> str:
    status = nearest(job["status"])
    return f"{status}/ON_NOEXEC" if job["noexec"] and status != "ON_NOEXEC" else status


def code(job: JobReport) -> str:
    return "/".join(_CODES.get(part, part[:2]) for part in word(job).split("/"))
