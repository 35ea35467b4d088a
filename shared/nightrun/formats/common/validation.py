"""Checks what a reader found against the model, and words the faults for the author of the file."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from nightrun.errors import did_you_mean
from nightrun.formats.common.findings import Findings, singular
from nightrun.formats.common.lookalikes import lookalikes_in
from nightrun.formats.common.shapes import Shape, shape_of
from nightrun.formats.common.source import Place
from nightrun.formats.common.support import with_unsupported_marked
from nightrun.model.estate import SETTINGS, Definitions
from nightrun.model.job import Job

PASTED = "pasted-character"

KeyPath = tuple[str | int, ...]
Locate = Callable[[KeyPath], tuple[Place, str]]
"""From a position in a definition to where it was written, and what its format calls it."""

_WANTED = {
    "string_type": "text; put it in quotes if it begins with [ or { or holds a colon and a blank",
    "dict_type": "keys with values",
    "model_type": "keys with values",
    "tuple_type": "a list",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}
_CONDITIONS = {("condition",), ("box_success",), ("box_failure",)}


class Flaw(NamedTuple):
    path: KeyPath
    code: str
    message: str


def define(
    findings: Findings,
    kind: str,
    name: str,
    data: object,
    locate: Locate,
    *,
    incomplete: bool = False,
    most: int | None = None,
) -> None:
    """Validates the definition of a claimed name, and adds it or reports why not.

    An `incomplete` one has lost parts to faults that are reported already: only the parts that it has are checked.
    """
    definition, flaws = validate(kind, data, name)
    for path, code, message in flaws[:most]:
        if incomplete and not path:
            continue
        place, key = locate(path or _key_named(message, data))
        findings.error(place, code, ": ".join(filter(None, (f"{singular(kind)} {name}", key if path else "", message))))
    if flaws or incomplete:
        return
    if type(definition) is Job:
        definition = with_unsupported_marked(definition)
        warn_of_lookalikes(findings, name, definition, locate)
    findings.define(kind, name, definition)


def warn_of_lookalikes(findings: Findings, name: str, job: Job, locate: Locate) -> None:
    for path, message in lookalikes_in(job):
        place, key = locate(path)
        findings.warning(place, PASTED, f"job {name}: {key or path[0]}: {message}")


def validate(kind: str, data: object, name: str = "") -> tuple[object, list[Flaw]]:
    try:
        if kind == "installation":
            return SETTINGS[name].model_validate(data), []
        return _validators(kind)[1](data), []
    except ValidationError as error:
        return None, list(flaws_in(error, shape_of(Definitions).at(kind, "")))


def is_valid_name(findings: Findings, kind: str, name: str, place: Place) -> bool:
    try:
        _validators(kind)[0](name)
    except ValidationError as error:
        if (fault := error.errors()[0])["type"] == "literal_error":
            findings.error(place, "unknown-key", f"{kind}: {name}: unknown key; it takes {fault['ctx']['expected']}")
        else:
            findings.error(place, "bad-name", f"{singular(kind)} name: {_plain(fault)}")
        return False
    return True


@cache
def _validators(kind: str) -> list[Callable[[object], Any]]:
    """For a kind's names and for its definitions."""
    return [_validator(part) for part in get_args(Definitions.model_fields[kind].annotation)]


def _validator(annotation: Any) -> Callable[[object], Any]:
    adapter = TypeAdapter[Any](annotation)
    adapter.rebuild()
    return adapter.validator.validate_python


def flaws_in(error: ValidationError, shape: Shape) -> Iterator[Flaw]:
    reported: set[KeyPath] = set()
    for count, fault in enumerate(error.errors(include_url=False)):
        path = tuple(key for key in fault["loc"] if key != "[key]")
        # A value that may be a number or a word is faulted once as each, under the name of that type.
        if path and str(path[-1]).startswith("literal["):
            continue
        if path[-1:] == ("constrained-int",):
            words = " or ".join(shape.at(*path[:-1]).choices)
            yield Flaw(path[:-1], "bad-value", f"{_plain(fault)}; it may also be {words}")
        elif fault["type"] == "extra_forbidden":
            known = shape.at(*path[:-1]).fields or {}
            yield Flaw(path, "unknown-key", f"unknown key{did_you_mean(str(path[-1]), known) if count < 100 else ''}")
        elif fault["type"] == "missing":
            yield Flaw(path, "missing", "is required")
        # A list whose only item is bad is also called too short, which would mislead.
        elif not (fault["type"] == "too_short" and path in reported):
            yield Flaw(path, "bad-condition" if path in _CONDITIONS else "bad-value", _plain(fault))
        reported.add(path[:-1])


def _plain(fault: ErrorDetails) -> str:
    given = f", not {fault['input']!r}" if isinstance(fault["input"], str) else ""
    if wanted := _WANTED.get(fault["type"]):
        return f"must be {wanted}{given}"
    if fault["type"] == "value_error":
        return fault["msg"].removeprefix("Value error, ")
    message = fault["msg"].replace("Input should", "must").replace("Tuple should", "must")
    if fault["type"] == "literal_error":
        # An enum's members are listed by their repr: <Status.ON_ICE: 'ON_ICE'>.
        message = "must be one of " + ", ".join(fault["ctx"]["expected"].split("'")[1::2])
    return message.replace("datetime.timedelta(0)", "0").removesuffix(" after validation, not 0") + given


def _key_named(message: str, data: object) -> KeyPath:
    """A rule over a whole definition has no position, so it is placed at the last key that it mentions."""
    keys = [word for word in message.split() if isinstance(data, dict) and word in data and word != "box"]
    return tuple(keys[-1:])
