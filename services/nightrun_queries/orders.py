"""Reads the views of orders and their notices."""

from nightrun.errors import Refused
from nightrun.model.chain import chain_and_id, order_name
from nightrun.model.patterns import matching
from nightrun.reports.jobs import NoticeReport, OrderReport
from nightrun.rights.ownership import Scope
from nightrun.runtime.postgres.database import Pool


async def read_orders(
    pool: Pool, pattern: str | None, limit: int | None, before: int | None, scope: Scope
) -> tuple[list[OrderReport], int | None]:
    """`limit` is on those that have ended. Gives the lowest number among them too, if there are earlier ones."""
    standing = dict.fromkeys(row[0] for row in await pool.fetch("SELECT name FROM dependencies.standing_orders_view"))
    standing |= {row["name"]: row["next"] for row in await pool.fetch("SELECT * FROM calendar.next_orders_view")}
    chains = None
    if pattern or not scope.is_everything:
        known = {row[0] for row in await pool.fetch("SELECT DISTINCT chain FROM dependencies.orders_view")}
        known |= {chain_and_id(name)[0] for name in standing}
        chains = [chain for chain in matching(pattern or "*", known) if scope.has("chains", chain)]
    chosen = "SELECT * FROM dependencies.orders_view WHERE ($1::text[] IS NULL OR chain = ANY($1))"
    query = f"""
        ({chosen} AND "end" IS NOT NULL AND ($3::bigint IS NULL OR number < $3) ORDER BY number DESC LIMIT $2)
        UNION ALL ({chosen} AND "end" IS NULL AND $3 IS NULL) ORDER BY number
    """
    rows = [dict(row) for row in await pool.fetch(query, chains, limit and limit + 1, before)]
    ended, first = [row for row in rows if row["end"]], None
    if limit and len(ended) > limit:
        rows.remove(ended[0])
        first = ended[1]["number"]
    if before is not None:
        standing.clear()
    # A standing order's next start goes with its latest pass.
    for row in reversed(rows):
        row["next_start"] = standing.pop(order_name(row["chain"], row["id"]), None)
    for name, next_start in sorted(standing.items()):
        chain, order_id = chain_and_id(name)
        if chains is None or chain in chains:
            rows.append({"chain": chain, "id": order_id, "status": "INACTIVE", "next_start": next_start})
    return [OrderReport.model_validate(row) for row in rows], first


async def read_order(pool: Pool, number: int) -> OrderReport:
    if row := await pool.fetchrow("SELECT * FROM dependencies.orders_view WHERE number = $1", number):
        return OrderReport.model_validate(dict(row))
    raise Refused(f"there is no order {number}")


async def count_stopped_orders(pool: Pool, scope: Scope) -> int:
    rows = await pool.fetch("SELECT chain, count(DISTINCT id) FROM dependencies.stopped_orders_view GROUP BY chain")
    return sum(count for chain, count in rows if scope.has("chains", chain))


async def read_notices(pool: Pool, board: str | None) -> list[NoticeReport]:
    query = "SELECT * FROM dependencies.notices_view WHERE $1::text IS NULL OR board = $1 ORDER BY board, notice"
    return [NoticeReport(**row) for row in await pool.fetch(query, board)]
