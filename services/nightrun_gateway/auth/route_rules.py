"""Who may call each route. A route that is not listed here is closed to everybody."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from nightrun.model.roles import Role
from nightrun_gateway.api.backend import API


class Teams(Enum):
    """What a route gives to somebody who may read only within some teams."""

    REFUSED = auto()
    ALL = auto()
    """The answer holds nothing that belongs to a team."""
    REDACTED = auto()
    """The answer is made of reports, and keeps what `nightrun_queries.visibility` lets it."""
    REDACTED_BY_JOB = auto()
    """Likewise, for reports that do not name their job: it is that of the parameter `job`."""
    OWN_JOB = auto()
    """Refused unless the parameter `job` names one of theirs."""
    BY_ROUTE = auto()
    """The route narrows its own answer, or hands a command to the rules, which judge it."""


@dataclass(frozen=True)
class Rule:
    teams: Teams = Teams.REFUSED
    role: Role | None = "viewer"
    """The least that the caller needs, in any team. With None, anybody may call without a token."""
    jobs: Literal["never", "always", "order", "status"] = "never"
    """Whether a job's token may call it, or the grant that it needs."""
    deed: str = "do this"
    """Ends the refusal of a lesser role."""


OPEN = Rule(Teams.ALL, role=None)
READ = Rule(Teams.ALL)
REPORT = Rule(Teams.REDACTED)
STATUS = Rule(Teams.REDACTED, jobs="status")
NARROWED = Rule(Teams.BY_ROUTE)
JUDGED = Rule(Teams.BY_ROUTE)
"""Even a viewer gets through to the rules, which refuse the command and put the attempt in the audit trail."""

_OF_SITE = {
    "GET /": READ,
    "GET /console/": READ,
    "GET /console/statuses.js": READ,
    "GET /console/{path}": READ,
    "GET /signin": OPEN,
    "POST /signin": OPEN,
    "GET /signin/callback": OPEN,
    "GET /signin/provider": OPEN,
    "GET /signin/terminal": OPEN,
    "POST /signin/terminal": OPEN,
}
_OF_API = {
    "GET /agents": STATUS,
    "GET /audit": NARROWED,
    "GET /backfills": REPORT,
    "GET /backfills/{number}": REPORT,
    "GET /calendar": REPORT,
    "GET /calendars": REPORT,
    "GET /calendars/uses": REPORT,
    "GET /channels": REPORT,
    "POST /channels/test": Rule(Teams.BY_ROUTE, role="operator", deed="test a channel"),
    "POST /commands": Rule(Teams.BY_ROUTE, jobs="always"),
    "GET /critical-path": REPORT,
    "GET /deadlines": REPORT,
    "GET /deferred": Rule(Teams.BY_ROUTE, jobs="status"),
    "GET /definitions": NARROWED,
    "GET /diff": NARROWED,
    "GET /docs": READ,
    "GET /export": NARROWED,
    "GET /filters": NARROWED,
    "GET /folders": REPORT,
    "GET /forecast": REPORT,
    "GET /globals": STATUS,
    "GET /notices": REPORT,
    "GET /globals/uses": REPORT,
    "GET /graph": REPORT,
    "GET /graphs": REPORT,
    "GET /grid": REPORT,
    "GET /health": OPEN,
    "GET /instance/jobs": Rule(Teams.REFUSED, deed="serve a bridge"),
    "POST /jil": Rule(Teams.BY_ROUTE, role="editor", deed="change definitions"),
    "GET /job": REPORT,
    "GET /job/conditions": REPORT,
    "GET /job/depends": Rule(Teams.REDACTED_BY_JOB),
    "GET /job/history": Rule(Teams.REDACTED_BY_JOB),
    "GET /job/override": Rule(Teams.OWN_JOB),
    "GET /job/results": REPORT,
    "GET /job/revisions": Rule(Teams.OWN_JOB),
    "GET /job/run": STATUS,
    "GET /job/run/commands": Rule(Teams.REDACTED_BY_JOB, jobs="status"),
    "GET /job/run/members": STATUS,
    "GET /job/runbook": Rule(Teams.REDACTED_BY_JOB),
    "GET /job/zones": Rule(Teams.ALL, jobs="status"),
    "GET /jobs": STATUS,
    "GET /locks": REPORT,
    "POST /login": OPEN,
    "GET /logs": Rule(Teams.OWN_JOB),
    "GET /machines": Rule(Teams.ALL, jobs="status"),
    "GET /metrics": NARROWED,
    "GET /notifications": REPORT,
    "GET /openapi.json": READ,
    "GET /orders": Rule(Teams.REDACTED, jobs="order"),
    "GET /orders/{number}": Rule(Teams.REDACTED, jobs="order"),
    "GET /pause": REPORT,
    "POST /ping": Rule(Teams.ALL, jobs="status"),
    "GET /pulse": READ,
    "GET /queues": STATUS,
    "GET /report": REPORT,
    "GET /resources": STATUS,
    "GET /revisions": NARROWED,
    "GET /runs": STATUS,
    "GET /runs/{number}": Rule(Teams.REDACTED, jobs="always"),
    "POST /sign-in-links": READ,
    "GET /sign-on": READ,
    "POST /signout": READ,
    "GET /timeline": REPORT,
    "GET /tokens": Rule(Teams.REFUSED, role="admin", deed="list tokens"),
    "POST /tokens": JUDGED,
    "DELETE /tokens/{name}": JUDGED,
    "GET /tonight": REPORT,
    "GET /tonight/deadlines": REPORT,
    "GET /vitals": REPORT,
    "POST /what-if": REPORT,
    "GET /whoami": READ,
    "GET /why": REPORT,
    "GET /windows": REPORT,
}
RULES = _OF_SITE | {asked.replace(" ", f" {API}"): rule for asked, rule in _OF_API.items()}
"""By method and path, as in the OpenAPI document."""
