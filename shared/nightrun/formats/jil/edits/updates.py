"""Plays a load's `update_` statements on definitions that no `insert_` of its JIL files made."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from nightrun.errors import Refused
from nightrun.formats.common.source import Place, Source
from nightrun.formats.common.validation import PASTED
from nightrun.formats.jil.edits.amend import amended_job
from nightrun.formats.jil.edits.editor import Editor, Edits, Key
from nightrun.formats.jil.pairs import Pair, Statement
from nightrun.formats.jil.script import Entry
from nightrun.model.estate import Definitions, Origin, Problem, Update
from nightrun.model.patterns import no_such_job


@dataclass
class Updated:
    definitions: Edits = field(default_factory=dict)
    origins: dict[Key, Origin] = field(default_factory=dict)
    """Of the last statement that changed each."""
    problems: list[Problem] = field(default_factory=list)

    def report(self, update: Update, severity: Literal["error", "warning"], message: str) -> None:
        at, message = update.origin, f"update_{update.noun} {update.name}: {message}"
        self.problems.append(Problem(file=at.file, line=at.line, severity=severity, code="update", message=message))


def updated(estate: Definitions, updates: Iterable[Update]) -> Updated:
    """The estate stays as it is."""
    result, editor = Updated(), None
    for update in updates:
        statement, warnings = _statement(update), list[str]()
        try:
            if update.noun != "job":
                editor = editor or Editor(estate, ())
                edits = editor.play(Entry(update.origin.line, statement.head.key, update.name), statement, warnings)
            elif job := result.definitions.get(("jobs", update.name)) or estate.jobs.get(update.name):
                edits = {("jobs", update.name): amended_job(update.name, job, statement, warnings, told=[PASTED])}
            else:
                # A suggestion for each of many would take minutes.
                raise no_such_job(update.name, estate.jobs if len(result.problems) < 10 else ())
        except Refused as refusal:
            result.report(update, "error", str(refusal))
            continue
        result.definitions |= edits
        result.origins |= dict.fromkeys(edits, update.origin)
        for warning in warnings:
            result.report(update, "warning", warning.removeprefix(f"{update.noun} {update.name}: "))
    return result


def _statement(update: Update) -> Statement:
    source = Source(update.origin.file, update.origin.file)
    pairs = [Pair(key, value, Place(source, line)) for key, value, line in update.attributes]
    return Statement(Pair(f"update_{update.noun}", update.name, Place(source, update.origin.line)), pairs)
