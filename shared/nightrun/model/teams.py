"""A team, and the names that are its own."""

import posixpath
import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from nightrun.model.values import Frozen, Label, Text


def _plain(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise ValueError("a team's name has 1 to 64 letters, digits and _ . -, and begins with a letter or digit")
    return name


def _absolute(folder: str) -> str:
    if not folder.startswith("/") or any(sign in folder for sign in "*?"):
        raise ValueError(f"{folder!r} must be a folder's whole path, which begins with / and is no pattern")
    return posixpath.normpath(folder)


TeamName = Annotated[str, AfterValidator(_plain)]
_one_or_more = BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)
Patterns = Annotated[tuple[Label, ...], _one_or_more, Field(max_length=100_000)]


class Team(Frozen):
    """Each list has names or patterns. What several teams list, they share."""

    description: Text | None = None
    jobs: Patterns = ()
    application: Patterns = ()
    """Chooses jobs by JIL's attribute of that name, as does `group`."""
    group: Patterns = ()
    chains: Patterns = ()
    """With their orders."""
    boards: Patterns = ()
    """The notice boards that its chains may post on and wait for."""
    agents: Patterns = ()
    owners: Patterns = ()
    """The accounts that its jobs may run as. With none, its jobs name no owner."""
    secrets: Patterns = ()
    """The variables and files that its jobs and channels may name as secrets."""
    globals: Patterns = ()
    events: Patterns = ()
    queues: Patterns = ()
    locks: Patterns = ()
    resources: Patterns = ()
    calendars: Patterns = ()
    schedules: Patterns = ()
    windows: Patterns = ()
    channels: Patterns = ()
    statements: Patterns = ()
    folders: Annotated[tuple[Annotated[Text, AfterValidator(_absolute)], ...], _one_or_more] = ()
    """On the gateway's host. A hot folder's files in them have the rights of the team's editor."""
