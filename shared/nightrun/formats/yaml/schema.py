"""A JSON Schema of YAML files, for editors, generated from the models.

Pydantic's own describes values as they are stored. This describes them as they may be written: every scalar is text
to the reader, a key may be left empty, and one value stands for a list of one.
"""

import ast
import inspect
import re
from datetime import timedelta
from enum import Enum
from itertools import pairwise
from textwrap import dedent
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, PlainValidator
from pydantic.fields import FieldInfo

from nightrun.formats.yaml.reader import ANCHORS
from nightrun.model.channels import Rules
from nightrun.model.estate import SETTINGS, Definitions
from nightrun.model.job import Job
from nightrun.model.parameters import LIST_AS_JSON

Schema = dict[str, Any]

_DRAFT = "http://json-schema.org/draft-07/schema#"
_SCALAR = ["string", "number", "boolean", "null"]
_TRUTHS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "0", "1")
_WHOLE = r"^\s*[+-]?[0-9_]+(\.0*)?\s*$"
_TIME = r"^\s*(([0-9]+(\.[0-9]+)? ?([mM][sS]|[sSmMhHdD]) ?)+|[0-9.:]+)\s*$"
"""A duration, or a time of day."""


def schema_of(model: type[BaseModel]) -> Schema:
    writer = _Writer()
    return {"$schema": _DRAFT, **writer.body(model), "definitions": writer.models}


def schema_of_definitions() -> Schema:
    writer = _Writer()
    job = writer.of(Job, takes_defaults=True)
    schema = writer.body(Definitions)
    schema["properties"] |= {
        "defaults": {"description": "Keys for every job of this file that lacks them.", "allOf": [job]},
        "notify": {"type": ["array", "null"], "items": writer.of(get_args(Rules.model_fields["rules"].annotation)[0])},
    }
    settings = {key: writer.of(model) for key, model in SETTINGS.items()}
    schema["properties"]["installation"] = _object(settings)
    named = {"$schema": _DRAFT, **schema, "description": "A file of Nightrun's definitions."}
    return named | {"patternProperties": {f"^{ANCHORS}": {}}, "definitions": writer.models}


class _Writer:
    def __init__(self) -> None:
        self.models: dict[str, Schema] = {}

    def of(self, annotation: Any, marks: tuple[Any, ...] = (), *, takes_defaults: bool = False) -> Schema:
        """`marks` are what `Annotated` adds. What `takes_defaults` may lack a required key."""
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            inner = [mark.metadata if isinstance(mark, FieldInfo) else [mark] for mark in arguments[1:]]
            added = tuple(mark for some in inner for mark in some)
            return self.of(arguments[0], marks + added, takes_defaults=takes_defaults)
        if any(isinstance(mark, PlainValidator) for mark in marks):
            has_table = any(get_origin(each) is dict for each in arguments)
            return {"type": _SCALAR + ["object"] * has_table, "additionalProperties": {"type": _SCALAR}}
        if LIST_AS_JSON in marks:
            return {"type": [*_SCALAR, "array"]}
        if origin in (Union, UnionType):
            options = [
                self.of(each, marks, takes_defaults=takes_defaults) for each in arguments if each is not NoneType
            ]
            return {"anyOf": options} if options[1:] else options[0]
        if origin is dict:
            keys = get_args(arguments[0]) if get_origin(arguments[0]) is Literal else None
            values = self.of(arguments[1], takes_defaults=takes_defaults)
            return _object(dict.fromkeys(keys, values)) if keys else _object({}) | {"additionalProperties": values}
        if origin is tuple:
            return self._list(arguments[0], is_parsed=any(isinstance(mark, BeforeValidator) for mark in marks))
        if origin is Literal:
            return _words([str(word) for word in arguments])
        if issubclass(annotation, BaseModel):
            return self._reference(annotation, takes_defaults)
        return _scalar(annotation, marks)

    def body(self, model: type[BaseModel], *, takes_defaults: bool = False) -> Schema:
        descriptions, properties, required = _descriptions(model), {}, []
        for name, field in model.model_fields.items():
            schema = self.of(field.annotation, tuple(field.metadata), takes_defaults=takes_defaults)
            if name in descriptions:
                schema = {"description": descriptions[name]} | ({"allOf": [schema]} if "$ref" in schema else schema)
            properties[field.alias or name] = schema
            required += [field.alias or name] if field.is_required() else []
        body = _object(properties) | ({"description": inspect.cleandoc(model.__doc__)} if model.__doc__ else {})
        body |= {"required": required} if required and not takes_defaults else {}
        # A model that looks at what it is given may be written as the value of its first key.
        if any(each.info.mode == "before" for each in model.__pydantic_decorators__.model_validators.values()):
            return {"anyOf": [body, next(iter(properties.values()))]}
        return body

    def _reference(self, model: type[BaseModel], takes_defaults: bool) -> Schema:
        if (name := model.__name__) not in self.models:
            self.models[name] = {}
            self.models[name] = self.body(model, takes_defaults=takes_defaults)
        return {"$ref": f"#/definitions/{name}"}

    def _list(self, of: Any, *, is_parsed: bool) -> Schema:
        """A list of scalars with a parser of its own may have ranges, words and commas."""
        item = self.of(of)
        if is_parsed and "$ref" not in item:
            return {"type": [*_SCALAR, "array"], "items": {"type": [*_SCALAR, "array"]}}
        return {"anyOf": [{"type": "array", "items": item}, item]}


def _object(properties: Schema) -> Schema:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _scalar(kind: type, marks: tuple[Any, ...]) -> Schema:
    if issubclass(kind, Enum):
        return _words([each.value for each in kind])
    if kind is bool:
        return {"anyOf": [{"type": ["boolean", "null"]}, {"enum": [0, 1]}, _in_any_case(_TRUTHS)]}
    if kind is int:
        bounds = {"minimum": "ge", "maximum": "le"}
        limits = {key: getattr(mark, name) for mark in marks for key, name in bounds.items() if hasattr(mark, name)}
        return {"type": ["integer", "string", "null"], "pattern": _WHOLE, **limits}
    if kind is timedelta:
        return {"type": ["string", "number", "null"], "pattern": _TIME, "minimum": 0}
    return {"type": _SCALAR}


def _words(words: list[str]) -> Schema:
    """The list is what an editor offers."""
    return {"anyOf": [{"enum": [*words, None]}, _in_any_case(words)]}


def _in_any_case(words: Any) -> Schema:
    either = (re.sub("[a-z]", lambda found: f"[{found[0]}{found[0].upper()}]", word.lower()) for word in words)
    return {"type": "string", "pattern": f"^({'|'.join(either)})$"}


def _descriptions(model: type[BaseModel]) -> dict[str, str]:
    """The docstring under each field. The models do not read theirs, as that would slow the start of every program."""
    found = {}
    for kind in model.__mro__[: model.__mro__.index(BaseModel)]:
        source = ast.parse(dedent(inspect.getsource(kind))).body[0]
        for field, following in pairwise(getattr(source, "body", ())):
            match field, following:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = inspect.cleandoc(text)
    return found
