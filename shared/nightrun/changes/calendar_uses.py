"""The calendars, windows and shared schedules without which a definition's runs would stop."""

from collections.abc import Iterator

from nightrun.model.estate import Definitions
from nightrun.model.times.schedule import Schedule
from nightrun.model.times.window import Window, WindowReference

USED_KINDS = ("calendars", "windows", "schedules")
USER_KINDS = ("jobs", "orders", "chains", "queues", *USED_KINDS)

_Key = tuple[str, str]
"""A definition's kind and name."""


def times_used(estate: Definitions, kind: str, name: str) -> Iterator[_Key]:
    """Only those that it names itself. What an expression will name is not known."""
    user = estate.of_kind(kind)[name]
    match kind:
        case "jobs" | "orders":
            yield from _of_schedule(user.schedule)
            yield from _of_window(estate, user.window)
            if kind == "jobs" and user.skip_on:
                yield "calendars", user.skip_on
        case "chains":
            yield from _of_window(estate, user.window)
        case "queues":
            for each in (user, *user.providers.values()):
                yield from _of_window(estate, each.window)
        case "windows":
            yield from _of_window(estate, user, name)
        case "schedules":
            yield from _of_schedule(user)
        case "calendars":
            yield from (("calendars", other) for other in (*user.names, user.cycle) if other)


def _of_schedule(schedule: Schedule | None) -> Iterator[_Key]:
    if schedule:
        yield from (("calendars", name) for name in schedule.calendars)
        if schedule.use:
            yield "schedules", schedule.use


def _of_window(estate: Definitions, reference: WindowReference | None, own_name: str | None = None) -> Iterator[_Key]:
    for name in reference.names if isinstance(reference, Window) else filter(None, [reference]):
        yield "windows" if name in estate.windows and name != own_name else "calendars", name
