"""What the watches need to know of the estate, beside its definitions."""

from nightrun.model.status import FINAL
from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.shell import Written
from nightrun_gateway.rules.removals import Key

# A box whose member went in mid-run would succeed without it, or repeat it when its file came back.
_BUSY = """
WITH RECURSIVE inside (job, box) AS (
    SELECT member.job, box FROM dependencies.jobs_view member JOIN dependencies.unfinished_view run ON run.job = box
    UNION SELECT member.job, inside.box FROM dependencies.jobs_view member JOIN inside ON member.box = inside.job
)
SELECT 'jobs', job, 'it is in box ' || min(box) || ', whose run is unfinished' FROM inside GROUP BY job
UNION ALL
SELECT 'jobs', job, 'its run ' || min(run) || ' is unfinished' FROM dependencies.runs_view
WHERE "end" IS NULL AND status <> ALL($1) GROUP BY job
UNION ALL
SELECT 'chains', chain, 'it has unfinished orders' FROM dependencies.orders_view WHERE "end" IS NULL GROUP BY chain"""


class StoredEstate:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.changes = 0
        """Grows with each change of definitions, whoever made it."""

    def notice(self, written: Written) -> None:
        if "definitions" in written or any(revision.accepted for revision in written.get("revisions", ())):
            self.changes += 1

    async def busy(self) -> dict[Key, str]:
        """Asking first spares the audit trail a refused change at each retry."""
        return {(kind, name): reason for kind, name, reason in await self._pool.fetch(_BUSY, list(FINAL))}
