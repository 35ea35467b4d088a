"""Hands the console the statuses and verbs that it must name, as a JavaScript module, so that it keeps no copy."""

import json
from typing import get_args

from fastapi import APIRouter, Response

from nightrun.model.selection import MOST_JOBS_AT_ONCE, VerbForEach
from nightrun.model.status import STATUS_OF_MARK, CompletedStatus, SettableStatus

_EXPORTS = {
    "SETTABLE": get_args(SettableStatus),
    "COMPLETED": get_args(CompletedStatus),
    "STATUS_OF_MARK": STATUS_OF_MARK,
    "VERBS_FOR_EACH": get_args(VerbForEach),
    "MOST_JOBS_AT_ONCE": MOST_JOBS_AT_ONCE,
}
MODULE = "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in _EXPORTS.items())

site = APIRouter(include_in_schema=False)


@site.get("/console/statuses.js")
async def statuses() -> Response:
    return Response(MODULE, media_type="text/javascript")
