"""Looks at a hot folder's files, and reads them. The disk may hang, so call these functions in a thread."""

import hashlib
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from nightrun.formats.common.files import bytes_of
from nightrun.formats.common.limits import MAX_DEFINITIONS, MAX_FILE_BYTES
from nightrun.formats.common.memo import Memo
from nightrun.formats.common.source import Fault, Source
from nightrun.formats.load import read
from nightrun_gateway.rules.folders import Reading, problem_of
from nightrun_gateway.watching.debounce import version_of


def scan(folder: str) -> dict[str, str]:
    """Every file counts, whatever its name: a definition may include it."""
    found: dict[str, str] = {}
    seen: set[tuple[int, int]] = set()
    pending = [folder]
    while pending:
        path = pending.pop()
        try:
            status = os.stat(path)  # noqa: PTH116 (pathlib would make each look several times as dear)
            if not stat.S_ISDIR(status.st_mode):
                found[path] = f"{version_of(status)}:{status.st_ctime_ns}"
            elif (identity := (status.st_dev, status.st_ino)) not in seen:
                seen.add(identity)
                pending += [f"{path}/{name}" for name in os.listdir(path) if not name.startswith(".")]  # noqa: PTH208
        except OSError as error:
            found[path] = f"error {error.errno}"
    return found


def digests_of(paths: Collection[str]) -> dict[str, bytes]:
    """Of those that are regular files, can be read, and are not too large to hold definitions."""
    found = {}
    for path in paths:
        with suppress(Fault):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where it may not look)
                found[path] = hashlib.sha256(bytes_of(Path(path), MAX_FILE_BYTES)).digest()
    return found


def read_folder(folder: str, memo: Memo | None = None) -> Reading:
    path = Path(folder)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        return Reading(folder, problems=[problem_of(folder, "unreadable", "there is no such folder to be read")])
    load, problems = read([path], memo=memo)
    problems = [problem for problem in problems if problem.code != "no-definitions"]
    is_cut_short = any(problem.code == "too-many-errors" for problem in problems)
    if is_cut_short or any(len(origins) >= MAX_DEFINITIONS for origins in load.origins.values()):
        problems.append(problem_of(folder, "too-large", "it was not read to its end, so nothing is changed"))
    return Reading(folder, load, problems)


def note_unfinished(reading: Reading, found: Collection[str], moving: Collection[str]) -> None:
    """Holds back the files that are being written, and those that name such a file, as they may include it."""
    defining = {origin.file for origins in reading.load.origins.values() for origin in origins.values()}
    reading.moving = {Source.at(Path(path)).absolute for path in moving}
    if names := {os.fsencode(Path(path).name) for path in moving if path not in defining}:
        for file in defining:
            with suppress(OSError), Path(file).open("rb") as opened:
                content = opened.read(min(MAX_FILE_BYTES, os.fstat(opened.fileno()).st_size))
                if any(name in content for name in names):
                    reading.moving.add(file)
    for path in found:
        with suppress(OSError):
            if path not in defining and Path(path).stat().st_size == 0:
                reading.empty.add(path)
