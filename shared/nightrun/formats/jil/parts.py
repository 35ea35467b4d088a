"""Cuts JIL into parts that can be read apart, and defines each job as its `insert_job` gives it.

Nothing here decides anything: the reader still plays all statements in order, and so finds what it would find alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.attributes.owners import COMMENTED_OWNER
from nightrun.formats.jil.jobs import define_job
from nightrun.formats.jil.pairs import Pair, Statement
from nightrun.formats.jil.scanner import scan
from nightrun.formats.jil.statements import statements
from nightrun.model.estate import Problem
from nightrun.model.job import Job

PART = 100_000
"""Characters."""


@dataclass
class Part:
    source: Source
    text: str
    line: int

    def scanned(self, findings: Findings) -> list[Statement]:
        return list(statements(scan(self.source, self.text, findings, self.line), findings))

    @cached_property
    def statements(self) -> list[Statement]:
        return self.scanned(Findings())


class Inserted(NamedTuple):
    """An `insert_job`, and what it comes to unless a later statement changes the job."""

    part: Part
    number: int
    name: str
    place: Place
    job: Job | None
    problems: list[Problem]

    @property
    def statement(self) -> Statement:
        return self.part.statements[self.number]


class Scanned(NamedTuple):
    statements: list[Statement | Inserted]
    warnings: list[Problem]


_Defined = tuple[str, int, Job | None, list[Problem]]
Outcome = tuple[list[Statement | _Defined], list[Problem]]


def parts_of(source: Source, text: str) -> Iterator[Part]:
    """A cut inside a comment or a quotation leaves that open, which is an error in the part before it."""
    start, line = 0, 1
    while start < len(text):
        end = text.find("\ninsert_job:", start + PART) + 1 or len(text)
        yield Part(source, text[start:end], line)
        start, line = end, line + text.count("\n", start, end)


def outcome_of(part: Part) -> Outcome | None:
    findings = Findings()
    try:
        found = part.scanned(findings)
        if findings.errors:
            return None
        warnings = findings.take_problems()
        return [_defined(each, findings) for each in found], warnings
    except (Fault, Enough):
        return None


def _defined(statement: Statement, findings: Findings) -> Statement | _Defined:
    if (name := _job_inserted_by(statement.head)) is None:
        return statement
    draft = Draft(name, statement.head.place, findings)
    draft.assign(statement.pairs)
    findings.withdraw("jobs", name)
    define_job(draft)
    return name, draft.place.line, findings.definition("jobs", name), findings.take_problems()


def _job_inserted_by(head: Pair) -> str | None:
    try:
        return values.name(head.value) if head.key == "insert_job" else None
    except ValueError:
        return None


def joined(outcomes: list[tuple[Part, Outcome | None]]) -> Scanned | None:
    whole = Scanned([], [])
    for part, outcome in outcomes:
        if outcome is None:
            return None
        whole.warnings.extend(outcome[1])
        for number, each in enumerate(outcome[0]):
            if isinstance(each, Statement):
                whole.statements.append(each)
            else:
                name, line, job, problems = each
                whole.statements.append(Inserted(part, number, name, Place(part.source, line), job, problems))
    # Another statement about the job, in any part, may give it the owner that is commented out.
    if outcomes[1:] and any(warning.code == COMMENTED_OWNER for warning in whole.warnings):
        names = [each.name if isinstance(each, Inserted) else values.text(each.head.value) for each in whole.statements]
        if len(set(names)) < len(names):
            return None
    return whole
