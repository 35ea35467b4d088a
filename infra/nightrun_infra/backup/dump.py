"""Copies every table of one snapshot into a backup. It needs no pg_dump, which has to match the server's version."""

import time
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from nightrun.errors import NightrunError
from nightrun.runtime.postgres.database import Connection, schema_version
from nightrun_infra.backup.archive import MANIFEST, Choices, Manifest

_OURS = "nspname IN (SELECT service FROM nightrun.epochs UNION SELECT 'nightrun')"
# In the order of their creation, which suits any foreign key.
_TABLES = f"""
    SELECT nspname || '.' || relname, array_agg(attname::text ORDER BY attnum)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
    WHERE {_OURS} AND relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY c.oid, nspname ORDER BY c.oid
"""
_SEQUENCES = f"""
    SELECT format('%I.%I', nspname, sequencename), last_value
    FROM pg_sequences JOIN pg_namespace ON nspname = schemaname WHERE {_OURS} AND last_value IS NOT NULL
"""


async def tables_of(connection: Connection) -> dict[str, list[str]]:
    """With their columns."""
    return {row[0]: row[1] for row in await connection.fetch(_TABLES)}


async def installed_version(connection: Connection) -> int:
    if version := await schema_version(connection):
        return version
    raise NightrunError("The database holds no Nightrun installation.")


async def back_up(connection: Connection, file: IO[bytes], choices: Choices) -> Manifest:
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        manifest = Manifest(
            schema_version=await installed_version(connection),
            taken_at=await connection.fetchval("SELECT now()"),
            choices=choices,
            columns=await tables_of(connection),
            rows={},
            sequences={row[0]: row[1] for row in await connection.fetch(_SEQUENCES)},
        )
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for table, columns in manifest.columns.items():
                with archive.open(table, "w", force_zip64=True) as member:
                    manifest.rows[table] = await _copy(connection, table, columns, member)
            # Last, so that a backup which failed half-way is none.
            archive.writestr(ZipInfo(MANIFEST, time.localtime()[:6]), manifest.model_dump_json(indent=1))
    return manifest


async def _copy(connection: Connection, table: str, columns: list[str], member: IO[bytes]) -> int:
    async def write(chunk: bytes) -> None:
        member.write(chunk)

    schema, name = table.split(".")
    status = await connection.copy_from_table(name, schema_name=schema, columns=columns, output=write)
    return int(status.split()[1])
