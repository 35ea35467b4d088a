"""Reads the notifier's view, together with the gateway's acknowledgements."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nightrun.errors import NightrunError
from nightrun.messages.events import AcknowledgedNotification, Acknowledgement, Notification
from nightrun.runtime.postgres.database import Pool
from nightrun.selectors import SelectorError, parse_selector
from nightrun_queries.visibility.sight import Sight

_PAGE = 200
UNACKNOWLEDGED = "NOT EXISTS (SELECT FROM gateway.acknowledgements WHERE notification = id)"
_PAGE_BEFORE = f"""
    SELECT * FROM notifier.notifications_view
    LEFT JOIN LATERAL (SELECT * FROM gateway.acknowledgements_view WHERE notification = id LIMIT 1) first ON true
    WHERE id < $1 AND (NOT $2 OR {UNACKNOWLEDGED})
        AND ($3 = '' OR strpos(lower(concat_ws(' ', job, reason, message)), lower($3)) > 0)
    ORDER BY id DESC LIMIT {_PAGE}
"""


async def read_notifications(
    pool: Pool, sight: Sight, selector: str, unacknowledged: bool, limit: int | None, before: int, search: str = ""
) -> list[Notification]:
    """The latest `limit` of those that match, oldest first. Small pages let commands through in between."""
    try:
        wanted = parse_selector(selector)
    except SelectorError as error:
        raise NightrunError(str(error)) from None
    found: list[Notification] = []
    while (limit is None or len(found) < limit) and (
        rows := await pool.fetch(_PAGE_BEFORE, before, unacknowledged, search)
    ):
        heard = (_notification(dict(row)) for row in rows if sight.hears_of(row["job"], row["chain"], row["agent"]))
        found += [each for each in heard if wanted.matches(each.properties())]
        before = rows[-1]["id"]
    return found[:limit][::-1]


def _notification(row: dict[str, Any]) -> Notification:
    fields = {name: row[name] for name in Notification.model_fields}
    if row["actor"] is None:
        return Notification(**fields)
    acknowledged = Acknowledgement(by=row["actor"], at=row["at"], comment=row["comment"])
    return AcknowledgedNotification(**fields, acknowledged=acknowledged)


async def read_latest_id(pool: Pool) -> int:
    latest: int = await pool.fetchval("SELECT coalesce(max(id), 0) FROM notifier.notifications_view")
    return latest


class About(NamedTuple):
    is_open: bool
    """Whether it has yet to be acknowledged."""
    job: str
    chain: str | None
    agent: str | None


async def read_open(pool: Pool, ids: Sequence[int] | None) -> dict[int, About]:
    """Those of the ids that exist. With None, all that have yet to be acknowledged."""
    query = f"SELECT id, {UNACKNOWLEDGED}, job, chain, agent FROM notifier.notifications_view WHERE "
    rows = await (pool.fetch(query + UNACKNOWLEDGED) if ids is None else pool.fetch(query + "id = ANY($1)", ids))
    return {number: About(*about) for number, *about in rows}
