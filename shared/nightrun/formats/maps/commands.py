"""Renames what a command names, for the steps of a scenario."""

from typing import Any, TypeVar

from pydantic import BaseModel

from nightrun.errors import NightrunError
from nightrun.formats.maps.loads import mapped
from nightrun.formats.maps.names import NameMap, Renamer
from nightrun.formats.maps.places import Places
from nightrun.messages.commands import Apply, OnGlobal, SwitchAgent
from nightrun.model.estate import Definitions

FORMS = {
    **dict.fromkeys(("job", "jobs", "first", "parent", "skip"), "jobs*"),
    "chain": "chains",
    "board": "boards",
    "event": "events",
    "queue": "queues",
    "window": "window",
    "resources": "resources",
}
_Command = TypeVar("_Command", bound=BaseModel)


def mapped_command(command: _Command, names: NameMap) -> _Command:
    if isinstance(command, Apply):
        load, problems = mapped(command.load, names)
        if errors := [str(problem) for problem in problems if problem.severity == "error"]:
            raise NightrunError("\n".join(errors))
        return command.model_copy(update={"load": load})
    named = "globals" if isinstance(command, OnGlobal) else "agents" if isinstance(command, SwitchAgent) else None
    places, forms = Places(Renamer(names), Definitions()), FORMS | {"name": named}
    changes: dict[str, Any] = {key: places.renamed(value, forms[key]) for key, value in command if key in forms}
    if action := getattr(command, "action", None):
        changes["action"] = mapped_command(action, names)
    return command.model_copy(update=changes)
