"""Small values that definitions and commands share, each with the spellings that people use."""

import re
from datetime import timedelta
from functools import cache, lru_cache
from typing import Annotated, Any
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from nightrun.errors import did_you_mean

MAX_NAME = 255
MAX_TEXT = 100_000
"""Bytes in a command or a value. Linux passes at most 128 KiB in one argument or variable."""
MAX_DURATION = timedelta(days=3660)


_GIVEN: dict[frozenset[str], set[str]] = {}
_EMPTY: dict[object, object] = {}


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def share_equal_parts(self) -> None:
        """Saves a third of a job's memory. Its empty mappings and its set of given keys are then those of others."""
        given = self.__pydantic_fields_set__
        object.__setattr__(self, "__pydantic_fields_set__", _GIVEN.setdefault(frozenset(given), given))
        vars(self).update({key: _EMPTY for key, value in vars(self).items() if type(value) is dict and not value})


@cache
def defaults_of(model: type[Frozen]) -> dict[str, Any]:
    """By key. They are shared, so nothing may change them."""
    return {key: field.get_default(call_default_factory=True) for key, field in model.model_fields.items()}


def checked_text(value: str, most: int = MAX_TEXT) -> str:
    if "\0" in value:
        raise ValueError("holds a NUL character")
    if len(value.encode()) > most:
        raise ValueError(f"is longer than {most:,} bytes")
    return value


def _matching(pattern: str, rule: str) -> AfterValidator:
    compiled = re.compile(pattern)

    def check(value: str) -> str:
        if len(value) > MAX_NAME:
            raise ValueError(f"a name has at most {MAX_NAME} characters")
        if not compiled.fullmatch(value):
            raise ValueError(f"{value!r} is not valid: {rule}")
        return value

    return AfterValidator(check)


Text = Annotated[str, AfterValidator(checked_text)]
Name = Annotated[
    str,
    _matching(
        r"(?![\s/-])[^\x00-\x1f\x7f-\x9f*?\[\]()^\"\\]+(?<!\s)",
        'a name holds none of * ? [ ] ( ) ^ " \\ and does not begin with - or /',
    ),
]
Label = Annotated[str, _matching(r"[^\x00-\x1f\x7f-\x9f]+", "it must be text on one line")]
AgentName = Annotated[
    str, _matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}", "an agent's name has letters, digits and . _ -")
]
GlobalName = Annotated[
    str, _matching(r"[A-Za-z0-9_][A-Za-z0-9_.#-]*", "a global's name has letters, digits and . _ - #")
]
VariableName = Annotated[
    str, _matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name has letters, digits and _, and no digit first")
]

GLOBAL_REFERENCE = re.compile(r"\$\$(?:([A-Za-z_]\w*)|\{([\w.#-]+)\}|\(([\w.#-]+)\))", re.ASCII)
"""`$$NAME`, `$${NAME}` or `$$(NAME)`. Any other `$$` is the shell's process id."""


def globals_named(text: str) -> list[str]:
    return ["".join(spellings) for spellings in GLOBAL_REFERENCE.findall(text)]


_DURATIONS_KEPT = 256
"""Every start carries a few, and nearly always the same."""
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"(\d{1,12}(?:\.\d{1,9})?) ?(ms|s|m|h|d)"


def parse_duration(value: object) -> timedelta:
    """Seconds, `hh:mm:ss`, or numbers with units such as `1h30m`."""
    return _rounded(value.total_seconds()) if isinstance(value, timedelta) else _read_duration(str(value), repr(value))


@lru_cache(maxsize=_DURATIONS_KEPT)
def _read_duration(value: str, quoted: str) -> timedelta:
    text = value.strip().lower()
    if re.fullmatch(r"\d{1,12}(\.\d+)?", text):
        seconds = float(text)
    elif clock := re.fullmatch(r"(\d{1,6}):([0-5]\d):([0-5]\d)", text):
        seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    elif re.fullmatch(rf"(?:{_PART} ?){{1,5}}", text):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    elif re.fullmatch(r"\d+:\d\d", text):
        raise ValueError(f"{value} could be hours and minutes or minutes and seconds: write hh:mm:ss")
    else:
        raise ValueError(
            f"{quoted} is not a duration: write seconds, hh:mm:ss, or a unit as in 500ms, 30s, 15m, 12h, 2d"
        )
    return _rounded(seconds)


def _rounded(seconds: float) -> timedelta:
    if not 0 <= seconds <= MAX_DURATION.total_seconds():
        raise ValueError(f"a duration is from 0 to {MAX_DURATION.days} days")
    return timedelta(milliseconds=round(seconds * 1000))


@lru_cache(maxsize=_DURATIONS_KEPT)
def format_duration(duration: timedelta) -> str:
    left, parts = round(duration.total_seconds() * 1000), []
    for unit, seconds in _UNITS.items():
        count, left = divmod(left, round(seconds * 1000))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


Duration = Annotated[timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration, when_used="json")]
Limit = Annotated[Duration, Field(gt=timedelta(0))]


@cache
def _zones() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones()}


def zone_name(value: str) -> str:
    """The time zone database's own spelling of a name given in any case."""
    if value.upper() == "UTC":
        return "UTC"
    if (name := _zones().get(value.casefold())) is None:
        raise ValueError(f"{value!r} is not a time zone such as Europe/Paris{did_you_mean(value, _zones().values())}")
    return name


Zone = Annotated[str, AfterValidator(zone_name)]


def _code_ranges(value: object) -> object:
    """`4`, `"0,3,20-30"` or a list of such, as inclusive ranges."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    ranges = []
    for item in items:
        text = "-".join(map(str, item)) if isinstance(item, list | tuple) else str(item).strip()
        found = re.fullmatch(r"(-?\d{1,10})(?:\s*(?:-|\.\.)\s*(-?\d{1,10}))?", text)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise ValueError(f"{text!r} is not an exit code or a range such as 20-30")
        ranges.append((int(found[1]), int(found[2] or found[1])))
    return tuple(ranges)


ExitCodes = Annotated[
    tuple[tuple[int, int], ...],
    BeforeValidator(_code_ranges),
    PlainSerializer(lambda ranges: [low if low == high else f"{low}-{high}" for low, high in ranges], when_used="json"),
]


def is_among(code: int, codes: ExitCodes) -> bool:
    return any(low <= code <= high for low, high in codes)
