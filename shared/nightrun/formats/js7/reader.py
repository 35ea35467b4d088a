"""Reads JS7's files. A file's name names its workflow or lock."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Place, Source
from nightrun.formats.common.validation import KeyPath, define, is_valid_name
from nightrun.formats.js7.instructions import Compiler
from nightrun.formats.js7.jobs import JobDraft, read_job
from nightrun.formats.js7.preparation import parameters_of
from nightrun.formats.js7.tree import Node, root_of

_KINDS = (".workflow.json", ".lock.json")
_OTHERS = tuple(f".{kind}.json" for kind in ("schedule", "calendar", "noticeboard", "jobresource", "fileordersource"))
_CHANGE_NOTHING = ("TYPE", "path", "version", "versionId", "documentationName", "documentationPath", "calendarPath")
_MAX_ERRORS = 10
_PERCENTAGE = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?)\s*%")


class Js7Reader:
    suffixes: tuple[str, ...] = (*_KINDS, *_OTHERS)

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def recognises(self, name: str, text: str) -> bool:
        return name.endswith(".json") and '"instructions"' in text and '"TYPE"' in text

    def read(self, source: Source, text: str) -> bool:
        file = PurePath(source.name).name
        suffix = next((each for each in self.suffixes if file.lower().endswith(each)), ".json")
        if suffix in _OTHERS:
            message = f"JS7's {suffix} files are not supported, and this one was left out"
            self._findings.warning(Place(source), "unsupported", message)
            return True
        if not text.strip():
            return False
        name, root = file[: -len(suffix)], root_of(text)
        if suffix == ".lock.json":
            limit = root.get(int, "limit")
            lock = {"description": root.get(str, "title"), "max_shared": 1 if limit is None else limit}
            self._define("locks", name, lock, Place(source, root.line))
        else:
            self._workflow(source, name, root)
        return True

    def finish(self) -> None:
        """Each file stands alone."""

    def _workflow(self, source: Source, name: str, root: Node) -> None:
        zone, listed = root.get(str, "timeZone") or "UTC", root.child("jobs")
        root.need(list, "instructions")
        compiler = Compiler(name, zone, {job: read_job(listed.need(Node, job), zone) for job in listed.values})
        compiler.compile(root)
        parameters = parameters_of(root.child("orderPreparation", "orderRequirements"), compiler.reasons)
        if root.raw("jobResourceNames", "jobResourcePaths"):
            compiler.reasons.append("jobResourceNames is not supported")
        chain = {
            "description": root.get(str, "title"),
            "zone": zone,
            **parameters,
            "steps": compiler.steps,
            "unsupported": list(dict.fromkeys(compiler.reasons))[:20],
        }
        root.raw(*_CHANGE_NOTHING)
        self._ignore(Place(source, root.line), f"workflow {name}", root.unread())
        self._define("chains", name, chain, Place(source, root.line), compiler.lines)
        for job, draft in compiler.jobs.items():
            self._ignore(Place(source, draft.line), f"job {name}/{job}", draft.ignored)
            self._define("jobs", f"{name}/{job}", draft.data, Place(source, draft.line))
            self._note_percentage(Place(source, draft.line), f"job {name}/{job}", draft)

    def _note_percentage(self, place: Place, what: str, draft: JobDraft) -> None:
        given = str(draft.data.get("warn", {}).get("longer_than")).strip()
        if (found := _PERCENTAGE.fullmatch(given)) and (percent := float(found[1])) >= 100:
            message = (
                f"{what}: warnIfLonger {given} warns, as JS7's manual says, at {percent / 100 + 1:g} times "
                f"the mean. JS7 itself warns at {percent / 100:g} times the mean: for that, write {percent - 100:g}%"
            )
            self._findings.note(place, "percentage", message)

    def _ignore(self, place: Place, what: str, keys: list[str]) -> None:
        if keys:
            self._findings.warning(place, "unsupported", f"{what}: not supported, and left out: {', '.join(keys)}")

    def _define(
        self, kind: str, name: str, data: dict[str, Any], place: Place, steps: Mapping[str, int] | None = None
    ) -> None:
        def locate(path: KeyPath) -> tuple[Place, str]:
            line = steps.get(str(path[1])) if steps and path[:1] == ("steps",) and len(path) > 1 else None
            return Place(place.source, line or place.line), ".".join(map(str, path))

        if is_valid_name(self._findings, kind, name, place) and self._findings.claim(kind, name, place):
            define(self._findings, kind, name, data, locate, most=_MAX_ERRORS)
