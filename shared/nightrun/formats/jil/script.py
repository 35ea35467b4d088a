"""Cuts a script into statements that stand or fall alone."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.source import Fault
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.keywords import SUBCOMMANDS
from nightrun.formats.jil.pairs import Pair, Statement
from nightrun.formats.jil.scanner import scan
from nightrun.formats.jil.spelling import SOURCE
from nightrun.formats.jil.statements import is_meant_as_subcommand, statements

_CUT_SHORT = "the script was not read beyond this statement"


@dataclass
class Entry:
    line: int
    subcommand: str = ""
    name: str = ""
    statement: Statement | None = None
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def entries_of(text: str) -> list[Entry]:
    text = ("\n" + text).replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")[1:]
    findings, entries = Findings(), [Entry(1)]
    by_head: dict[int, Entry] = {}

    def noting_heads() -> Iterator[Pair]:
        for pair in scan(SOURCE, text, findings):
            if pair.key in SUBCOMMANDS or is_meant_as_subcommand(pair.key):
                entries.append(_entry(pair))
                by_head[id(pair)] = entries[-1]
            yield pair

    try:
        for statement in statements(noting_heads(), findings):
            by_head[id(statement.head)].statement = statement
    except Fault as fault:
        entries[-1].errors.append(f"line {fault.line}: {fault}; {_CUT_SHORT}")
    except Enough:
        entries[-1].errors.append(_CUT_SHORT)
    lines = [entry.line for entry in entries]
    for problem in findings.problems():
        entry = entries[max(bisect_right(lines, problem.line) - 1, 0)]
        (entry.errors if problem.severity == "error" else entry.warnings).append(
            f"line {problem.line}: {problem.message}"
        )
    return entries if entries[0].errors else entries[1:]


def _entry(head: Pair) -> Entry:
    entry = Entry(head.place.line, head.key, head.value[:300])
    try:
        entry.name = values.name(head.value[:-6].strip() if cancels_override(head) else head.value)
    except ValueError as error:
        entry.errors.append(str(error))
    return entry


def cancels_override(head: Pair) -> bool:
    return head.key == "override_job" and [word.lower() for word in head.value.split()[1:][-1:]] == ["delete"]
