"""Renames all that a load defines, refers to, updates and deletes."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from nightrun.formats.common.findings import singular
from nightrun.formats.common.limits import MAX_ERRORS
from nightrun.formats.common.validation import validate
from nightrun.formats.maps.names import NameMap, Renamer
from nightrun.formats.maps.places import PLACES, Clash, Places
from nightrun.formats.maps.texts import PROPERTIES
from nightrun.model.estate import KINDS, Definitions, Deletion, Load, Origin, Problem, Update
from nightrun.model.job import DEFAULT_AGENT, Job
from nightrun.model.nesting import boxes_around
from nightrun.selectors import parse_selector

_SCHEDULERS_PROGRAM = re.compile(r"\b(?:sendevent|autorep|autostatus|nightrun)\s")
_NOUNS = {"job": "jobs", "machine": "machine", "resource": "resources"}


def mapped(load: Load, names: NameMap) -> tuple[Load, list[Problem]]:
    """A load that comes with an error must not be applied."""
    mapper = _Mapper(load, names)
    return mapper.load(), list(islice(dict.fromkeys(mapper.problems), MAX_ERRORS))


def source_of(paths: Sequence[str], names: NameMap) -> str | None:
    """Files that are loaded under two sets of names are two sources, or `--prune` of one would remove the other."""
    return f"map {names.source.absolute} of {', '.join(paths)}"[:4096] if names.renames_jobs else None


class _Mapper:
    def __init__(self, load: Load, names: NameMap) -> None:
        self._load, self._old, self._names = load, load.definitions, names
        self._rename = Renamer(names)
        self._places = Places(self._rename, self._old)
        self._chains_queues = {
            step.job: chain.queue for chain in self._old.chains.values() if chain.queue for step in chain.steps.values()
        }
        self.problems: list[Problem] = []

    def load(self) -> Load:
        definitions: dict[str, Any] = {kind: {} for kind in KINDS}
        origins: dict[str, dict[str, Origin]] = {kind: {} for kind in KINDS}
        for kind in KINDS:
            firsts: dict[str, str] = {}
            for name, definition in self._old.of_kind(kind).items():
                new_name, new = self._name(kind, name), self._definition(kind, name, definition)
                first = firsts.setdefault(new_name, name)
                if definitions[kind].setdefault(new_name, new) != new and kind == "agents":
                    self.problems.append(self._rename.collision("agents", first, name))
            origins[kind] = {self._name(kind, name): at for name, at in self._load.origins.get(kind, {}).items()}
        changes = {
            "definitions": Definitions.model_construct(**definitions),
            "origins": origins,
            "updates": tuple(map(self._update, self._load.updates)),
            "deletions": tuple(map(self._deletion, self._load.deletions)),
            "withdrawn": tuple(map(self._deletion, self._load.withdrawn)),
        }
        self.problems += [*self._rename.problems(), *self._names_in_commands(), *self._selectors_that_differ()]
        return self._load.model_copy(update=changes)

    def _deletion(self, deletion: Deletion) -> Deletion:
        return deletion.model_copy(update={"job": self._rename("jobs", deletion.job)})

    def _name(self, kind: str, name: str) -> str:
        if kind == "notify" and self._names.renames_jobs:
            return f"{name} by map {self._names.source.absolute}"
        return self._places.text(PLACES[Definitions].get(kind), name)

    def _definition(self, kind: str, name: str, old: Any) -> Any:
        self._places.reads_globals = not (isinstance(old, Job) and old.dialect == "jobscheduler")
        try:
            new = self._places.renamed(self._with_its_agent(name, old) if isinstance(old, Job) else old)
        except Clash as clash:
            self._report(kind, name, "error", "collision", f"with the map's names, {clash}")
            return old
        if new is old:
            return old
        valid, flaws = validate(kind, new.model_dump(mode="json", exclude_defaults=True), name)
        for path, code, message in flaws:
            self._report(kind, name, "error", code, ": ".join(["with the map's names", *map(str, path), message]))
        return valid or old

    def _with_its_agent(self, name: str, job: Job) -> Job:
        """Spells out the default agent where the job would run on it, if the map renames that."""
        if job.is_box or job.agent or job.agents or not self._names.entry_for("agents", DEFAULT_AGENT):
            return job
        old = self._old
        if any(old.resources[each].offered_by for each in job.resources if each in old.resources):
            return job
        boxes = (old.jobs[box].queue for box in boxes_around(job, old.jobs.get) if box in old.jobs)
        own = job.queue or next(filter(None, boxes), None)
        if queue := own or self._chains_queues.get(name):
            if queue in old.queues and old.queues[queue].providers:
                return job
            if not own or queue not in old.queues:
                message = f"it names no agent, and stays on {DEFAULT_AGENT} unless the queue {queue} has providers"
                self._report("jobs", name, "warning", "not-mapped", message)
                return job
        return job.model_copy(update={"agent": DEFAULT_AGENT})

    def _update(self, update: Update) -> Update:
        attributes = tuple((key, self._places.attribute(key, value), line) for key, value, line in update.attributes)
        name = self._places.text(_NOUNS[update.noun], update.name)
        return update.model_copy(update={"name": name, "attributes": attributes})

    def _names_in_commands(self) -> Iterator[Problem]:
        for name, job in self._old.jobs.items():
            if job.command and _SCHEDULERS_PROGRAM.search(job.command):
                words = re.findall(r"[\w.#/-]+", job.command)
                if other := next((word for word in words if self._rename.met["jobs"].get(word, word) != word), None):
                    message = f"its command names {other}, and a map renames nothing in a command but globals"
                    yield self._problem("jobs", name, "warning", "not-mapped", message)

    def _selectors_that_differ(self) -> Iterator[Problem]:
        """A pattern such as `'T%'` does not begin with the prefix `T_`, and so cannot follow it."""
        for name, rules in self._old.notify.items():
            for rule, below in zip(rules.rules, rules.layout, strict=False):
                if rule.when and (lost := self._chosen_otherwise(rule.when)):
                    message = f"with the map's names, this rule's patterns no longer choose the same: see {lost}"
                    problem = self._problem("notify", name, "warning", "not-mapped", message)
                    yield problem.model_copy(update={"line": problem.line + below})

    def _chosen_otherwise(self, when: str) -> str | None:
        for subject, pattern in re.findall(r"(\w+)\s+(?:NOT\s+)?(LIKE\s*'[^']*'(?:\s*ESCAPE\s*'.')?)", when, re.I):
            if subject in PROPERTIES:
                test = f"{subject} {pattern}"
                before, after = parse_selector(test), parse_selector(self._places.text("selector", test))
                for old, new in self._rename.met[PROPERTIES[subject]].items():
                    if before.matches({subject: old}) != after.matches({subject: new}):
                        return old
        return None

    def _report(self, kind: str, name: str, severity: Any, code: str, message: str) -> None:
        self.problems.append(self._problem(kind, name, severity, code, message))

    def _problem(self, kind: str, name: str, severity: Any, code: str, message: str) -> Problem:
        at = self._load.origins[kind][name]
        what = kind if kind == "notify" else f"{singular(kind)} {name}"
        return Problem(file=at.file, line=at.line, severity=severity, code=code, message=f"{what}: {message}")
