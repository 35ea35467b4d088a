"""A workflow's job."""

import re
from dataclasses import dataclass, field
from typing import Any

from nightrun.formats.js7.admission import periods_of
from nightrun.formats.js7.tree import Node
from nightrun.model.formulas import FormulaError, as_text, checked, evaluate

_SHELL = ("ShellScriptExecutable", "ScriptExecutable")
_INCLUDE = re.compile(r"^[ \t]*((?:##|::|//)![ \t]*include)\b", re.MULTILINE | re.IGNORECASE)
_CHANGE_NOTHING = ("documentationName", "documentationPath", "jobTemplate", "isNotRestartable", "logLevel", "hash")
_NOT_HONOURED = (
    *("jobResourceNames", "jobResourcePaths", "failOnErrWritten", "killAtEndOfAdmissionPeriod"),
    *("skipIfNoAdmissionForOrderDay", "skipIfNoAdmissionStartForOrderDay", "subagentClusterIdExpr"),
    *("subagentBundleIdExpr", "login"),
)


@dataclass(slots=True)
class JobDraft:
    line: int
    data: dict[str, Any] = field(default_factory=dict)
    arguments: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    """The formulas that need an order."""
    is_v1_compatible: bool = False
    ignored: list[str] = field(default_factory=list)


def formula_of(node: Node, key: str, reasons: list[str]) -> str:
    value = node.raw(key)
    if not isinstance(value, str | int | float):
        raise node.fault(f"{key} must be an expression, in text")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    try:
        return checked(text if text.strip() else "''")
    except FormulaError as error:
        reasons.append(f"the expression {text[:80]!r} on line {node.line} is not supported: {error}")
        return "''"


def formulas_of(node: Node, reasons: list[str]) -> dict[str, str]:
    return {key: formula_of(node, key, reasons) for key in node.values}


def constant(formula: str) -> str | None:
    try:
        return as_text(evaluate(formula, {}))
    except FormulaError:
        return None


def read_job(node: Node, zone: str) -> JobDraft:
    reasons: list[str] = []
    job, executable = JobDraft(node.line), node.need(Node, "executable")
    if (kind := executable.get(str, "TYPE") or _SHELL[0]) in _SHELL:
        job.data["command"] = executable.need(str, "script").replace("\r\n", "\n").strip() or ":"
        if include := _INCLUDE.search(job.data["command"]):
            reasons.append(f"{include[1][:50]} in a script is not supported")
        job.env = formulas_of(executable.child("env"), reasons)
    else:
        reasons.append(f"the executable {kind[:50]} is not supported")
    job.arguments = formulas_of(node.child("defaultArguments"), reasons)
    fixed = {name: value for name, formula in job.env.items() if (value := constant(formula)) is not None}
    # One with a fallback has a value without an order too, but perhaps another with one.
    job.env = {name: text for name, text in job.env.items() if name not in fixed or "$" in text or "variable" in text}
    meaning = executable.get(Node, "returnCodeMeaning") or node.child("returnCodeMeaning")
    warn = {
        "longer_than": node.raw("warnIfLonger"),
        "shorter_than": node.raw("warnIfShorter"),
        "exit_codes": _codes(meaning, "warning"),
        "stderr": node.get(bool, "warnOnErrWritten"),
    }
    periods = list(periods_of(node.child("admissionTimeScheme"), reasons))
    criticality, grace = node.get(str, "criticality"), node.raw("graceTimeout", "sigkillDelay")
    data = {
        "dialect": "jobscheduler",
        "description": node.get(str, "title"),
        "labels": {"criticality": criticality} if criticality else None,
        "agent": (node.get(str, "agentName", "agentPath", "agentId") or "").rpartition("/")[2] or None,
        "tasks": min(node.get(int, "parallelism", "processLimit", "taskLimit") or 1, 10_000),
        "env": fixed,
        "success_codes": _codes(meaning, "success") or None,
        "fail_codes": _codes(meaning, "failure"),
        "timeout": node.raw("timeout") or None,
        "grace": grace,
        "warn": {key: value for key, value in warn.items() if value} or None,
        "window": {"zone": zone, "open": periods} if periods else None,
    }
    node.raw(*_CHANGE_NOTHING)
    job.is_v1_compatible = executable.raw("v1Compatible") is True
    for key in (*node.unread(), *(executable.unread() if kind in _SHELL else ())):
        if key in _NOT_HONOURED:
            reasons.append(f"{key} is not supported")
        else:
            job.ignored.append(key)
    job.data |= {key: value for key, value in data.items() if value is not None} | {"unsupported": reasons[:20]}
    return job


def _codes(meaning: Node, key: str) -> list[str] | None:
    if (codes := meaning.raw(key)) is None:
        return None
    items = codes if isinstance(codes, list) else str(codes).split(",")
    return [str(item) for item in items if str(item).strip() not in ("", "none")]
