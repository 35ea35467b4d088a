"""The part of the HTTP API that shows watched folders."""

from fastapi import APIRouter

from nightrun.reports.folders import FolderReport
from nightrun_gateway.api.backend import Uses
from nightrun_queries.folders import read_folders

router = APIRouter()


@router.get("/folders")
async def folders(backend: Uses, errors_only: bool = False) -> list[FolderReport]:
    """Hot folders, then the folders of chains. `errors_only` leaves out warnings, and folders without an error."""
    reports = backend.folders.reports() if backend.folders else await read_folders(backend.pool)
    if not errors_only:
        return reports
    return [
        report.model_copy(update={"problems": errors})
        for report in reports
        if (errors := tuple(problem for problem in report.problems if problem.severity == "error"))
    ]
