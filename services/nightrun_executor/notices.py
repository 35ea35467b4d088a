"""Tells the scheduler of output that keepers could not keep, and of a disk that is filling up."""

import structlog

from nightrun.messages.agent import DiskLow, OutputMissing
from nightrun.topics import DEPENDENCIES
from nightrun_executor.storage.journal import Journal
from nightrun_executor.storage.spool import Spool

_WARN_BELOW, _FORGET_ABOVE = 2.0, 2.5
"""Times the reserve."""

log = structlog.get_logger()


class Notices:
    def __init__(self, agent: str, spool: Spool, journal: Journal) -> None:
        self._agent, self._spool, self._journal = agent, spool, journal
        self._is_low = False
        self._reasons = {
            "cut": f"a stream passed {spool.limits.cap / 2**21:,g} MiB, so only its beginning and its end are kept",
            "full": f"the disk of agent {agent} is nearly full, or cannot be written",
            "unwritten": "its own output or error file cannot be written, so the try will fail",
            "reserve": (
                f"its own output or error file was cut short to protect the disk reserve of agent {agent} "
                f"({spool.limits.reserve / 2**20:,.0f} MiB), so the try will fail. "
                "Free some room, or lower --disk-reserve"
            ),
            "emptied": (
                "its own output or error file was emptied while it ran. "
                "If a script that it calls has >/dev/stderr, write >&2 there instead"
            ),
        }

    def pass_on(self) -> None:
        notices = sorted(self._spool.notices.iterdir())
        for notice in notices:
            if (job := self._journal.job_of(notice.stem)) and (reason := self._reasons.get(notice.suffix[1:])):
                log.warning("output_missing", job=job, try_id=notice.stem, reason=reason)
                missing = OutputMissing(agent=self._agent, try_id=notice.stem, job=job, reason=reason)
                self._journal.send(DEPENDENCIES, missing)
        if notices:
            self._journal.commit()
        for notice in notices:
            notice.unlink(missing_ok=True)

    def watch_disk(self) -> None:
        free, reserve = self._spool.free_bytes(), self._spool.limits.reserve
        if free < _WARN_BELOW * reserve and not self._is_low:
            self._is_low = True
            log.warning("disk_low", free=free, reserve=reserve)
            self._journal.send(DEPENDENCIES, DiskLow(agent=self._agent, free=int(free), reserve=reserve))
        elif free >= _FORGET_ABOVE * reserve:
            self._is_low = False
