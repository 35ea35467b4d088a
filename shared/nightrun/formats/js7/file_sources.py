"""A file order source, as one of a chain's `files`."""

from typing import Any

from nightrun.formats.js7.jobs import constant, formula_of
from nightrun.formats.js7.tree import Node


def source_of(root: Node, reasons: list[str]) -> dict[str, Any]:
    if root.get(str, "directoryExpr"):
        folder = constant(formula_of(root, "directoryExpr", reasons, is_value=True))
    else:
        folder = root.need(str, "directory")
    if not reasons and not (folder or "").startswith("/"):
        reasons.append("a folder that is no fixed path beginning with / is not supported")
    root.pass_over("agentName", "agentPath", "agentId", "delay", "timeZone")
    pattern = root.get(str, "pattern") or "[^.].*"
    flag = "(?i)" if pattern.startswith("(?i)") else ""
    return {"folder": folder, "regex": rf"{flag}\A(?:{pattern.removeprefix(flag)})\Z", "param": "file"}
