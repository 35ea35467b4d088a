"""Adds to the OpenAPI document what FastAPI cannot see: how callers are known, and the bodies of commands."""

from typing import Any, get_args

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from nightrun.messages.commands import Action, Command, Envelope
from nightrun_gateway.api.backend import API

_REFERENCE = "#/components/schemas/{model}"
_ERRORS = {
    "401": {"description": "The token is missing, revoked or not valid"},
    "403": {"description": "Not for this token"},
    "503": {"description": "The scheduler does not answer"},
}
_ABOUT = (
    "Every request but `health` needs `Authorization: Bearer TOKEN`. An error is `{detail}`. "
    "A list that its `limit` cuts short has a `Link` header to the next page."
)


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, description=_ABOUT, routes=app.routes)
    document["security"] = [{"token": []}]
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, methods in document["paths"].items():
        for operation in methods.values():
            if path == f"{API}/health":
                operation["security"] = []
            else:
                operation["responses"] |= _ERRORS
    kinds = get_args(Command)
    # A prefix, since a model that is also in a reply may have another shape there.
    _, found = models_json_schema(
        [(kind, "validation") for kind in kinds], ref_template=_REFERENCE.format(model="command.{model}")
    )
    envelope = {name: Envelope.model_json_schema()["properties"][name] for name in ("id", "expires")}
    for kind in kinds:
        schema = found["$defs"][kind.__name__]
        verb = schema["properties"].pop("command")
        verb.pop("default", None)
        schema["properties"] = {"command": verb} | schema["properties"] | envelope
        schema["required"] = list(dict.fromkeys(["command", *schema.get("required", ())]))
    for name, schema in found["$defs"].items():
        # Generators name a class after its title, and leave out every route that uses a second one of that name.
        if name in document["components"]["schemas"]:
            schema["title"] = f"Command{name}"
        document["components"]["schemas"][f"command.{name}"] = schema
    for path, union in (("commands", Command), ("what-if", Action)):
        choices = [{"$ref": _REFERENCE.format(model=f"command.{kind.__name__}")} for kind in get_args(union)]
        body = {"required": True, "content": {"application/json": {"schema": {"oneOf": choices}}}}
        document["paths"][f"{API}/{path}"]["post"]["requestBody"] = body
    return document
