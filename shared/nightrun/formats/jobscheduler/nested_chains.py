"""Puts the steps of each nested chain in the place of its node. An order keeps its id and parameters throughout."""

from collections.abc import Mapping
from typing import Any

from nightrun.formats.jobscheduler.draft import Draft

NESTED = "job_chain"
"""The key under which a node names its chain, until the steps of that have taken its place."""
_MOST_STEPS = 10_000
_Steps = dict[str, dict[str, Any]]


def unfold(chains: Mapping[str, Draft], orders: Mapping[str, list[Draft]]) -> None:
    """`orders` are the standing ones, by chain."""
    outer = {name: draft for name, draft in chains.items() if any(NESTED in step for step in _steps(draft).values())}
    for name, draft in outer.items():
        nodes = _steps(draft)
        for order in orders.get(name, ()):
            if NESTED in nodes.get(order.data.get("end_step", ""), ()):
                order.unsupported("an end_state that is a nested chain")
        inner = {state: chains.get(node[NESTED]) for state, node in nodes.items() if NESTED in node}
        if any(node.get("job") for node in nodes.values()):
            draft.unsupported("a chain with both jobs and nested chains")
        for state, chain in inner.items():
            _check(draft, nodes[state][NESTED], chain, is_outer=nodes[state][NESTED] in outer)
        usable = {state: chain for state, chain in inner.items() if chain and chain.name not in outer}
        if sum(len(_steps(chain)) for chain in usable.values()) + len(nodes) > _MOST_STEPS:
            draft.unsupported(f"nesting more than {_MOST_STEPS:,} nodes")
            usable = {}
        queues = {chain.data.get("queue") for chain in usable.values()}
        if len(queues) > 1:
            draft.unsupported("nesting chains with different process classes")
        draft.data["queue"] = next(iter(queues), None) if len(queues) == 1 else None
        steps: _Steps = {}
        for state, following in _with_following(nodes):
            node = nodes[state]
            if state in usable:
                made = _inlined(state, _steps(usable[state]), node["next"] or following, node["error"])
                if clash := next((each for each in made if each != state and (each in nodes or each in steps)), None):
                    draft.unsupported(f"the state {clash}, which is also the name of a nested node,")
                steps |= made
            else:
                steps[state] = {} if NESTED in node else node
        draft.data["steps"] = steps


def _steps(draft: Draft) -> _Steps:
    steps: _Steps = draft.data["steps"]
    return steps


def _with_following(steps: _Steps) -> list[tuple[str, str | None]]:
    return list(zip(steps, [*list(steps)[1:], None], strict=True))


def _check(outer: Draft, name: str, chain: Draft | None, *, is_outer: bool) -> None:
    if chain is None:
        outer.unsupported(f"the nested chain {name}, which these files do not define or which has an error,")
    elif is_outer:
        outer.unsupported(f"the nested chain {name}, which nests chains itself,")
    else:
        outer.reasons += [f"in the nested chain {name}, {reason}" for reason in chain.reasons]
        if chain.data.get("max_orders") is not None:
            outer.unsupported(f"max_orders in the nested chain {name}")


def _inlined(state: str, inner: _Steps, on_success: str | None, on_error: str | None) -> _Steps:
    """At an end of the inner chain, it is the result of the last job that chooses the way on, and not that end."""
    first, end = next(iter(inner)), f"{state}/"
    names = {name: state if name == first else f"{state}/{name}" for name, step in inner.items() if step.get("job")}
    if first not in names:
        return {state: {"when": "true", "next": on_success or end}, end: {}}

    def way(target: str | None, outside: str | None) -> str:
        if target and target not in inner:
            return f"{state}/{target}"  # Which is reported as missing.
        return names.get(target or "") or outside or end

    steps: _Steps = {}
    for name, following in _with_following(inner):
        if name not in names:
            continue
        step, routes = inner[name], []
        for route in step.get("routes", ()):
            if route["to"] not in names and any(code.partition("..")[0] == "0" for code in route["exit_codes"]):
                routes.append({"exit_codes": [0], "to": way(route["to"], on_success)})
            routes.append(route | {"to": way(route["to"], on_error)})
        after = None if step.get("last") else step.get("next") or following
        ways = {"next": way(after, on_success), "error": way(step.get("error"), on_error), "routes": routes}
        steps[names[name]] = step | ways
    return steps | {end: {}}
