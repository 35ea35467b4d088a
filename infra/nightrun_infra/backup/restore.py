"""Loads a backup into an empty database, in one transaction."""

from collections.abc import AsyncIterator
from typing import IO
from zipfile import ZipFile

from nightrun.errors import NightrunError
from nightrun.runtime.postgres.database import WAIT_FOR_MIGRATIONS, Connection, migrate
from nightrun_infra.backup.archive import Manifest
from nightrun_infra.backup.dump import tables_of
from nightrun_infra.backup.renewal import renew

_CHUNK = 256 * 1024


async def refuse_unless_empty(connection: Connection) -> None:
    if await connection.fetchval("SELECT to_regnamespace('nightrun')::text"):
        raise NightrunError(
            "The database already holds an installation, and a restore overwrites nothing.\n"
            "Set NIGHTRUN_HOME to a new folder, or NIGHTRUN_DATABASE_URL to an empty database."
        )


async def restore(connection: Connection, archive: ZipFile, manifest: Manifest) -> None:
    async with connection.transaction():
        # A service that starts meanwhile waits for this lock, and then finds all of the backup or none.
        await connection.execute(WAIT_FOR_MIGRATIONS)
        await refuse_unless_empty(connection)
        await migrate(connection, manifest.schema_version)
        tables = await tables_of(connection)
        if odd := [name for name in tables | manifest.columns if tables.get(name) != manifest.columns.get(name)]:
            raise NightrunError(
                f"The backup's table {odd[0]} is not as schema {manifest.schema_version} has it in this Nightrun.\n"
                "Restore it with the version that made it."
            )
        await connection.execute(f"TRUNCATE {', '.join(tables)}")
        for table, columns in tables.items():
            schema, name = table.split(".")
            with archive.open(table) as member:
                status = await connection.copy_to_table(
                    name, schema_name=schema, columns=columns, source=_chunks(member)
                )
            if int(status.split()[1]) != manifest.count(table):
                raise NightrunError(f"The backup is damaged: {table} should have {manifest.count(table):,} rows.")
        for sequence, value in manifest.sequences.items():
            await connection.execute("SELECT setval($1::text::regclass, $2)", sequence, value)
        await migrate(connection)
        await renew(connection, manifest.taken_at)
        await connection.execute(f"ANALYZE {', '.join(tables)}")


async def _chunks(member: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := member.read(_CHUNK):
        yield chunk
