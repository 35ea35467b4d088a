"""Reads files and folders of definitions, in any format, into one load for `check` and `apply`."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from nightrun.checks.estate import check_estate
from nightrun.errors import NightrunError
from nightrun.formats.autocal.reader import AutocalReader
from nightrun.formats.common.archives import is_archive, members_of
from nightrun.formats.common.files import decoded, files_under, text_of
from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.limits import MAX_DEFINITIONS
from nightrun.formats.common.memo import Memo
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.jil.edits.updates import updated
from nightrun.formats.jil.parallel import read_in_parallel
from nightrun.formats.jil.reader import JilReader
from nightrun.formats.jobscheduler.reader import LiveFolderReader
from nightrun.formats.js7.reader import Js7Reader, is_yaml_workflow
from nightrun.formats.maps.loads import mapped
from nightrun.formats.maps.names import NameMap
from nightrun.formats.yaml.reader import YamlReader
from nightrun.garbage_collection import uncollected
from nightrun.model.estate import Load, Origin, Problem, Update


class Reader(Protocol):
    """One format. An instance sees all the files of a load that are in that format, in order."""

    suffixes: tuple[str, ...]
    """Endings of the names of its files, in lower case. A folder is searched for these."""

    def recognises(self, name: str, text: str) -> bool:
        """Whether a file that has no format's suffix is in this one."""

    def read(self, source: Source, text: str) -> bool:
        """False if the file holds only blanks and comments. May raise `Fault`."""

    def finish(self) -> None:
        """Defines whatever later files could still have changed."""


READERS: tuple[Callable[[Findings], Reader], ...] = (YamlReader, AutocalReader)
"""JIL's reader comes after these. It takes the files that none recognises, and explains what is wrong with them."""


def read(
    paths: Sequence[Path], names: NameMap | None = None, memo: Memo | None = None, *, may_fork: bool = False
) -> tuple[Load, list[Problem]]:
    """Never raises. A load that comes with an error is incomplete, and must not be applied.

    Rules that span definitions are left to `check_estate`.
    """
    reading = _Reading(memo)
    if may_fork:
        reading.read_ahead(paths)
    with suppress(Enough):
        for path in paths:
            reading.path(path)
        for reader in reading.readers:
            reader.finish()
        reading.live.finish()
        reading.update_own()
    load, problems = reading.findings.load(absolute(paths)), reading.findings.problems()
    load = load.model_copy(update={"parts": reading.js7.parts, "amended": reading.findings.amended})
    if names is None or reading.findings.errors:
        return load, problems
    load, of_names = mapped(load, names)
    return load, problems + as_named(of_names, paths)


def absolute(paths: Sequence[Path]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(Source.at(path).absolute for path in paths))


def suffixes() -> tuple[str, ...]:
    """Of the files that are read from a folder."""
    return _Reading(None).suffixes


