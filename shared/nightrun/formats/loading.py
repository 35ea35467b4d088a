"""Reading files for `check`, and for `apply`."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from nightrun.collector import uncollected
from nightrun.errors import NightrunError
from nightrun.formats.reader import read
from nightrun.model.checks import check_estate
from nightrun.model.estate import Load, Problem, Update


@uncollected()
def check(paths: Sequence[Path]) -> tuple[Load, list[Problem]]:
    """All that can be found without knowing what is loaded already."""
    load, problems = read(paths)
    found = check_estate(load.definitions, load.origins, whole=False, now=datetime.now(UTC))
    problems += as_named([*found, *map(_needs_loaded, load.updates)], paths)
    return load, sorted(problems, key=lambda problem: (problem.file, problem.line))


@uncollected()
def load_or_refuse(paths: Sequence[Path], warnings: list[Problem] | None = None) -> Load:
    load, problems = read(paths)
    if errors := [str(problem) for problem in problems if problem.severity == "error"]:
        raise NightrunError("\n".join([*errors, "Nothing was loaded."]))
    if warnings is not None:
        warnings += problems
    return load


def _needs_loaded(update: Update) -> Problem:
    at, noun = update.origin, update.noun
    message = f"update_{noun} {update.name}: it is not in these files, so this needs the loaded {noun}s"
    return Problem(file=at.file, line=at.line, severity="note", code="needs-loaded", message=message)


def as_named(problems: Iterable[Problem], paths: Sequence[Path]) -> list[Problem]:
    """Gives files the relative names that the user knows them by."""
    here = f"{Path.cwd()}/" if not all(path.is_absolute() for path in paths) else ""
    return [problem.model_copy(update={"file": problem.file.removeprefix(here)}) for problem in problems]
