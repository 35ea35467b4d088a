"""Where definitions have names, and of what. A test fails for a new field that may hold one and is not listed."""

from collections.abc import Callable
from functools import cache
from typing import Any, get_args

from nightrun.formats.maps import texts
from nightrun.formats.maps.names import Renamer, Space
from nightrun.model.boards import with_names
from nightrun.model.capacity import Provider, Queue, Resource
from nightrun.model.chain import Chain, NewOrder, StandingOrder, Step, chain_and_id, order_name
from nightrun.model.channels import Rule
from nightrun.model.estate import Definitions
from nightrun.model.exit_orders import ExitOrder
from nightrun.model.job import FILE, Job, keys_with
from nightrun.model.kept import kept_attributes
from nightrun.model.teams import Team
from nightrun.model.times.calendar import Calendar
from nightrun.model.times.schedule import Schedule, Times
from nightrun.model.times.window import Window
from nightrun.model.values import Frozen
from nightrun.model.watch import Watch
from nightrun.rel import is_expression

PLACES: dict[type[Frozen], dict[str, str]] = {
    Definitions: {
        **{kind: kind for kind in ("jobs", "agents", "queues", "locks", "resources", "chains", "orders")},
        **{kind: kind for kind in ("schedules", "calendars", "windows", "channels", "teams", "boards")},
    },
    Job: {
        "box": "jobs",
        **dict.fromkeys(("condition", "box_success", "box_failure"), "condition"),
        **dict.fromkeys(("on_event", "overdue_event"), "events"),
        **dict.fromkeys(("command", *keys_with(FILE), "chk_files"), "shell"),
        **dict.fromkeys(("agent", "agents"), "machine"),
        **dict.fromkeys(("locks", "shared_locks"), "locks"),
        **dict.fromkeys(("resources", "keep_resources"), "resources"),
        "window": "window",
        "skip_on": "calendars",
        "owner": "owners",
        "queue": "queues",
        "jil": "attribute",
    },
    Watch: {"file": "shell", "owner": "owners"},
    Schedule: {"use": "schedules", "replaces": "schedules", "calendar": "calendars", "exclude": "calendars"},
    Times: {"calendar": "calendars"},
    Calendar: dict.fromkeys(("holidays", "cycle", "based_on", "except_calendars"), "calendars"),
    Window: dict.fromkeys(("include", "only", "excluded"), "window"),
    Queue: {"window": "window", "providers": "agents"},
    Provider: {"window": "window"},
    Resource: {"agents": "agents", "per_agent": "agents"},
    Chain: {"queue": "queues", "window": "window"},
    Step: {"job": "jobs", "locks": "locks", "post": "boards", "expect": "expectation"},
    ExitOrder: {"chain": "chains"},
    NewOrder: {"chain": "chains"},
    StandingOrder: {"window": "window"},
    Rule: {"when": "selector", "to": "channels"},
    Team: {key: f"{key}*" for key in Team.model_fields if key in get_args(Space)},
}
"""By model and field: a section of the map, one with `*` for patterns, or a form that `Places.text` knows.

In a mapping, it is of the keys.
"""


class Clash(Exception):
    """Two keys of a mapping that have different values would get the same name."""


class Places:
    def __init__(self, rename: Renamer, defined: Definitions) -> None:
        self._rename, self._defined = rename, defined
        self.reads_globals = True

    def text(self, form: Any, text: str) -> str:
        rename, defined = self._rename, self._defined
        match form:
            case None:
                return text
            case "condition":
                return texts.in_condition(rename, text)
            case "shell":
                return texts.in_shell_text(rename, text) if self.reads_globals else text
            case "expectation":
                return with_names(text, lambda name: rename("boards", name))
            case "selector":
                return texts.in_selector(rename, text)
            case "attribute":
                ((key, value),) = kept_attributes([text])
                return f"{key}: {self.attribute(key, value)}"
            case "machine":
                return rename("queues" if text in defined.queues else "agents", text)
            case "window" if is_expression(text):
                return text
            case "window":
                return rename(
                    "calendars" if text in defined.calendars and text not in defined.windows else "windows", text
                )
            case "orders":
                chain, order_id = chain_and_id(text)
                return order_name(rename("chains", chain), order_id) if order_id else text
            case _ if form.endswith("*"):
                return rename.pattern(form[:-1], text)
        space: Space = form
        return rename(space, text)

    def attribute(self, key: str, value: str) -> str:
        return texts.in_attribute(self._rename, lambda name: self.text("machine", name), key, value)

    def renamed(self, value: Any, form: str | None = None) -> Any:
        """The result is not validated. Raises Clash."""
        if isinstance(value, str):
            return self.text(form, value)
        if isinstance(value, Frozen):
            forms, old = PLACES.get(type(value), {}), vars(value)
            new = {key: self.renamed(old[key], forms.get(key)) for key in _worth_a_look(type(value)) if old[key]}
            changes = {key: each for key, each in new.items() if each != old[key]}
            return value.model_copy(update=changes) if changes else value
        if isinstance(value, tuple):
            items = tuple(self.renamed(item, form) for item in value)
            return tuple(dict.fromkeys(items)) if form and items != value else items
        if isinstance(value, dict):
            return self._keys_renamed(value, lambda key: self.text(form, key))
        return value

    def _keys_renamed(self, mapping: dict[Any, Any], new_key: Callable[[str], str]) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        for key, value in mapping.items():
            if result.setdefault(new := new_key(key), value := self.renamed(value)) != value:
                raise Clash(f"two entries that differ would both be named {new}")
        return result


@cache
def _worth_a_look(model: type[Frozen]) -> tuple[str, ...]:
    """The fields that are names, or may have a model inside."""
    plain = (str, int, bool, str | None, int | None)
    forms = PLACES.get(model, {})
    return tuple(key for key, field in model.model_fields.items() if key in forms or field.annotation not in plain)
