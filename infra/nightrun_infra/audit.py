"""Puts in the audit trail what is done with the servers' own logins, and so passes no gateway."""

import os
import uuid

from nightrun.messages.audit import Deed, Record
from nightrun.runtime.postgres.database import Connection
from nightrun.runtime.postgres.relayed import HAND


async def record(database: Connection, deed: Deed, message: str, **fields: str) -> None:
    account = os.environ.get("SUDO_USER") or os.environ.get("LOGNAME") or str(os.getuid())
    entry = Record(
        id=uuid.uuid4().hex, by=f"host:{account}", deed=deed, fields={**fields}, accepted=True, message=message
    )
    await database.execute(HAND, entry.id, entry.encode())
