"""What the model expects at each position, read from its annotations."""

from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel


class Shape:
    def __init__(self, annotation: Any) -> None:
        options = _options(annotation)
        self.optional = NoneType in options
        self.choices: dict[str, str] = {}
        """The words that are allowed, if only some are, by their lower case."""
        self.fields: dict[str, Shape] | None = None
        """Of a model."""
        self.values: Shape | None = None
        """Of a mapping with free keys."""
        self.items: Shape | None = None
        for option in options:
            if get_origin(option) is dict:
                self.values = Shape(get_args(option)[1])
            elif get_origin(option) is Literal:
                self.choices |= {word.lower(): word for word in get_args(option) if isinstance(word, str)}
            elif get_origin(option) in (tuple, list, frozenset):
                self.items = Shape(get_args(option)[0])
            elif isinstance(option, type) and issubclass(option, BaseModel):
                fields = {field.alias or name: field for name, field in option.model_fields.items()}
                self.fields = {key: Shape(field.annotation) for key, field in fields.items()}
        self.texts = {key for key, inner in (self.fields or {}).items() if not (inner.items or inner.choices)}
        """The fields that take text as it is written."""

    def at(self, *path: str | int) -> "Shape":
        shape = self
        for key in path:
            inner = shape.items if isinstance(key, int) else shape.fields.get(key) if shape.fields else shape.values
            shape = inner or shape_of(object)
        return shape


@cache
def shape_of(model: type) -> Shape:
    return Shape(model)


def _options(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for member in get_args(annotation) for option in _options(member)]
    return [annotation]
