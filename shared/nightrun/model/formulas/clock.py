"""The date functions. The times reach them as variables, so a formula reads no clock."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from nightrun.model.formulas.date_patterns import in_pattern
from nightrun.model.formulas.values import FormulaError, UnsetError, Value, as_text
from nightrun.model.values import zone_name

_NOW, _SCHEDULED, _ZONE = "js7EpochMilli", "js7ScheduledEpochMilli", "js7TimeZone"
_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)


def clock_variables(now: datetime, scheduled: datetime | None, zone: str | None) -> dict[str, str]:
    return {
        **dict.fromkeys((_NOW, "epochMilli"), str((now - _EPOCH) // _MILLISECOND)),
        **dict.fromkeys(("js7EpochSecond", "epochSecond"), str(int(now.timestamp()))),
        _SCHEDULED: str((scheduled - _EPOCH) // _MILLISECOND) if scheduled else "",
        _ZONE: zone or "UTC",
    }


def time_of(function: str, variables: Mapping[str, Value], pattern: str, zone: str) -> str:
    milliseconds, own_zone = clock_of(function, variables)
    return milliseconds and time_at(int(milliseconds), pattern, zone or own_zone)


def clock_of(function: str, variables: Mapping[str, Value]) -> tuple[str, str]:
    """The function's time in milliseconds, which is empty if it has none, and the chain's zone."""
    if (name := _NOW if function == "now" else _SCHEDULED) not in variables:
        raise UnsetError(f"{function}() needs an order", name)
    return as_text(variables[name]), as_text(variables.get(_ZONE))


def time_at(milliseconds: int, pattern: str, zone: str) -> str:
    try:
        return written(_EPOCH + milliseconds * _MILLISECOND, pattern, zone)
    except OverflowError:
        raise FormulaError(f"{milliseconds} milliseconds since 1970 are no date") from None


def written(moment: datetime, pattern: str, zone: str) -> str:
    try:
        return in_pattern(moment.astimezone(ZoneInfo(zone_name(zone or "UTC"))), pattern[:1000])
    except ValueError as error:
        raise FormulaError(str(error)) from None
