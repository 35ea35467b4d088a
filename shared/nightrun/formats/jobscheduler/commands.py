"""Reads a job's <commands>, and the <add_order> of a node's <on_return_code>. Both become `on_exit`."""

import re
from dataclasses import replace
from typing import Any

from nightrun.formats.common.source import Fault
from nightrun.formats.jobscheduler.draft import Draft, bad, flag, number, required, seconds
from nightrun.formats.jobscheduler.includes import parameters
from nightrun.formats.jobscheduler.tree import Element
from nightrun.model.exit_orders import SENDERS_ID

_FAILING = range(1, 256)
_VARIABLE = re.compile(r"\$[{A-Za-z_]")
_HONOURED = {
    "start_job": ("job", "name", "at", "after", "force"),
    **dict.fromkeys(("order", "add_order"), ("job_chain", "id", "title", "state", "at", "replace")),
}


def read_commands(draft: Draft, job: Element) -> None:
    blocks = [(block, _codes(draft, block)) for block in job.children("commands")]
    listed: set[int | str] = set()
    for block, codes in blocks:
        if twice := listed.intersection(codes):
            raise Fault(block.line, "duplicate", f"there are two <commands> for the exit code {twice.pop()}")
        listed.update(codes)
    orders = []
    for block, codes in blocks:
        exit_codes = _ranges([code for code in _FAILING if code not in listed]) if codes == ["error"] else codes
        for command in block.children():
            if (order := _order(draft, command)) and exit_codes:
                orders.append({"exit_codes": exit_codes, **order})
    if orders:
        draft.put("on_exit", orders, blocks[0][0])


def _codes(draft: Draft, block: Element) -> list[int | str]:
    written = required(block, "on_exit_code")
    if written in ("error", "success"):
        return [0 if written == "success" else written]
    for word in written.split():
        if re.fullmatch(r"signal|SIG[A-Z0-9]+|-[0-9]+", word):
            draft.unsupported(f"<commands> for the signal {word}")
        elif not re.fullmatch(r"[0-9]{1,9}", word):
            raise bad(block, "on_exit_code", "success, error, or exit codes with blanks between")
    return [int(word) for word in written.split() if word.isdecimal()]


def _ranges(codes: list[int]) -> list[str]:
    firsts, lasts = ([code for code in codes if code + step not in codes] for step in (-1, 1))
    return [f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)]


def _order(draft: Draft, command: Element) -> dict[str, Any] | None:
    if command.tag not in _HONOURED:
        draft.unsupported(f"<{command.tag}> in <commands>")
        return None
    for key in command.attributes:
        if command.get(key) and key not in _HONOURED[command.tag]:
            draft.unsupported(f"{key} in <{command.tag}>")
    for child in command.children():
        if child.tag != "params" and (child.attributes or child.text or list(child.children())):
            draft.unsupported(f"<{child.tag}> in <{command.tag}>")
    if command.tag == "start_job":
        return {"chain": _starter(draft, command), **_params(draft, command)}
    if (command.get("at") or "now") != "now":
        draft.unsupported(f'at="{command.get("at")}" in <{command.tag}>')
    if command.get("id") and not flag(command, "replace", default=True):
        draft.unsupported(f'replace="no" in <{command.tag}>')
    order = {"chain": _from_root(command, "job_chain"), "id": command.get("id"), "step": command.get("state")}
    return order | _params(draft, command)


def _from_root(command: Element, key: str) -> str:
    """A command, unlike a definition, has no folder of its own."""
    return required(command, key).replace("\\", "/").lstrip("/")


def _starter(draft: Draft, command: Element) -> str:
    """A chain with the job as its only step. Its orders wait their turn, as JobScheduler's tasks do."""
    at, delay = command.get("at") or "now", number(command, "after")
    if later := re.fullmatch(r"now *\+ *([0-9:]+)", at):
        delay = delay or seconds(replace(command, attributes={"at": later[1]}), "at")
    elif at not in ("now", "period"):
        draft.unsupported(f'at="{at}" in <start_job>')
    job, name = _from_root(command, "job"), f"{draft.name}.start.{len(draft.helpers) + 1}"
    description = f"Starts {job} after {draft.name}"
    draft.helpers[name] = {"description": description, "steps": {"start": {"job": job, "delay": delay or 0}}}
    return name


def _params(draft: Draft, command: Element) -> dict[str, Any]:
    """Later ones beat earlier ones, copied or not."""
    found: dict[str, Any] = {"defaults": {}, "copy_params": False, "params": {}}
    for element in (element for params in command.children("params") for element in params.children()):
        source = element.get("from") if element.tag == "copy_params" else None
        if element.tag != "copy_params":
            values = parameters(draft, [Element("params", {}, element.line, [element])])
        elif source == "task" or (source == "order" and draft.serves_orders):
            values = draft.data["params"] if source == "task" else {}
        else:
            raise bad(element, "from", 'task or, in a job with order="yes", order')
        if any(map(_VARIABLE.search, values.values())):
            draft.unsupported(f"a parameter with a $variable in <{command.tag}>")
        found["params" if found["copy_params"] else "defaults"] |= values
        # What a job without orders is started with belongs to its task.
        if source == ("order" if draft.serves_orders else "task"):
            if found["params"]:
                draft.unsupported(f"the same <copy_params> twice in <{command.tag}>")
            found["copy_params"] = True
    return found


def order_of_node(draft: Draft, route: Element, command: Element) -> dict[str, Any]:
    """It has the id and the parameters of the order that has taken the step."""
    chain = draft.reference(required(command, "job_chain"))
    if chain == draft.name and not command.get("id"):
        raise Fault(command.line, "bad-value", "<add_order> to its own chain needs an id")
    return {
        "exit_codes": required(route, "return_code").split(),
        "chain": chain,
        "id": command.get("id") or SENDERS_ID,
        "copy_params": True,
        "params": parameters(draft, command.below("params")),
    }
