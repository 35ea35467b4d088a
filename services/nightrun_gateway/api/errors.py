"""Turns an error into an answer."""

from fastapi import Request
from fastapi.responses import JSONResponse

from nightrun.errors import Forbidden, NightrunError, Refused, Unreachable

_STATUSES = {Unreachable: 503, Forbidden: 403, Refused: 404, NightrunError: 400}


async def plainly(request: Request, error: Exception) -> JSONResponse:
    if not isinstance(error, NightrunError):
        error = Unreachable("the database does not answer")
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"detail": str(error)}, status)
