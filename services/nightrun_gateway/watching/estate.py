"""What the watches need to know of the estate, beside its definitions."""

from nightrun.runtime.postgres.database import Pool
from nightrun.runtime.runner import Written
from nightrun_gateway.rules.removals import Key
from nightrun_queries.definitions import read_busy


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
        return await read_busy(self._pool)
