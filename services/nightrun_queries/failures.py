"""Finds a period's failures, and the commands that followed each."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any

from nightrun.model.chain import order_name
from nightrun.model.patterns import matching
from nightrun.model.status import FAILURES
from nightrun.reports.shift import Action, Failure
from nightrun.runtime.postgres.database import Connection
from nightrun_queries.sql import one_of

Row = dict[str, Any]
_Subject = tuple[str, str | None]
"""A job, and the order that it failed for."""

MAX_ACTIONS = 20

# A success for another date, or of another order, mends nothing.
_MENDED = """
    SELECT min(time) FROM dependencies.events_view later
    WHERE time >= failed.time AND id > failed.id AND status = 'SUCCESS'
    AND (NOT (backdated OR failed.backdated) OR business_date = failed.business_date
         OR cause = 'set-status' AND NOT backdated)
    AND (failed."order" IS NULL OR chain = failed.chain AND "order" = failed."order")
"""
# The end of a hold uncovers an old failure, which is no new one. An order has an alarm only for a failure of its own.
FAILURES_SINCE = f"""
    SELECT job, run, chain, "order", business_date AS date, time, status, message, total, least(
        ({_MENDED} AND type = 'status' AND job = failed.job),
        ({_MENDED} AND type = 'order' AND job = failed.chain || ',' || failed."order")
    ) AS succeeded FROM (
        SELECT id, count(*) OVER () AS total FROM dependencies.events_view
        WHERE time >= $2 AND (
            type = 'status' AND status IN {one_of(FAILURES)}
            AND (run IS NOT NULL OR cause IN ('set-status', 'members'))
            OR type = 'order' AND alarm
        ) ORDER BY id DESC LIMIT $1
    ) latest JOIN dependencies.events_view failed USING (id) ORDER BY id DESC
"""
_JOBS = "SELECT job, box, status FROM dependencies.jobs_view WHERE job = ANY($1) OR type = 'box'"
_ORDERS = """
    SELECT chain, id, date, status FROM dependencies.orders_view WHERE chain || ',' || id = ANY($1) ORDER BY number
"""
_COMMANDS = r"""
    SELECT at, actor AS by, command ->> 'comment' AS comment,
           coalesce(command ->> 'verb', command ->> 'command') AS command,
           job, nullif(concat_ws(
               ' ', command ->> 'from', command ->> 'status',
               CASE WHEN command ->> 'failed_items' = 'true' THEN '--failed-items' END,
               '--date ' || (command ->> 'date')
           ), '') AS detail
    FROM gateway.commands, LATERAL (
        SELECT coalesce(command ->> 'job', (command ->> 'chain') || ',' || (command ->> 'order'))
        UNION ALL SELECT name FROM jsonb_array_elements_text(command -> 'jobs') name
        WHERE command ->> 'command' = 'each' AND strpos(reply ->> 'message', E'\nRefused for ' || name || ': ') = 0
    ) named (job)
    WHERE at >= $1 AND (job = ANY($2) OR command ->> 'job' ~ '[*?\[]') AND reply -> 'accepted' = 'true'
    ORDER BY at
"""


async def with_actions(connection: Connection, failures: list[Row]) -> tuple[Failure, ...]:
    """`failures` are oldest first."""
    if not failures:
        return ()
    failed = {row["job"] for row in failures}
    jobs = {row["job"]: dict(row) for row in await connection.fetch(_JOBS, list(failed))}
    named = set(filter(None, map(_order_of, failures)))
    orders = await connection.fetch(_ORDERS, list(named)) if named else []
    commands = await connection.fetch(_COMMANDS, failures[0]["time"], list(failed | jobs.keys() | named))
    return await asyncio.to_thread(attribute, failures, jobs, [dict(row) for row in commands], list(map(dict, orders)))


def attribute(
    failures: Sequence[Row], jobs: Mapping[str, Row], commands: Sequence[Row], orders: Sequence[Row] = ()
) -> tuple[Failure, ...]:
    latest = {(order_name(row["chain"], row["id"]), row["date"]): row["status"] for row in orders}
    concerns: defaultdict[str, set[_Subject]] = defaultdict(set)
    for failure in failures:
        for name in filter(None, (*_with_its_boxes(failure["job"], jobs), _order_of(failure))):
            concerns[name].add((failure["job"], _order_of(failure)))
    targets = {
        target: {subject for name in matching(target, concerns) for subject in concerns[name]}
        for target in {command["job"] for command in commands}
    }
    given: defaultdict[_Subject, list[Row]] = defaultdict(list)
    for command in commands:
        for subject in targets[command["job"]]:
            given[subject].append(command)
    found = []
    failed_again: dict[_Subject, datetime] = {}
    for failure in reversed(failures):
        job, order = subject = failure["job"], _order_of(failure)
        own = given[subject]
        end = min(filter(None, (failure["succeeded"], failed_again.get(subject))), default=None)
        first = bisect_left(own, failure["time"], key=itemgetter("at"))
        last = bisect_left(own, end, key=itemgetter("at")) if end else len(own)
        actions = tuple(Action(**row) for row in own[max(first, last - MAX_ACTIONS) : last])
        now = latest.get((order, failure["date"])) if order else jobs[job]["status"] if job in jobs else None
        found.append(Failure(**failure, actions=actions, now=now))
        failed_again[subject] = failure["time"]
    return tuple(reversed(found))


def _order_of(failure: Row) -> str | None:
    return order_name(failure["chain"], failure["order"]) if failure.get("order") else None


def _with_its_boxes(job: str | None, jobs: Mapping[str, Row]) -> Iterator[str]:
    while job:
        yield job
        job = jobs[job]["box"] if job in jobs else None
