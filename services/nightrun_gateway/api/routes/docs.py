"""The OpenAPI document, and a page to read it on."""

import asyncio
import json
import re
from functools import cache
from html import escape
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from nightrun_gateway.api.openapi import describe
from nightrun_gateway.api.pages import page

Schema = dict[str, Any]

router = APIRouter()
_described = cache(describe)


@router.get("/openapi.json")
async def openapi(request: Request) -> dict[str, Any]:
    """This document."""
    return await asyncio.to_thread(_described, request.app)


@router.get("/docs", response_class=HTMLResponse)
async def docs(request: Request) -> HTMLResponse:
    """This document, as a page."""
    document = await openapi(request)
    routes = [
        _route(method, path, operation)
        for path, methods in sorted(document["paths"].items())
        for method, operation in methods.items()
    ]
    shapes = [_shape(name, schema) for name, schema in sorted(document["components"]["schemas"].items())]
    body = f"""<main><p><a href="../../console/">Console</a></p><h1>Nightrun's HTTP API</h1>
{_prose(document["info"])}<h2>Routes</h2>{"".join(routes)}<h2 id="shapes">Shapes</h2>{"".join(shapes)}</main>"""
    return page("HTTP API", body)


def _route(method: str, path: str, operation: Schema) -> str:
    rows = [
        _row(given["name"], given["schema"], given.get("required", False)) for given in operation.get("parameters", ())
    ]
    for label, part in (("Body", operation.get("requestBody", {})), ("Gives", operation["responses"].get("200", {}))):
        for content in part.get("content", {}).values():
            rows.append(f"<tr><td><b>{label}</b></td><td colspan=2>{_type(content['schema'])}</td></tr>")
    title = f"<h3><code>{method.upper()} {escape(path)}</code></h3>"
    return f"<section>{title}{_prose(operation)}<table>{''.join(rows)}</table></section>"


def _shape(name: str, schema: Schema) -> str:
    required = schema.get("required", ())
    rows = "".join(_row(key, each, key in required) for key, each in schema.get("properties", {}).items())
    content = f"<table>{rows}</table>" if rows else f"<p>{_type(schema)}</p>"
    return f'<section id="{escape(name)}"><h3>{escape(name)}</h3>{_prose(schema)}{content}</section>'


def _row(name: str, schema: Schema, required: bool) -> str:
    cells = (f"<code>{escape(name)}</code>", _type(schema) + (", required" if required else ""), _text(schema))
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _type(schema: Schema) -> str:
    if reference := schema.get("$ref"):
        name = escape(reference.rpartition("/")[2])
        return f'<a href="#{name}">{name.removeprefix("command.")}</a>'
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return " | ".join(f"<code>{escape(json.dumps(value))}</code>" for value in values)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_type, choices))
    for key, word in (("items", "list"), ("additionalProperties", "map")):
        if isinstance(schema.get(key), dict):
            return f"{word} of {_type(schema[key])}"
    return escape(str(schema.get("format") or schema.get("type", "any")))


def _text(schema: Schema) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(schema.get("description", "")))


def _prose(schema: Schema) -> str:
    return f"<p>{_text(schema)}</p>" if "description" in schema else ""
