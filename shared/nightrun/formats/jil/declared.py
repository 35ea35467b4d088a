"""What machines and resources have in common: statements insert, update and delete them before they are defined."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, TypeVar

from nightrun.errors import did_you_mean
from nightrun.formats.common.findings import Findings
from nightrun.formats.jil.pairs import Pair, Statement

T = TypeVar("T")


class Declared:
    noun: ClassVar[Literal["machine", "resource"]]
    keys: ClassVar[Sequence[str]]

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    def given(self, name: str, statement: Statement) -> dict[str, Pair]:
        for pair in statement.pairs:
            if pair.key not in self.keys:
                self.error(name, pair, "unknown-key", f"unknown attribute{did_you_mean(pair.key, self.keys)}")
        return {pair.key: pair for pair in statement.pairs if pair.value}

    def parsed(self, name: str, pair: Pair | None, parse: Callable[[str], T]) -> T | None:
        """None if the attribute is absent, or faulty and now reported."""
        if pair and pair.value:
            try:
                return parse(pair.value)
            except ValueError as error:
                self.error(name, pair, "bad-value", str(error))
        return None

    def error(self, name: str, pair: Pair, code: str, message: str) -> None:
        self.findings.error(pair.place, code, f"{self.noun} {name}: {pair.key}: {message}")

    def not_inserted(self, name: str, head: Pair) -> None:
        message = f"{head.key}: no insert_{self.noun} before it in these files defines {name}"
        if head.key.startswith("delete"):
            cure = "so it has no effect; to remove one that is loaded, give the statement to `jil`"
            self.findings.warning(head.place, "unsupported", f"{message}, {cure}")
        else:
            self.findings.error(head.place, "not-in-files", message)
