"""The file to which every try appends a line as it begins and as it ends. The order of lines is the order of events."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple


class Line(NamedTuple):
    word: str
    name: str
    """The job; for an errand, the command's id."""
    run: int
    attempt: int
    at: float


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[Line] = []
        self._ends: Counter[str] = Counter()
        self._offset = 0
        path.touch()

    def read(self) -> list[Line]:
        with self.path.open("rb") as file:
            file.seek(self._offset)
            *whole, _ = file.read().split(b"\n")
        for text in whole:
            self._offset += len(text) + 1
            word, name, run, attempt, at = text.decode().split()
            self.lines.append(Line(word, name, int(run), int(attempt), float(at)))
            self._ends[name] += word == "end"
        return self.lines

    def ends(self) -> Counter[str]:
        self.read()
        return self._ends

    def running(self) -> int:
        return len(self.read()) - 2 * self._ends.total()
