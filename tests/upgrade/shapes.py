"""Prints the fields and words that each kind of message may have. Both the release and today's code run it."""

import json
import pkgutil
from importlib import import_module

from nightrun.messages.base import Message
from nightrun.model.estate import Definitions

PACKAGES = ["nightrun.messages"]
PACKAGES += [f"nightrun_{service}.rules" for service in ("calendar", "dependencies", "gateway", "locks", "notifier")]


def words(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum", ())


def facts(path, schema, named, within=()):
    """Each is a path, and either a word that may stand there or whether it must be given."""
    if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in within:
        yield from facts(path, named[name], named, (*within, name))
    for word in words(schema):
        yield f"{path} = {word}", False
    # Each verb has paths of its own, as what a new verb needs is not needed of an old one.
    verbs = words(schema.get("properties", {}).get("command", {}))
    for own in [f"{path}<{verb}>" for verb in verbs] or [path]:
        if verbs:
            yield own, False
        for field, inner in schema.get("properties", {}).items():
            yield f"{own}.{field}", field in schema.get("required", ())
            yield from facts(f"{own}.{field}", inner, named, within)
    parts = [schema.get("items"), schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    for part in [*parts, *schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("prefixItems", ())]:
        if isinstance(part, dict):
            yield from facts(path, part, named, within)


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


if __name__ == "__main__":
    for package in PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)
    is_required = {}
    for kind in (Definitions, *descendants(Message)):
        whole = kind.model_json_schema()
        for path, must in [(kind.__name__, False), *facts(kind.__name__, whole, whole.get("$defs", {}))]:
            # Of a union's members, it is enough that one does without the field.
            is_required[path] = is_required.get(path, True) and must
    print(json.dumps(is_required))
