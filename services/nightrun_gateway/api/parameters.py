"""The parameters that several routes take."""

from typing import Annotated

from fastapi import Depends, Query

from nightrun_gateway.api.backend import Uses
from nightrun_queries.filters import JobFilter

Words = Annotated[str, Query(max_length=1000, pattern=r"^[^\x00]*$")]
Limit = Annotated[int, Query(ge=1, le=500)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


async def _filtered(backend: Uses, box: Words = "", application: Words = "", job_group: Words = "") -> set[str] | None:
    wanted = JobFilter(box.strip(), application, job_group)
    return wanted.jobs_in(await backend.outline.current()) if any(wanted) else None


Filtered = Annotated[set[str] | None, Depends(_filtered)]
"""The jobs that `box`, `application` and `job_group` leave, or None for all."""