class _Reading:
    def __init__(self, memo: Memo | None) -> None:
        self.findings = Findings(memo)
        self.js7, self.jil = Js7Reader(self.findings), JilReader(self.findings)
        self.readers: list[Reader] = [self.js7, *(reader(self.findings) for reader in READERS), self.jil]
        self.live = LiveFolderReader(self.findings)
        """Apart from the others, as it reads bytes, and names what it finds by its path."""
        self.suffixes = (*(end for reader in self.readers for end in reader.suffixes), *self.live.suffixes)
        self._had_content: dict[str, bool] = {}
        self._sources: dict[str, Source] = {}
        self._texts: dict[Path, str] = {}
        """Of the files that were read ahead."""

    def read_ahead(self, paths: Sequence[Path]) -> None:
        """`path` reports the files that this leaves out, as they cannot be read or have too many jobs."""
        jobs = 0
        for file in (file for path in paths for file in files_under(path, lambda *_: None)):
            if self._by_suffix(file) is self.jil:
                with suppress(Fault):
                    text = text_of(file)
                    if (jobs := jobs + text.lower().count("insert_job")) > MAX_DEFINITIONS:
                        break
                    self._texts[file] = text
        self.jil.scanned = read_in_parallel({Source.at(file): text for file, text in self._texts.items()})

    def path(self, path: Path) -> None:
        errors = self.findings.errors
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            files = list(files_under(path, self._report))
            found = [self._file(file, path) for file in files if self._takes(file)]
            for archive in filter(is_archive, files):
                message = "an archive in a folder may be an old copy, so it is not read: give it by name, or unpack it"
                self.findings.note(Place(Source.at(archive)), "not-read", message)
            complaint = f"this folder holds no definitions in files that end in {', '.join(self.suffixes)}"
        elif is_archive(path):
            found, complaint = [self._file(path, path.parent)], "this archive holds no file of a JS7 export"
        else:
            found, complaint = [self._file(path, path.parent)], "this file holds no definitions"
        if not any(found) and self.findings.errors == errors:
            self.findings.error(Place(Source.at(path)), "no-definitions", complaint)

    def update_own(self) -> None:
        """Plays the updates of what other formats define in this load. The rest wait for what is loaded."""
        findings = self.findings
        if not findings.updates:
            return
        own, updates, findings.updates = findings.load(()).definitions, findings.updates, []
        playable = []
        for update in updates:
            if any(update.name in own.of_kind(kind) for kind in update.kinds):
                playable.append(update)
            elif not any(findings.place_of(kind, update.name) for kind in update.kinds):
                findings.updates.append(update)
        result = updated(own, playable)
        for (kind, name), definition in result.definitions.items():
            if findings.place_of(kind, name) or findings.claim(kind, name, self._place(result.origins[kind, name])):
                findings.define(kind, name, definition)
        for problem in result.problems:
            report = findings.error if problem.severity == "error" else findings.warning
            report(self._place(problem), problem.code, problem.message)
        # As for any other fault, a hot folder then keeps the version that is in force.
        faulty = {(problem.file, problem.line) for problem in result.problems if problem.severity == "error"}
        for update in playable:
            for kind in update.kinds if (update.origin.file, update.origin.line) in faulty else ():
                findings.withdraw(kind, update.name)

    def _place(self, at: Origin | Problem) -> Place:
        return Place(self._sources[at.file], at.line)

    def _file(self, path: Path, root: Path) -> bool:
        source = Source.at(path)
        if source.absolute not in self._had_content:
            self._had_content[source.absolute], self._sources[source.absolute] = True, source
            try:
                if path.suffix.lower() == ".xml":
                    self.live.read(path, root)
                elif is_archive(path):
                    self._had_content[source.absolute] = self._archive(path)
                else:
                    self._had_content[source.absolute] = self._text(path, source, self._text_of(path))
            except Fault as fault:
                self._report(path, fault)
        return self._had_content[source.absolute]

    def _text_of(self, path: Path) -> str:
        def from_disk() -> str:
            self.findings.looks_at(path)
            return text_of(path)

        return self._texts.pop(path, "") or self.findings.once(("text", str(path)), from_disk)

    def _text(self, path: Path, source: Source, text: str) -> bool:
        is_js7 = is_yaml_workflow(path.name) and self.js7.recognises(path.name.lower(), text)
        reader = self.js7 if is_js7 else self._by_suffix(path) or self._by_content(path, text)
        return reader.read(source, text)

    def _archive(self, path: Path) -> bool:
        """A member is named as if its archive were a folder. Only JS7's are read."""
        found, others = False, []
        for name, data in members_of(path, lambda name: self._takes(Path(name))):
            member = path / name
            if self._by_suffix(member) is not self.js7 and not is_yaml_workflow(name):
                others.append(name)
                continue
            source = Source.at(member)
            self._sources[source.absolute] = source
            try:
                found |= self._text(member, source, decoded(data, member))
            except Fault as fault:
                self._report(member, fault)
        if found and others:
            message = f"only JS7's files are read from an archive, so these are left out: {', '.join(others[:10])}"
            self.findings.warning(Place(Source.at(path)), "unsupported", message)
        return found

    def _takes(self, path: Path) -> bool:
        return path.name.lower().endswith(self.suffixes)

    def _by_suffix(self, path: Path) -> Reader | None:
        name = path.name.lower()
        return next((reader for reader in self.readers if name.endswith(reader.suffixes)), None)

    def _by_content(self, path: Path, text: str) -> Reader:
        return next((reader for reader in self.readers if reader.recognises(path.name.lower(), text)), self.jil)

    def _report(self, path: Path, fault: Fault) -> None:
        self.findings.error(Place(Source.at(path), fault.line), fault.code, str(fault))


@uncollected()
def check(paths: Sequence[Path], names: NameMap | None = None) -> tuple[Load, list[Problem]]:
    """All that can be found without knowing what is loaded already."""
    load, problems = read(paths, names, may_fork=True)
    found = check_estate(load.definitions, load.origins, whole=False, now=datetime.now(UTC))
    problems += as_named([*found, *map(_needs_loaded, load.updates)], paths)
    return load, sorted(problems, key=lambda problem: (problem.file, problem.line))


@uncollected()
def load_or_refuse(paths: Sequence[Path], warnings: list[Problem] | None = None, names: NameMap | None = None) -> Load:
    load, problems = read(paths, names, may_fork=True)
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
