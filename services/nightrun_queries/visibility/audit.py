"""Which entries of the audit trail a team reads."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from nightrun.reports.access import AuditEntry
from nightrun.rights.commands import Subject
from nightrun_queries.visibility.sight import Sight

_KINDS = {
    "job": "jobs",
    "from": "jobs",
    "jobs": "jobs",
    "chain": "chains",
    "board": "boards",
    "event": "events",
    "channel": "channels",
}
_NAME_IS_OF = {"set": "globals", "unset": "globals", "agent": "agents"}


class TeamsAudit:
    """Those by its own people or jobs, and those about its own things."""

    def __init__(self, sight: Sight, own_ids: tuple[str, ...]) -> None:
        """`own_ids` are what the stored ids of its own people's commands begin with."""
        self._sight, self._own_ids = sight, own_ids
        self._judged: dict[Subject, set[bool]] = {}

    def shown(self, entry: AuditEntry, changed: Iterable[Subject]) -> AuditEntry | None:
        """One that is about others' things as well says only who gave which command, and when."""
        job, is_of_a_run, _ = entry.actor.partition(" (run ")
        if entry.id.startswith(self._own_ids) or (is_of_a_run and self._sight.reads.has("jobs", job)):
            return entry
        named = _subjects({"command": entry.command, "job": entry.job, **entry.fields})
        are_own: set[bool] = set()
        for subject in chain(named, changed):
            are_own |= self._are_own(subject)
            if len(are_own) > 1:
                break
        if are_own == {True}:
            return entry
        return entry.model_copy(update={"fields": {}, "comment": None, "message": None}) if True in are_own else None

    def _are_own(self, subject: Subject) -> set[bool]:
        if subject not in self._judged:
            kind, name = subject
            names = self._sight.jobs_meant(name) if kind == "jobs" else [name]
            self._judged[subject] = {self._sight.reads.has(kind, each) for each in names}
        return self._judged[subject]


def _subjects(command: dict[str, Any]) -> Iterator[Subject]:
    """From what the trail keeps of a command, which is not enough to parse it again."""
    for key, kind in {**_KINDS, "name": _NAME_IS_OF.get(command.get("command", ""))}.items():
        given = command.get(key)
        names = given if isinstance(given, list) else [given]
        yield from ((kind, name) for name in names if kind and isinstance(name, str))
    if "/" in (unit := command.get("unit", "")):
        yield "resources", unit.partition("/")[0]
    if isinstance(action := command.get("action"), dict):
        yield from _subjects(action)
