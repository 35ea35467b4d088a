"""Finds the rule of the route that a request is for, and holds the caller to it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fastapi import HTTPException
from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute

from nightrun.model.roles import holders_of
from nightrun_gateway.api.backend import API
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.auth.route_rules import READ, RULES, Rule, Teams

NOT_FOR_JOBS = "a job's token may read only its own run and its children's, and what a grant of order or status adds"
CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Route(NamedTuple):
    name: str
    """Its key in `RULES`."""
    rule: Rule | None
    answer: Any = None
    """The type of what it gives."""


_NO_PAGE, _NO_CHANGE = Route("", READ), Route("", Rule(Teams.ALL, role="operator", deed="change anything"))
"""The router answers that there is no such path or method."""


class Routes:
    def __init__(self, routes: Sequence[BaseRoute]) -> None:
        self._by_path = [
            (method, each.path_regex, Route(name, RULES.get(name), getattr(each, "response_model", None)))
            for each in iter_route_contexts(routes)
            for method in each.methods or ("GET",)  # A folder of files names none.
            for name in [f"{method} {each.path_format}"]
        ]

    def __iter__(self) -> Iterator[Route]:
        return (route for _, _, route in self._by_path)

    def find(self, method: str, path: str) -> Route:
        """The first that fits, as the router takes."""
        methods = ("GET", "HEAD") if method == "HEAD" else (method,)
        found = (route for each, paths, route in self._by_path if each in methods and paths.match(path))
        return next(found, _NO_PAGE if "GET" in methods else _NO_CHANGE)


def run_is_over(actor: Actor) -> HTTPException:
    return HTTPException(401, f"this token was that of run {actor.run}, which is over", CHALLENGE)


def permit(actor: Actor, route: Route) -> None:
    # The route lets a run that is over ask again for a reply that it has missed.
    if actor.is_over and route.name != f"POST {API}/commands":
        raise run_is_over(actor)
    if (rule := route.rule) is None:
        raise HTTPException(403, f"{route.name} has no rule that says who may call it, so nobody may")
    if actor.run and rule.jobs != "always" and rule.jobs not in actor.grants:
        raise HTTPException(403, NOT_FOR_JOBS)
    if rule.role and not actor.rights.somewhere(rule.role):
        raise HTTPException(403, f"only {holders_of(rule.role)} token may {rule.deed}")
    if rule.teams is Teams.REFUSED and rule.role and not actor.rights.everywhere(rule.role):
        raise HTTPException(403, f"a team's token may not {rule.deed}, as that concerns the whole installation")
