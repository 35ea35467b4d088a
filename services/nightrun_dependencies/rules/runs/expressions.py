"""Works out, when a run is submitted, what its definition or its `start` left to an expression or a time of day."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from nightrun import rel
from nightrun.clock import instant, wall_time
from nightrun.errors import Refused
from nightrun.model.job import Job
from nightrun.model.submission import parse_start_time
from nightrun.model.times.days import in_range
from nightrun.model.times.window import WindowReference, without_partition
from nightrun.model.values import MAX_NAME
from nightrun_dependencies.rules.state.night import Night


def context_of(state: Night, job: Job, params: dict[str, str]) -> rel.Context:
    """Of the run that is about to be submitted."""
    return rel.Context(state.now, job.zone or state.zone, job.params | params, state.counted("run") + 1)


def resolved(job: Job, context: rel.Context) -> Job:
    if rel.is_expression(job.window):
        job = job.model_copy(update={"window": window_of(job.window, context)})
    if isinstance(job.max_priority, str):
        value = _evaluate("max_priority", job.max_priority, context)
        number = Decimal(value) if isinstance(value, str) and value.strip().isdecimal() else value
        if not isinstance(number, Decimal) or not 1 <= number <= 100:
            raise Refused(f"max_priority {job.max_priority} gives {str(value)[:50]}, not a number from 1 to 100")
        job = job.model_copy(update={"max_priority": int(number)})
    return job


def window_of(window: WindowReference | None, context: rel.Context) -> WindowReference | None:
    if not isinstance(window, str) or not rel.is_expression(window):
        return window
    name = _evaluate("window", window, context)
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise Refused(f"window {window} gives {str(name)[:50]!r}, not a window's name")
    return without_partition(name)


def start_time(text: str, context: rel.Context) -> tuple[datetime, bool]:
    """The instant, and whether a time of day had passed and so means tomorrow."""
    value = _evaluate("the start time", text, context) if rel.is_expression(text) else text
    zone = ZoneInfo(context.zone)
    try:
        when = value if isinstance(value, datetime) else parse_start_time(str(value))
        in_range(when.year if isinstance(when, datetime) else context.now.year)
    except ValueError as error:
        raise Refused(f"the start time {text}: {error}") from None
    if isinstance(when, datetime):
        return (when.astimezone(UTC) if when.tzinfo else instant(when, zone)), False
    today = datetime.combine(wall_time(context.now, zone), time()) + when
    has_passed = instant(today, zone) < context.now.replace(microsecond=0)
    return instant(today + timedelta(days=has_passed), zone), has_passed


def _evaluate(what: str, text: str, context: rel.Context) -> rel.Value:
    try:
        return rel.evaluate(text, context)
    except ValueError as error:
        raise Refused(f"{what} {text[:200]}: {error}") from None
