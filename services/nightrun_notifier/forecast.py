"""Reads what the gateway's standing forecast has written."""

import json
from collections.abc import Sequence

from nightrun.messages.events import Event
from nightrun.model.status import Status
from nightrun.runtime.postgres.database import Connection
from nightrun_notifier.rules.risks import Foreseen, Threatening

_HEAD = "SELECT version, event, EXISTS (SELECT FROM gateway.deadlines_view) FROM gateway.forecast_view"
# Most deadlines are on time and have had no warning, and the rules have no use for those.
_DEADLINES = """
    SELECT to_json(d)::text, (SELECT mail::text FROM dependencies.mail_view m WHERE m.job = d.job AND r.job IS NULL)
    FROM gateway.deadlines_view d LEFT JOIN notifier.risks r ON (r.job, r.kind, r.at) = (d.job, d.kind, d.deadline)
    WHERE coalesce(r.is_open, d.state = 'at_risk')
"""
_THREATS = "SELECT job, threats::text, total FROM gateway.threats_view WHERE job = ANY($1)"


def may_threaten(event: Event) -> bool:
    """Whether it is a failure that somebody will hear of."""
    has_failed = event.type == "status" and event.status in (Status.FAILURE, Status.TERMINATED)
    return has_failed and bool(event.alarm or event.mail) and not event.backdated


class Forecast:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._version: str | None = None
        self._version_read: str | None = None
        self.event = 0
        """Its threats cover the failures up to this one."""
        self.has_deadlines = False

    async def look(self) -> None:
        if rows := await self._connection.fetch(_HEAD):
            self._version, self.event, self.has_deadlines = rows[0]

    @property
    def has_news(self) -> bool:
        return self._version != self._version_read

    def read_again(self) -> None:
        self._version_read = None

    async def news(self) -> list[Foreseen]:
        if not self.has_news:
            return []
        self._version_read = self._version
        rows = [(json.loads(report), mail) for report, mail in await self._connection.fetch(_DEADLINES)]
        mail = {report["job"]: json.loads(mail) for report, mail in rows if mail}
        return [Foreseen.model_validate({"deadlines": [report for report, _ in rows], "mail": mail})]

    async def with_threats(self, events: Sequence[Event]) -> list[Event | Threatening]:
        failures = {event.id: event.job for event in events if event.id <= self.event and may_threaten(event)}
        rows = await self._connection.fetch(_THREATS, list(failures.values())) if failures else []
        found = {job: {"threats": json.loads(threats), "total": total} for job, threats, total in rows}
        return [
            Threatening.model_validate({"event": event, **found[event.job]})
            if failures.get(event.id) in found
            else event
            for event in events
        ]
