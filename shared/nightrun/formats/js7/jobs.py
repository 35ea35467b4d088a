"""A workflow's job."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from nightrun.formats.js7.admission import opening_days, periods_of
from nightrun.formats.js7.executables import command_of
from nightrun.formats.js7.parts import LACKS
from nightrun.formats.js7.tree import Node
from nightrun.model.formulas import FormulaError, as_text, checked, evaluate, literal
from nightrun.model.formulas.parser import parse, substituted

_CHANGE_NOTHING = ("documentationName", "documentationPath", "jobTemplate", "isNotRestartable", "logLevel", "hash")
_SUBAGENTS = ("subagentClusterIdExpr", "subagentBundleIdExpr")
_MEANT_AS_FORMULA = re.compile(
    r"""^\s*[$'"(]|\b[a-z][A-Za-z]*\(|JobResource:"""
    r"|^\s*job\.\w+\s*$"
)
_MEANT_AS_TEXT = re.compile(r"[0-9]+(?:[-/][0-9]+){1,2}|0[0-9]+")
_TAKES_TEXT_APART = {"replaceAll", "match", "substring"}


@dataclass(slots=True)
class JobDraft:
    line: int
    data: dict[str, Any] = field(default_factory=dict)
    arguments: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    """The formulas that need an order."""
    only_on: list[dict[str, Any]] = field(default_factory=list)
    """The order dates on which it is not skipped."""
    is_v1_compatible: bool = False
    ignored: list[str] = field(default_factory=list)


def formula_of(node: Node, key: str, reasons: list[str], *, is_value: bool = False, for_job: bool = False) -> str:
    """JOC takes a value that is no expression as text, and its older exports have such values without quotes."""
    if isinstance(value := node.raw(key), list | Node) and is_value:
        return literal(text_of(value))
    if not isinstance(value, str | int | float):
        raise node.fault(f"{key} must be an expression, in text")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    try:
        calls = parse(text := text if text.strip() else "''").calls
        if not for_job:
            checked(text)
        if is_value and _MEANT_AS_TEXT.fullmatch(bare := text.strip()):
            node.doubts[key] = (
                f"{key} is {bare}, which is worked out as a number, {constant(text) or 'and fails'}. "
                f"For the text, write '{bare}'"
            )
        if calls & _TAKES_TEXT_APART:
            return substituted(text, lambda found: "$js7DatedOrderId" if found.name == "js7OrderId" else None)
        return text
    except FormulaError as error:
        if is_value and not _MEANT_AS_FORMULA.search(text):
            return literal(text)
        reasons.append(f"the expression {text[:80]!r} on line {node.line} is not supported: {error}")
        return "''"


def formulas_of(node: Node, reasons: list[str], *, for_job: bool = False) -> dict[str, str]:
    return {key: formula_of(node, key, reasons, is_value=True, for_job=for_job) for key in node.values}


def text_of(value: Any) -> str:
    """Of a value that is given in JSON, as a variable holds it."""
    plain = json.dumps(value, default=lambda node: node.values, ensure_ascii=False, separators=(",", ":"))
    return value if isinstance(value, str) else plain


def needs_order(formula: str) -> bool:
    """One with a fallback has a value without an order too, but perhaps another with one."""
    parsed = parse(formula)
    is_open = parsed.references or parsed.calls & {"variable", "argument", "now", "scheduledOrEmpty"}
    return bool(is_open) or constant(formula) is None


def constant(formula: str) -> str | None:
    try:
        return as_text(evaluate(formula, {}))
    except FormulaError:
        return None


def read_job(node: Node, zone: str) -> JobDraft:
    reasons: list[str] = []
    job, executable = JobDraft(node.line), node.need(Node, "executable")
    reasons += node.listed(str, LACKS)
    if command := command_of(executable, reasons):
        job.data["command"] = command.text
        job.env = formulas_of(executable.child("env"), reasons, for_job=True) | command.words
    job.arguments = formulas_of(node.child("defaultArguments"), reasons, for_job=True)
    fixed = {name: constant(formula) for name, formula in job.env.items() if not needs_order(formula)}
    job.env = {name: formula for name, formula in job.env.items() if name not in fixed}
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
        "fail_on_stderr": node.get(bool, "failOnErrWritten"),
        "kill_at_close": node.get(bool, "killAtEndOfAdmissionPeriod") and bool(periods),
        "warn": {key: value for key, value in warn.items() if value} or None,
        "window": {"zone": zone, "open": periods} if periods else None,
    }
    if node.get(bool, "skipIfNoAdmissionForOrderDay", "skipIfNoAdmissionStartForOrderDay"):
        job.only_on = list(opening_days(node.child("admissionTimeScheme")))
    for key in _SUBAGENTS:
        if node.raw(key):
            if needs_order(formula_of(node, key, reasons, is_value=True)):
                reasons.append(f"a {key} that depends on the order is not supported")
            job.ignored.append(key)
    node.pass_over(*_CHANGE_NOTHING)
    job.is_v1_compatible = executable.raw("v1Compatible") is True
    for key in (*node.unread(), *(executable.unread() if command else ())):
        if key == "login":
            reasons.append(f"{key} is not supported")
        else:
            job.ignored.append(key)
    node.pass_over(*node.values)
    executable.pass_over(*executable.values)
    job.data |= {key: value for key, value in data.items() if value is not None} | {"unsupported": reasons[:20]}
    return job


def _codes(meaning: Node, key: str) -> list[str] | None:
    if (codes := meaning.raw(key)) is None:
        return None
    items = codes if isinstance(codes, list) else str(codes).split(",")
    return [str(item) for item in items if str(item).strip() not in ("", "none")]
