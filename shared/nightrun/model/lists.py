"""Lists that a job works through, and their items."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from nightrun.model.formulas import Formula, checked
from nightrun.model.parameters import can_be_variable
from nightrun.model.values import MAX_TEXT, Frozen, Label, Text, VariableName

MAX_ITEMS = 20_000

Parallel = Annotated[int, Field(ge=1, le=MAX_ITEMS)]

_BLANKS = re.compile(r"[ \t\r\n]*")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_UNFIT = re.compile("[\0\ud800-\udfff]")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


class ForEach(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    source: Label = Field(alias="in")
    """The parameter that holds the list."""
    variable: VariableName = Field(alias="as")
    """The parameter that holds the item."""
    parallel: Parallel = 1

    @model_validator(mode="after")
    def _can_be_given(self) -> Self:
        if not can_be_variable(self.variable):
            raise ValueError(f"as cannot name {self.variable}, which is a protected variable")
        return self


class BranchPerItem(Frozen):
    """A step's `for_each`."""

    model_config = ConfigDict(serialize_by_alias=True)

    source: Annotated[Text, AfterValidator(lambda text: checked(text) if _is_formula(text) else text)] = Field(
        alias="in"
    )
    """The parameter that holds the list, or a formula that gives it."""
    variable: Label = Field(alias="as")
    """The parameter that holds the item."""
    parallel: Parallel = 1
    index: Label | None = None
    """A parameter that holds the item's place in the list, from 0."""
    id: Formula | None = None
    """It must give a different text for each item."""
    params: Formula | None = None
    """An object, whose fields the branch gets instead of `as` and `index`."""

    @property
    def is_formula(self) -> bool:
        return _is_formula(self.source)


def _is_formula(source: str) -> bool:
    return any(sign in source for sign in "$[(")


def items_of(text: str) -> list[str]:
    """A string without its quotes, and any other item as it is written. The ValueError completes "the list ..."."""
    text = text.removeprefix("\ufeff")
    try:
        items = list(_scan(text))
    except json.JSONDecodeError as error:
        near = repr(text[error.pos :][:40]) if text[error.pos :] else "its end"
        is_cut = text.lstrip().startswith("[") and "\n" not in text and not text[error.pos :]
        hint = ". Of a value in $NIGHTRUN_OUTPUT only the first line is read: write it as `jq -c` does" * is_cut
        raise ValueError(f'is not a JSON list, such as ["eu", "us"]: the fault is at {near}{hint}') from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    if len(items) > MAX_ITEMS:
        raise ValueError(f"has {len(items):,} items, and a list may have {MAX_ITEMS:,}")
    for number, item in enumerate(items, 1):
        if _UNFIT.search(item) or len(item.encode()) > MAX_TEXT:
            raise ValueError(f"has an item, number {number}, that is no text of at most {MAX_TEXT:,} bytes without NUL")
    return items


def _scan(text: str) -> Iterator[str]:
    """`json.loads` would turn 1.10 into 1.1, and refuse 007."""

    def past_blanks(at: int) -> int:
        return found.end() if (found := _BLANKS.match(text, at)) else at

    def past(sign: str, at: int) -> int:
        if not text.startswith(sign, at):
            raise json.JSONDecodeError(sign, text, at)
        return past_blanks(at + 1)

    first = at = past("[", past_blanks(0))
    while not text.startswith("]", at):
        at = at if at == first else past(",", at)
        value, end = (number[0], number.end()) if (number := _NUMBER.match(text, at)) else _DECODER.raw_decode(text, at)
        yield value if isinstance(value, str) else text[at:end]
        at = past_blanks(end)
    if (end := past("]", at)) < len(text):
        raise json.JSONDecodeError("more", text, end)


def quoted(item: str) -> str:
    """For a message."""
    return repr(item[:60]) + "…" * (len(item) > 60)
