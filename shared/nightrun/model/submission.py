"""The values with which a job says, and an operator overrides, when and how a run is submitted."""

import re
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, WrapValidator
from pydantic_core.core_schema import ValidatorFunctionWrapHandler

from nightrun import rel
from nightrun.model.capacity import Priority
from nightrun.model.times.days import in_range
from nightrun.model.times.schedule import DAY, parse_time_of_day
from nightrun.model.times.window import Window, WindowName
from nightrun.model.values import Duration, Text

OverdueAction = Literal["reschedule", "overdue", "cancel", "hold"]
Completion = Literal["default", "external", "external_wait_children", "resilient"]


def _or_expression(plain: Any, table: Any = None) -> WrapValidator:
    """Chooses by the look of the value, so that an error is about the one form that was meant."""

    def choose(value: object, _handler: ValidatorFunctionWrapHandler) -> object:
        if rel.is_expression(value):
            return rel.check(TypeAdapter(Text).validate_python(value))
        return (tables if isinstance(value, dict | Window) and table else plains).validate_python(value)

    plains, tables = TypeAdapter[object](plain), TypeAdapter[object](table or plain)
    return WrapValidator(choose)


PriorityOrExpression = Annotated[int | str, _or_expression(Priority)]
WindowOrExpression = Annotated[str | Window, _or_expression(WindowName, Window)]


def parse_start_time(text: str) -> timedelta | datetime:
    """A time of day, or a date and time with or without an offset."""
    if re.fullmatch(r"\s*[0-9]{1,2}(:[0-9]{2}){1,2}\s*", text):
        return parse_time_of_day(text) % DAY
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a time: write 14:30, 2030-12-31 14:30, or an expression after =") from None
    in_range(moment.year)
    return moment


def _start_time(text: str) -> str:
    if rel.is_expression(text):
        return rel.check(text)
    parse_start_time(text)
    return text


StartTime = Annotated[Text, AfterValidator(_start_time)]


def _business_date(value: object) -> date:
    """Year first only: 02/03/2030 is a different day in London and in New York."""
    found = re.fullmatch(r"([0-9]{4})(?:[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})|([0-9]{2})([0-9]{2}))", str(value).strip())
    if not found:
        raise ValueError(f"{value!r} is not a date with the year first, such as 2030-12-31")
    in_range(int(found[1]))
    return date(*(int(part) for part in found.groups() if part))


BusinessDate = Annotated[date, BeforeValidator(_business_date)]


def _date_or_yesterday(value: object) -> date | str:
    return "yesterday" if str(value).strip().lower() == "yesterday" else _business_date(value)


PastDate = Annotated[date | Literal["yesterday"], BeforeValidator(_date_or_yesterday)]


def _with_a_unit(value: object) -> object:
    if re.fullmatch(r"\s*[0-9.]*[1-9][0-9.]*\s*", str(value)):
        raise ValueError(f"{value} needs a unit, as RunMyJobs counts this in milliseconds: write {value}ms or {value}s")
    return value


MinOpen = Annotated[Duration, BeforeValidator(_with_a_unit)]


def edges_of(run_window: str) -> tuple[timedelta, timedelta]:
    """The opening, and how long it stays open. It includes its closing minute."""
    first, dash, last = run_window.partition("-")
    if not dash:
        raise ValueError(f"{run_window!r} is not a window such as 02:00-04:00")
    opens = parse_time_of_day(first) % DAY
    return opens, min((parse_time_of_day(last) - opens) % DAY + timedelta(minutes=1), DAY)


def _run_window(text: str) -> str:
    edges_of(text)
    return text


RunWindow = Annotated[str, AfterValidator(_run_window)]
