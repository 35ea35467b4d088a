"""Finds an alert's links, and asks the agent for the end of the job's error output, as `nightrun logs` does.

The agent masks the job's secrets. An alert goes without whatever cannot be had in time.
"""

import asyncio
import re
import time
from urllib.parse import urlencode

import structlog

from nightrun.errors import NightrunError
from nightrun.messages.events import Notification, NotificationType
from nightrun.runtime.kafka import clients
from nightrun.runtime.kafka.logs import LogPuller
from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.tasks import Tasks
from nightrun.settings import NotifierSettings
from nightrun_notifier.rules.rows import Leads

MAX_LINES, MAX_BYTES = 20, 4000
_PATIENCE, _SHORT_PATIENCE = 2.0, 0.2
_LEAVE_ALONE = 30.0
"""How long a silent agent is not asked, and others get short patience, so that a backlog pays the wait only once."""
_ABOUT = """
    SELECT runbook, id, agent, start
    FROM (SELECT) one LEFT JOIN dependencies.runbooks_view book ON book.job = $1
    LEFT JOIN dependencies.tries_view tried ON tried.job = $1 AND run = coalesce((
        SELECT min(run) FROM dependencies.all_runs_view WHERE whole = $2 AND status = 'FAILURE'
    ), $2) ORDER BY try DESC LIMIT 1
"""
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?|[ -/]*[0-~])")

log = structlog.get_logger()


def last_lines(tail: bytes, *, is_cut: bool) -> str | None:
    """As plain text, with no terminal codes."""
    lines = _ESCAPE.sub("", tail.decode(errors="replace")).splitlines()
    plain = ["".join(c if c.isprintable() or c == "\t" else " " for c in line).rstrip() for line in lines]
    if is_cut and plain:
        plain[0] = "…" + plain[0]
    return "\n".join([line for line in plain if line][-MAX_LINES:]) or None


class LeadFinder:
    def __init__(self, settings: NotifierSettings, pool: Pool) -> None:
        self._settings, self._pool = settings, pool
        self._logs: LogPuller
        self._has_kafka = asyncio.Event()
        self._silent_until: dict[str, float] = {}

    async def run(self) -> None:
        """In a task of its own, as alerts must go out while Kafka is away."""
        async with clients.producer(self._settings, acks=0) as producer, Tasks() as tasks:
            self._logs = LogPuller(self._settings, producer, tasks)
            self._has_kafka.set()
            await asyncio.Future()

    async def find(self, about: Notification, *, output: bool) -> Leads:
        [(runbook, try_id, agent, start)] = await self._pool.fetch(_ABOUT, about.job, about.run)
        is_wanted = output and start and (about.type is NotificationType.ERROR or about.reason == "stderr")
        return Leads(
            url=f"{self._settings.public_url}/console/#/{_page(about)}",
            runbook=runbook if runbook and runbook.lower().startswith(("http://", "https://")) else None,
            output=await self._error_output(agent, try_id) if is_wanted else None,
        )

    async def _error_output(self, agent: str, try_id: str) -> str | None:
        now = time.monotonic()
        self._silent_until = {name: until for name, until in self._silent_until.items() if until > now}
        if agent in self._silent_until:
            return None
        try:
            async with asyncio.timeout(_SHORT_PATIENCE if self._silent_until else _PATIENCE):
                await self._has_kafka.wait()
                reply = await self._logs.pull(agent, try_id, "stderr", 0, MAX_BYTES)
                if is_cut := reply.size > MAX_BYTES:
                    reply = await self._logs.pull(agent, try_id, "stderr", reply.size - MAX_BYTES, MAX_BYTES)
                return last_lines(reply.data[-MAX_BYTES:], is_cut=is_cut)
        except (TimeoutError, NightrunError) as error:
            if isinstance(error, TimeoutError):
                self._silent_until[agent] = time.monotonic() + _LEAVE_ALONE
            log.warning("output_left_out", agent=agent, try_id=try_id, error=str(error) or "no answer in time")
            return None


def _page(about: Notification) -> str:
    if about.order and not about.run:
        return "graph?" + urlencode({"chain": about.chain})
    if not about.job:
        return "notifications"
    return "job?" + urlencode({"name": about.job} | ({"run": about.run} if about.run else {}))
