"""Runs a JIL script on the definitions in force. Each statement stands alone, but many go in one `apply`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from nightrun.changes.plans import applied
from nightrun.errors import Refused
from nightrun.formats.jil.edits.amend import amended_job
from nightrun.formats.jil.edits.editor import Editor, Edits, Key
from nightrun.formats.jil.pairs import Statement
from nightrun.formats.jil.script import Entry, cancels_override
from nightrun.formats.jil.spelling import SOURCE
from nightrun.messages.commands import OVERRIDABLE, Apply, Override
from nightrun.messages.replies import FullReply
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, tests
from nightrun.model.estate import Definitions, Deletion, Load, Origin, Revision
from nightrun.model.rights import Rights
from nightrun.model.values import Frozen
from nightrun.rights.changes import scope_in
from nightrun_gateway.rules.removals import by_kind

Gone = dict[str, tuple[str, ...]]
Ask = Callable[[Apply | Override, Gone], FullReply]
_DONE = {"insert": "inserted", "update": "updated", "delete": "deleted", "rename": "renamed"}
_KINDS = {"job": ("jobs",), "box": ("jobs",), "machine": ("agents", "queues"), "resource": ("resources",)}


class Outcome(Frozen):
    line: int
    subcommand: str
    name: str
    accepted: bool
    message: str


@dataclass
class ScriptRun:
    estate: Definitions
    origins: dict[Key, Origin]
    marked: Collection[str]
    overrides: dict[str, dict[Any, Any]]
    ask: Ask
    rehearse: Ask | None = None
    """Answers as `ask` would, but changes nothing and leaves nothing in the audit trail."""
    rights: Rights = field(default_factory=lambda: Rights.of("admin"))

    def run(self, entries: Sequence[Entry]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for are_overrides, some in groupby(entries, lambda entry: entry.subcommand == "override_job"):
            if are_overrides:
                outcomes += map(self._override, some)
            else:
                outcomes += [outcome for batch in _batches(list(some)) for outcome in self._together(batch)]
        return outcomes

    def _together(self, entries: Sequence[Entry], *, is_doubtful: bool = False) -> list[Outcome]:
        """If they are refused, each half is tried. That search is rehearsed, as nobody made those attempts."""
        editor = Editor(self.estate, self.marked)
        edits: Edits = {}
        editors: dict[Key, int] = {}
        refusals: dict[int, str] = {}
        warnings = [list(entry.warnings) for entry in entries]
        for at, entry in enumerate(entries):
            try:
                if entry.subcommand == "rename_job":
                    self._refuse_if_overridden(entry.name)
                own = editor.play(entry, _statement(entry), warnings[at])
            except Refused as refusal:
                refusals[at] = self._withheld(entry) or str(refusal)
            else:
                edits |= own
                editors |= dict.fromkeys(own, at)
        # A definition that has an origin keeps it, so that `apply --prune` and its hot folder still know it.
        was = {("jobs", new): ("jobs", old) for old, new in editor.renamed.items()}
        origins = {
            key: (edits[key] and self.origins.get(was.get(key, key)))
            or Origin(file=SOURCE.absolute, line=entries[at].line)
            for key, at in editors.items()
        }
        rehearse = self.rehearse if is_doubtful and entries[1:] else None
        if edits and not (reply := self._apply(edits, origins, editor.renamed, rehearse)).accepted:
            if half := len(entries) // 2:
                halves = (entries[:half], entries[half:])
                return [outcome for some in halves for outcome in self._together(some, is_doubtful=True)]
            refusals[0] = _reason(reply, origins.values())
        elif edits:
            blamed = {(origin.file, origin.line): editors[key] for key, origin in origins.items()}
            for name in reply.starts:
                warnings[editors.get(("jobs", name), min(editors.values()))].append(f"the change has started {name}")
            for name in reply.moves_later:
                warnings[editors["jobs", name]].append(f"{name} changes its box when the boxes next start")
            for problem in reply.problems:
                if problem.severity == "warning" and (problem.file, problem.line) in blamed:
                    warnings[blamed[problem.file, problem.line]].append(problem.message)
        return [
            _outcome(entry, False, refusals[at])
            if at in refusals
            else _outcome(entry, True, _DONE[entry.subcommand.partition("_")[0]], warnings[at])
            for at, entry in enumerate(entries)
        ]

    def _withheld(self, entry: Entry) -> str | None:
        """What is wrong with an edit of another team's definition would tell something of that definition."""
        scope, noun = scope_in(self.estate, self.rights), entry.subcommand.partition("_")[2]
        keys = ((kind, entry.name) for kind in _KINDS.get(noun, ()) if entry.name in self.estate.of_kind(kind))
        return next((scope.lacks(*key) for key in keys if not scope.has(*key)), None)

    def _apply(
        self, edits: Edits, origins: dict[Key, Origin], renamed: dict[str, str], rehearse: Ask | None
    ) -> FullReply:
        put = {key: definition for key, definition in edits.items() if definition is not None}
        placed = {kind: {name: origins[kind, name] for name in names} for kind, names in by_kind(put).items()}
        gone = by_kind(key for key, new in edits.items() if new is None and key[1] in self.estate.of_kind(key[0]))
        deletions = tuple(Deletion(job=name, origin=origins["jobs", name]) for name in gone.get("jobs", ()))
        load = Load(definitions=Definitions.of(put), origins=placed, deletions=deletions, renamed=renamed)
        command = Apply(load=load, comment="jil")
        if rehearse and not (reply := rehearse(command, gone)).accepted:
            return reply
        if (reply := self.ask(command, gone)).accepted:
            self.estate = applied(self.estate, Revision(put=load.definitions, removed=gone))
            self.origins |= origins
        return reply

    def _override(self, entry: Entry) -> Outcome:
        warnings = list(entry.warnings)
        try:
            keys = self._overridden(entry, warnings)
            reply = self.ask(Override(job=entry.name, keys=keys), {})
        except Refused as refusal:
            return _outcome(entry, False, self._withheld(entry) or str(refusal))
        if reply.accepted:
            self.overrides[entry.name] = keys
        return _outcome(entry, reply.accepted, reply.message, warnings)

    def _refuse_if_overridden(self, name: str) -> None:
        for job, keys in self.overrides.items():
            tested = tests(parse_condition(keys["condition"]).condition) if keys.get("condition") else ()
            if (keys and job == name) or any(isinstance(test, JobTest) and test.subject == name for test in tested):
                raise Refused(f"the override of {job} would not follow a new name: cancel it first")

    def _overridden(self, entry: Entry, warnings: list[str]) -> dict[Any, Any]:
        statement = _statement(entry)
        if (job := self.estate.jobs.get(entry.name)) is None:
            raise Refused(f"there is no job named {entry.name}")
        if cancels_override(statement.head) == bool(statement.pairs):
            raise Refused("override_job takes either attributes or the word delete")
        pairs = [pair._replace(value="") if pair.value.upper() == "NULL" else pair for pair in statement.pairs]
        changed = amended_job(entry.name, job, Statement(statement.head, pairs), warnings)
        keys = {key for key, value in changed if value != getattr(job, key)} - {"jil"}
        if "unsupported" in keys and changed.unsupported:
            raise Refused("; ".join(changed.unsupported))
        if fixed := sorted(keys - set(OVERRIDABLE)):
            raise Refused(f"overriding a job's {', '.join(fixed)} is not supported: use update_job")
        return changed.model_dump(mode="json", include=keys)


def _reason(reply: FullReply, origins: Iterable[Origin]) -> str:
    """Without the places in files, as the outcome has the script's line, and without what only `apply` has."""
    reason = "; ".join(each.message for each in reply.problems if each.severity == "error") or reply.message
    for at in origins:
        reason = reason.replace(f"{at.file}:{at.line}: ", "")
    return reason.replace("or use --force", "or use `nightrun delete --force`")


def _batches(entries: list[Entry]) -> list[list[Entry]]:
    """Deletions go apart from the rest, and each rename alone, so that a name that is used again begins afresh."""

    def batch(entry: Entry) -> object:
        return id(entry) if entry.subcommand.startswith("rename") else entry.subcommand.startswith("delete")

    return [list(some) for _, some in groupby(entries, batch)]


def _statement(entry: Entry) -> Statement:
    if entry.errors or not entry.statement:
        raise Refused("; ".join(entry.errors))
    return entry.statement


def _outcome(entry: Entry, accepted: bool, message: str, warnings: Sequence[str] = ()) -> Outcome:
    message = "; warning: ".join([message, *warnings])
    return Outcome(line=entry.line, subcommand=entry.subcommand, name=entry.name, accepted=accepted, message=message)
