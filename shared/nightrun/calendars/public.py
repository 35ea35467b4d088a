"""Countries' and exchanges' holidays. The library is large, so it is imported only once a calendar needs it."""

import warnings
from collections.abc import Collection
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

from nightrun.errors import did_you_mean
from nightrun.model.times.calendar import Calendar

if TYPE_CHECKING:
    from holidays import HolidayBase

_USUAL_PART = {"GB": "ENG"}
"""The holidays that all of the United Kingdom shares leave out Easter Monday and the August bank holiday."""


def public_holidays(calendar: Calendar, year: int) -> set[date]:
    return {day for source in _sources(calendar) for day in _days(*source, year)}


def last_year_known(calendar: Calendar) -> int | None:
    return min((_entity(*source).end_year for source in _sources(calendar)), default=None)


def fault_in_codes(calendar: Calendar) -> str | None:
    try:
        last_year_known(calendar)
    except ValueError as error:
        return str(error)
    return None


def _sources(calendar: Calendar) -> list[tuple[str, str, str | None]]:
    sources: list[tuple[str, str, str | None]] = [("market", calendar.market, None)] if calendar.market else []
    if calendar.country:
        country, _, part = calendar.country.partition("-")
        sources.append(("country", country, calendar.subdivision or part or None))
    return sources


@lru_cache(maxsize=4096)
def _days(kind: str, code: str, part: str | None, year: int) -> frozenset[date]:
    entity = _entity(kind, code, part)
    with warnings.catch_warnings(action="ignore"):  # It warns of each year for which a country's dates are estimates.
        return frozenset(type(entity)(years=year, subdiv=entity.subdiv))


@lru_cache(maxsize=256)
def _entity(kind: str, code: str, part: str | None) -> "HolidayBase":
    import holidays
    from holidays.registry import COUNTRIES, FINANCIAL

    registry = COUNTRIES if kind == "country" else FINANCIAL
    names = {word.upper(): words[0] for words in registry.values() for word in words}
    if (name := names.get(code.upper().replace(" ", ""))) is None:
        raise ValueError(_unknown(kind, code, names, "GB, US, DE" if kind == "country" else "XNYS, XECB"))
    entity: HolidayBase = getattr(holidays, name)()
    if (part := part or _USUAL_PART.get(getattr(entity, "country", ""))) is None:
        return entity
    parts = {word.upper(): word for word in (*entity.subdivisions, *entity.subdivisions_aliases)}
    if part.upper() not in parts:
        raise ValueError(_unknown(f"subdivision of {code}", part, parts, ", ".join(entity.subdivisions) or "none"))
    return type(entity)(subdiv=parts[part.upper()])


def _unknown(kind: str, code: str, known: Collection[str], examples: str) -> str:
    return f"{code!r} is no known {kind} (such as {examples}){did_you_mean(code.upper(), known)}"
