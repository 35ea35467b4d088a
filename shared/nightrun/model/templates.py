"""The templates of a webhook's body and headers. They are filled in one pass, so a value is never read as one."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Literal
from urllib.parse import quote_plus

from nightrun.errors import did_you_mean

FIELDS = (
    *("id", "time", "type", "reason", "job", "run", "chain", "order", "agent", "message"),
    *("title", "incident", "url", "runbook", "output", "folded", "total", "since"),
)
Values = Mapping[str, str | int | None]
Expand = Callable[[str], str]
"""Gives the value of a `${VARIABLE}`."""
Encoding = Literal["json", "form", "text"]

_FIELD = r"\{\{ *(?P<field>\w+) *\}\}"
_SLOT = re.compile(rf"\$\{{\w+\}}|{_FIELD}")
_JSON_STRING_OR_FIELD = re.compile(rf'"(?:[^"\\]|\\.)*"?|{_FIELD}', re.DOTALL)
_MAX_IN_HEADER = 1000


def encoding_of(content_type: str) -> Encoding:
    media = content_type.partition(";")[0].strip().lower()
    if media.endswith(("/json", "+json")):
        return "json"
    if media == "application/x-www-form-urlencoded":
        return "form"
    if media == "text/plain":
        return "text"
    raise ValueError("the Content-Type of a body is application/json, application/x-www-form-urlencoded or text/plain")


def fields_in(template: str) -> list[str]:
    return re.findall(_FIELD, template)


def fault_in(template: str) -> str | None:
    if unknown := next((name for name in fields_in(template) if name not in FIELDS), None):
        hint = did_you_mean(unknown, FIELDS) or f"; it has {', '.join(FIELDS)}"
        return f"a template has no field {unknown[:100]}{hint}"
    if "{{" in re.sub(_FIELD, " ", template):
        return "a field is written {{NAME}}, such as {{job}}, with nothing else between the braces"
    return None


def check_body(template: str, encoding: Encoding) -> None:
    """Raises ValueError. What is JSON with these values is JSON with any: no escape or number can go on with them."""
    if fault := fault_in(template):
        raise ValueError(f"body: {fault}")
    if encoding != "json":
        return
    try:
        json.loads(_fill_json(template, dict.fromkeys(FIELDS), lambda _: "x", absent="x"), parse_constant=_refuse)
    except json.JSONDecodeError as error:
        raise ValueError(f"body is not JSON: {error.msg.removesuffix(' at')}, in its line {error.lineno}") from None
    except RecursionError:
        raise ValueError("body is nested too deeply") from None


def fill_body(template: str, encoding: Encoding, values: Values, expand: Expand) -> str:
    if encoding == "json":
        return _fill_json(template, values, expand)
    if encoding == "form":
        return _fill(template.strip(), values, expand, lambda text: quote_plus(text, errors="replace"))
    return _fill(template, values, expand, str)


def fill_header(template: str, values: Values, expand: Expand) -> str:
    plain = {name: one_line(str(value)[:_MAX_IN_HEADER]) for name, value in values.items() if value is not None}
    return _fill(template, {**values, **plain}, expand, str).strip()


def one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _fill(template: str, values: Values, expand: Expand, escape: Callable[[str], str], absent: str = "") -> str:
    def value_of(slot: re.Match[str]) -> str:
        if slot["field"] is None:
            return escape(expand(slot[0]))
        value = values.get(slot["field"], slot[0])
        return escape(absent if value is None else str(value))

    return _SLOT.sub(value_of, template)


def _fill_json(template: str, values: Values, expand: Expand, absent: str = "") -> str:
    """Within quotes a field is part of that string. Outside them it is a string, a number or null."""

    def filled(part: re.Match[str]) -> str:
        if part["field"]:
            return json.dumps(values[part["field"]])
        return _fill(part[0], values, expand, lambda text: json.dumps(text)[1:-1], absent)

    return _JSON_STRING_OR_FIELD.sub(filled, template)


def _refuse(constant: str) -> None:
    raise ValueError(f"body is not JSON: {constant} is no number")
