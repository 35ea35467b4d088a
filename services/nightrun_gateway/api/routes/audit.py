"""The part of the HTTP API that shows who asked for what."""

import re
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from nightrun.errors import NightrunError
from nightrun.model.past_times import SPELLINGS, parse_past_time
from nightrun.model.values import Text, Zone
from nightrun.reports.access import AuditEntry
from nightrun_gateway.api import audit_csv
from nightrun_gateway.api.backend import Pattern, Uses
from nightrun_gateway.api.paging import LAST, Cursor, Pages
from nightrun_gateway.api.parameters import Sees
from nightrun_gateway.rules.ids import given_id, prefixes_within
from nightrun_queries.access import AuditFilter, read_audit, read_whole_audit
from nightrun_queries.visibility.audit import TeamsAudit

Time = Annotated[str | None, Query(max_length=100, description=SPELLINGS.capitalize())]

router = APIRouter()


@router.get("/audit", response_model=list[AuditEntry])
async def audit(
    backend: Uses,
    sight: Sees,
    pages: Pages,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    before: Cursor = LAST,
    job: Pattern = None,
    actor: Text | None = None,
    since: Time = None,
    until: Time = None,
    zone: Annotated[Zone | None, Query(description="Of the times, if it is not the installation's")] = None,
    format: Literal["json", "csv"] = "json",
    last: Annotated[int | None, Query(ge=1, lt=2**31, description="For CSV: only so many of the newest")] = None,
) -> list[AuditEntry] | StreamingResponse:
    """Every command, sign-in and refusal, newest first. `before` is a position. CSV has all pages, oldest first."""
    clocks = ZoneInfo(zone or backend.zone)
    team = TeamsAudit(sight, prefixes_within(sight.rights)) if sight.is_limited else None
    wanted = AuditFilter(job, actor, *_range(since, until, clocks), team)
    if format == "csv":
        lines = _csv(read_whole_audit(backend.pool, wanted, last, before), clocks)
        headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
        return StreamingResponse(lines, headers=headers, media_type="text/csv")
    found, end = await read_audit(backend.pool, wanted, limit, before)
    if end is not None:
        pages.next(before=end)
    return _shown(found)


def _range(since: str | None, until: str | None, zone: ZoneInfo) -> tuple[datetime | None, datetime | None]:
    now = datetime.now(UTC)
    if bare := next((text for text in (since, until) if text and re.fullmatch(r"\s*[0-9]{4}\s*", text)), None):
        raise NightrunError(f"{bare.strip()} could be a year, a time of day or seconds: {SPELLINGS}")
    try:
        start = parse_past_time(since, now, zone) if since else None
        end = parse_past_time(until, now, zone, is_end=True) if until else None
    except ValueError as error:
        raise NightrunError(str(error)) from None
    if start and end and end < start:
        first, second = (f"{each.astimezone(zone):%F %T %Z}" for each in (start, end))
        raise NightrunError(f"the range ends before it begins: it is from {first} to {second}")
    return start, end


async def _csv(pages: AsyncIterator[list[AuditEntry]], zone: ZoneInfo) -> AsyncIterator[str]:
    yield audit_csv.HEADER
    async for page in pages:
        yield audit_csv.lines_of(_shown(page), zone)


def _shown(entries: list[AuditEntry]) -> list[AuditEntry]:
    return [entry.model_copy(update={"id": given_id(entry.id)}) for entry in entries]
