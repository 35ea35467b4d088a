"""What the readers of one load have found so far: definitions, deletions and problems."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from nightrun.formats.common.limits import MAX_DEFINITIONS, MAX_ERRORS
from nightrun.formats.common.memo import Memo, Work
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.model.estate import KINDS, Definitions, Deletion, Load, Problem, Update

_MAX_MESSAGE = 600
T = TypeVar("T")


class Enough(Exception):
    """A limit of the whole load was reached, and has been reported."""


class Findings:
    def __init__(self, memo: Memo | None = None) -> None:
        self.memo = memo
        self._work: Work | None = None
        """The step that `once` is noting."""
        self.errors = 0
        self.deletions: list[Deletion] = []
        self.withdrawn: list[Deletion] = []
        self.updates: list[Update] = []
        self.amended: dict[str, dict[str, str]] = {}
        self._problems: dict[Problem, None] = {}
        self._places: dict[str, dict[str, Place]] = {kind: {} for kind in KINDS}
        self._definitions: dict[str, Any] = {kind: {} for kind in KINDS}

    def error(self, place: Place, code: str, message: str) -> None:
        self._report(place, "error", code, message)
        self.errors += 1
        if self.errors >= MAX_ERRORS:
            self._report(place, "error", "too-many-errors", f"reading stopped here, after {MAX_ERRORS:,} errors")
            raise Enough

    def warning(self, place: Place, code: str, message: str) -> None:
        self._report(place, "warning", code, message)

    def note(self, place: Place, code: str, message: str) -> None:
        self._report(place, "note", code, message)

    def take_problems(self) -> list[Problem]:
        """In the order in which they were found. They count here no longer."""
        problems, self._problems, self.errors = list(self._problems), {}, 0
        return problems

    def repeat(self, problems: Iterable[Problem], source: Source) -> None:
        """Reports what other findings have found in a file."""
        for problem in problems:
            report = {"error": self.error, "warning": self.warning, "note": self.note}[problem.severity]
            report(Place(source, problem.line), problem.code, problem.message)

    def once(self, key: Hashable, step: Callable[[], T]) -> T:
        """Takes a step, unless the memo has its outcome from the last reading. One that finds an error is not kept.

        The outcome must follow from `key` and from the files that the step gives to `looks_at`. The result is shared.
        """
        if self.memo is None:
            return step()
        if (known := self.memo.recall(key)) and self._redo(known):
            return cast("T", known.result)
        errors, work = self.errors, Work()
        self._work = work
        try:
            work.result = result = step()
        finally:
            self._work = None
        if self.errors == errors:
            self.memo.keep(key, work)
        return result

    def looks_at(self, path: Path) -> None:
        if self.memo and self._work:
            self._work.files[path] = self.memo.version_of(path)

    def _redo(self, work: Work) -> bool:
        """False if one of its claims might fail now."""
        for kind, name, _ in work.claims:
            if name in self._places[kind] or len(self._places[kind]) + len(work.claims) > MAX_DEFINITIONS:
                return False
        for kind, name, place in work.claims:
            self._places[kind][name] = place
        for kind, name, definition in work.definitions:
            self._definitions[kind][name] = definition
        for problem in work.problems:
            self._problems[problem] = None
        return True

    def claim(self, kind: str, name: str, place: Place) -> bool:
        """Takes a name for a definition; False if it was taken."""
        places = self._places[kind]
        if first := places.get(name):
            self.error(place, "duplicate", f"{singular(kind)} {name} is defined twice: at {first} and at {place}")
            return False
        if len(places) >= MAX_DEFINITIONS:
            self.error(place, "too-large", f"one load has at most {MAX_DEFINITIONS:,} {kind}")
            raise Enough
        places[name] = place
        if self._work:
            self._work.claims.append((kind, name, place))
        return True

    def place_of(self, kind: str, name: str) -> Place | None:
        return self._places[kind].get(name)

    def definition(self, kind: str, name: str) -> Any:
        return self._definitions[kind].get(name)

    def names(self, kind: str) -> list[str]:
        return list(self._places[kind])

    def release(self, kind: str, name: str) -> None:
        del self._places[kind][name]

    def define(self, kind: str, name: str, definition: object) -> None:
        """Gives a claimed name its validated definition."""
        self._definitions[kind][name] = definition
        if self._work:
            self._work.definitions.append((kind, name, definition))

    def withdraw(self, kind: str, name: str) -> None:
        """The definition has turned out faulty. Its name stays claimed."""
        self._definitions[kind].pop(name, None)

    def load(self, paths: tuple[str, ...]) -> Load:
        """A faulty definition has an origin and nothing else, so that others are not blamed for naming it."""
        return Load.model_construct(
            paths=paths,
            definitions=Definitions.model_construct(None, **self._definitions),
            origins={kind: {name: at.origin for name, at in places.items()} for kind, places in self._places.items()},
            deletions=tuple(self.deletions),
            withdrawn=tuple(each for each in self.withdrawn if each.job not in self._places["jobs"]),
            updates=tuple(self.updates),
        )

    def problems(self) -> list[Problem]:
        return sorted(self._problems, key=lambda problem: (problem.file, problem.line))

    def _report(self, place: Place, severity: Literal["error", "warning", "note"], code: str, message: str) -> None:
        if len(message) > _MAX_MESSAGE:
            # The cause follows the quoted value, so it is the middle that goes.
            message = f"{message[: _MAX_MESSAGE // 2]} ... {message[-_MAX_MESSAGE // 2 :]}"
        if not message.isprintable():
            message = "".join(char if char.isprintable() else repr(char)[1:-1] for char in message)
        problem = Problem(file=place.source.name, line=place.line, severity=severity, code=code, message=message)
        self._problems[problem] = None
        if self._work:
            self._work.problems.append(problem)


def check_count(text: str, *spellings: str) -> None:
    """Refuses a file by the word that marks each job in it, as parsing up to the limit would take many seconds."""
    if sum(map(text.lower().count, spellings)) > MAX_DEFINITIONS:
        raise Fault(0, "too-large", f"one load has at most {MAX_DEFINITIONS:,} jobs, and this file alone has more")


def singular(kind: str) -> str:
    return kind.removesuffix("s")
