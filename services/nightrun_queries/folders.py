"""Reads what the deciding gateway last said of the folders that it watches."""

from pydantic import TypeAdapter

from nightrun.reports.folders import FolderReport
from nightrun.runtime.postgres.database import Pool

FOLDER_REPORTS = TypeAdapter(list[FolderReport])


async def read_folders(pool: Pool) -> list[FolderReport]:
    return FOLDER_REPORTS.validate_json(await pool.fetchval("SELECT reports FROM gateway.folders"))
