"""Reads <job_chain> and <order>."""

import os
import re
from pathlib import Path
from typing import Any

from nightrun.formats.common.microsoft import is_windows_path
from nightrun.formats.common.source import Fault
from nightrun.formats.jobscheduler.commands import order_of_node
from nightrun.formats.jobscheduler.draft import Draft, bad, flag, number, only, required, seconds
from nightrun.formats.jobscheduler.includes import blamed_on, is_inside, parameters
from nightrun.formats.jobscheduler.nested_chains import NESTED
from nightrun.formats.jobscheduler.run_time import read_run_time, single_start
from nightrun.formats.jobscheduler.scripts import word
from nightrun.formats.jobscheduler.tree import Element, root_of
from nightrun.model.capacity import DEFAULT_PRIORITY

_NODES = ("job_chain_node", "job_chain_node.job_chain", "job_chain_node.end", "file_order_sink")
_FILE = '"$SCHEDULER_PARAM_SCHEDULER_FILE_PATH"'
_SINK_TASKS = 10


def read_chain(draft: Draft, chain: Element) -> None:
    steps: dict[str, dict[str, Any]] = {}
    for node in chain.children(*_NODES):
        state = required(node, "state")
        if state in steps:
            raise Fault(node.line, "duplicate", f"state {state} is on line {draft.lines['steps', state]} too")
        steps[state] = _sink(draft, node, state) if node.tag == "file_order_sink" else _step(draft, node)
        draft.lines["steps", state] = node.line
    if not steps:
        draft.unsupported("a chain without nodes")
    draft.put("steps", steps or {"end": {}}, chain)
    draft.put("description", chain.get("title"), chain)
    draft.put("max_orders", number(chain, "max_orders"), chain)
    draft.put("queue", draft.reference(chain.get("process_class")), chain)
    draft.put(
        "files", [file for source in chain.children("file_order_source") if (file := _source(draft, source))], chain
    )
    if chain.get("file_watching_process_class"):
        draft.unsupported("file_watching_process_class")
    _node_parameters(draft, chain, steps)


def _step(draft: Draft, node: Element) -> dict[str, Any]:
    if node.tag == "job_chain_node.job_chain":
        nested = draft.reference(required(node, "job_chain"))
        return {NESTED: nested, "next": node.get("next_state"), "error": node.get("error_state")}
    if not node.get("job"):
        return {}
    on_error = (node.get("on_error") or ("suspend" if flag(node, "suspend") else "")).lower()
    if on_error not in ("", "suspend", "setback"):
        raise bad(node, "on_error", "suspend or setback")
    routes, orders = [], []
    for route in node.below("on_return_codes", "on_return_code"):
        if target := only(route, "to_state"):
            routes.append({"exit_codes": required(route, "return_code").split(), "to": required(target, "state")})
        orders += [order_of_node(draft, route, order) for order in route.children("add_order")]
    return {
        "job": draft.reference(node.get("job")),
        "next": node.get("next_state"),
        "error": node.get("error_state"),
        "routes": routes,
        "on_exit": orders,
        "on_error": on_error or "continue",
        "delay": seconds(node, "delay") or 0,
    }


def _sink(draft: Draft, sink: Element, state: str) -> dict[str, Any]:
    if folder := sink.get("move_to"):
        if is_windows_path(folder):
            draft.unsupported(f"move_to the Windows folder {folder}")
        # Without the slash, a missing folder would make every file overwrite one of that name.
        command = f"[ ! -e {_FILE} ] || mv -f -- {_FILE} {word(folder.rstrip('/') + '/')}"
    elif flag(sink, "remove"):
        command = f"rm -f -- {_FILE}"
    else:
        return {}
    name = f"{draft.name}.sink." + re.sub(r"[^\w.!-]", "_", state)
    while name in draft.helpers:
        name += "_"
    draft.helpers[name] = {
        "description": f"The file order sink {state} of {draft.name}",
        "dialect": "jobscheduler",
        "command": command,
        "tasks": _SINK_TASKS,
    }
    return {"job": name, "takes_file": True, "last": True, "delay": seconds(sink, "delay") or 0}


def _source(draft: Draft, source: Element) -> dict[str, Any] | None:
    folder = required(source, "directory")
    if is_windows_path(folder) or "$" in folder:
        kind = "named with a variable" if "$" in folder else "on Windows"
        draft.warn(source, "unsupported", f"<file_order_source> {folder}, {kind}, is not supported; it is not watched")
        return None
    if seconds(source, "check_steady_state_interval"):
        draft.goes_without(source, "check_steady_state_interval")
    return {"folder": folder, "regex": source.attributes.get("regex") or None, "step": source.get("next_state")}


def _node_parameters(draft: Draft, chain: Element, steps: dict[str, dict[str, Any]]) -> None:
    path = draft.path.with_name(draft.path.name[: -len(".job_chain.xml")] + ".config.xml")
    draft.findings.looks_at(path)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where it may not look)
        return
    if not is_inside(draft, path):
        draft.unsupported(f"{path.name}, a link that leaves the live folder,")
        return
    with blamed_on(chain.line, path):
        orders = root_of(path).below("job_chain", "order")
        for_all = parameters(draft, [params for order in orders for params in order.children("params")])
        own = {
            required(process, "state"): parameters(draft, process.below("params"))
            for order in orders
            for process in order.children("process")
        }
        if len(for_all) * len(steps) > 1_000_000:
            raise Fault(0, "too-large", "its parameters, times the chain's nodes, exceed 1,000,000")
    for state, step in steps.items():
        if step.get("job") and not step.get("takes_file"):
            step["params"] = for_all | own.get(state, {})


def read_order(draft: Draft, order: Element) -> None:
    draft.put("description", order.get("title"), order)
    draft.put("step", order.get("state"), order)
    draft.put("end_step", order.get("end_state"), order)
    draft.put("params", parameters(draft, order.below("params")), order)
    if priority := number(order, "priority", least=-(2**31)):
        draft.put("priority", min(max(DEFAULT_PRIORITY + priority, 1), 100), order)
    if run_time := only(order, "run_time"):
        read_run_time(draft, run_time)
    if at := order.get("at"):
        if "schedule" in draft.data or (at != "now" and at.startswith(("now", "period"))):
            draft.unsupported(f'at="{at}"' + (" beside <run_time>" if "schedule" in draft.data else ""))
        else:
            draft.put("schedule", {"once": True} if at == "now" else {"times": [single_start(order)]}, order)
    if flag(order, "suspended"):
        draft.unsupported('suspended="yes"')
    if order.get("web_service"):
        draft.unsupported("web_service")
    for payload in order.children("payload", "xml_payload"):
        if payload.text or list(payload.children()):
            draft.unsupported(f"<{payload.tag}>")
    draft.findings.looks_at(side := Path(f"{str(draft.path)[: -len('.order.xml')]}.config.xml"))
    if os.path.isfile(side):  # noqa: PTH113 (as above)
        draft.unsupported(f"{side.name}, with node parameters for one order,")
