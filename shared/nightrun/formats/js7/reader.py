"""Reads JS7's files. A file's name names its object, and the objects of one load may refer to each other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache, partial
from itertools import count, product
from pathlib import PurePath
from typing import Any, NamedTuple

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.common.validation import KeyPath, define, is_valid_name
from nightrun.formats.js7 import schedules
from nightrun.formats.js7.boards import board_of
from nightrun.formats.js7.calendars import calendar_of, with_plain_dates
from nightrun.formats.js7.file_sources import source_of
from nightrun.formats.js7.instructions import Compiler
from nightrun.formats.js7.jobs import JobDraft, formulas_of
from nightrun.formats.js7.parts import Parts
from nightrun.formats.js7.positions import Outline, route_of
from nightrun.formats.js7.preparation import parameters_of
from nightrun.formats.js7.tree import MAX_CHARACTERS, Node, from_yaml, last_part, root_of
from nightrun.formats.yaml.tree import documents
from nightrun.model.chain import order_name
from nightrun.model.times.schedule import parse_time_of_day

_YAML = (".workflow.yaml", ".workflow.yml")
_KINDS = {
    **{f".{kind}.json": kind for kind in ("workflow", "lock", "schedule", "calendar", "noticeboard")},
    **{f".{kind}.json": kind for kind in ("jobresource", "fileordersource", "script")},
    **dict.fromkeys((".workingdayscalendar.json", ".nonworkingdayscalendar.json"), "calendar"),
    ".includescript.json": "script",
    ".board.json": "noticeboard",
}
_PART_NOUNS = {"jobresource": "job resource", "script": "include script", "fileordersource": "file order source"}
PARTS = tuple(suffix for suffix, kind in _KINDS.items() if kind in _PART_NOUNS)
"""Of the files that define nothing themselves, but become part of a workflow."""
_INSTRUCTIONS = re.compile(r"""^(?:\{.*)?[ \t]*["']?instructions["']?[ \t]*:""", re.MULTILINE)
_CHANGE_NOTHING = ("TYPE", "path", "version", "versionId", "documentationName", "documentationPath", "calendarPath")
_ONLY_DESCRIBE = ("title", "name", "id", "itemRevision")
_MAX_ERRORS = 10
_PERCENTAGE = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?)\s*%")


class _File(NamedTuple):
    name: str
    place: Place
    root: Node | None
    """None if it could not be read."""


def is_yaml_workflow(name: str) -> bool:
    return name.lower().endswith(_YAML)


class Js7Reader:
    suffixes: tuple[str, ...] = tuple(_KINDS)

    def __init__(self, findings: Findings) -> None:
        self.parts: dict[str, set[str]] = {}
        """As `Load.parts`."""
        self._findings = findings
        self._files: defaultdict[str, list[_File]] = defaultdict(list)
        self._part_files: dict[tuple[str, str], _File] = {}
        self._outline_of = cache(self._outline)
        self._sources: defaultdict[str, list[tuple[Place, dict[str, Any]]]] = defaultdict(list)

    def recognises(self, name: str, text: str) -> bool:
        if is_yaml_workflow(name):
            return bool(_INSTRUCTIONS.search(text)) and not re.search(r"^(chains|defaults):", text, re.MULTILINE)
        return name.endswith(".json") and '"instructions"' in text and '"TYPE"' in text

    def read(self, source: Source, text: str) -> bool:
        file = PurePath(source.name).name
        suffix = next((each for each in (*_KINDS, *_YAML) if file.lower().endswith(each)), ".json")
        if not text.strip():
            return False
        kind, name, root = _KINDS.get(suffix, "workflow"), file[: -len(suffix)], None
        with self._reporting(source):
            if len(text) > MAX_CHARACTERS:
                raise Fault(0, "too-large", f"a JS7 file has at most {MAX_CHARACTERS:,} characters")
            root = self._yaml_root(source, text) if suffix in _YAML else root_of(text)
        found = _File(name, Place(source, root.line if root else 0), root)
        if kind in _PART_NOUNS and (first := self._part_files.setdefault((kind, name), found)) is not found:
            message = f"{_PART_NOUNS[kind]} {name} is defined twice: at {first.place} and at {found.place}"
            self._findings.error(found.place, "duplicate", message)
        self._files[kind].append(found)
        return True

    def finish(self) -> None:
        readers = {
            "jobresource": self._check_resource,
            "script": self._check_script,
            "fileordersource": self._file_source,
            "lock": self._lock,
            "calendar": self._calendar,
            "noticeboard": self._board,
            "workflow": self._workflow,
            "schedule": self._schedule,
        }
        for kind, reader in readers.items():
            for file in self._files[kind]:
                errors = self._findings.errors
                with self._reporting(file.place.source):
                    if file.root:
                        reader(file.name, file.place, file.root)
                        self._name_the_rest(kind, file.name, file.place.source, file.root)
                if kind in _PART_NOUNS and self._findings.errors > errors:
                    self._part_files[kind, file.name] = file._replace(root=None)
        for workflow in self._sources.keys() - {file.name for file in self._files["workflow"]}:
            for place, _ in self._sources[workflow]:
                message = f"its workflow {workflow} is not in these files, so no folder is watched: apply them together"
                self._findings.warning(place, "undefined-chain", message)

    def _name_the_rest(self, kind: str, name: str, source: Source, root: Node) -> None:
        what = f"{_PART_NOUNS.get(kind, kind)} {name}"
        root.pass_over(*_CHANGE_NOTHING, *_ONLY_DESCRIBE)
        for node in root.objects_read():
            self._ignore(Place(source, node.line), what, node.unread())
            for doubt in node.doubts.values():
                self._findings.warning(Place(source, node.line), "unquoted", f"{what}: {doubt}")

    @contextmanager
    def _reporting(self, source: Source) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self._findings.error(Place(source, fault.line), fault.code, str(fault))

    def _yaml_root(self, source: Source, text: str) -> Node:
        roots = documents(source, text, self._findings)
        if len(roots) != 1 or not isinstance(root := from_yaml(roots[0], roots.lines[0]), Node):
            raise Fault(1, "bad-value", "a JS7 file holds one object")
        return root

    def _check_resource(self, name: str, place: Place, root: Node) -> None:
        for listed in (root.child("env"), root.child("arguments", "variables", "settings")):
            formulas_of(listed, [], for_job=True)

    def _check_script(self, name: str, place: Place, root: Node) -> None:
        root.need(str, "script")

    def _part(self, user: Place, kind: str, name: str) -> Node | None:
        used = self.parts.setdefault(user.source.absolute, set())
        if (file := self._part_files.get((kind, name))) is None:
            return None
        if file.root is None:
            raise Fault(user.line, "bad-value", f"its {_PART_NOUNS[kind]} {name} has an error, at {file.place}")
        used.add(file.place.source.absolute)
        return file.root

    def _file_source(self, name: str, place: Place, root: Node) -> None:
        workflow, reasons = last_part(root.need(str, "workflowName", "workflowPath")), list[str]()
        source = source_of(root, reasons)
        for reason in reasons:
            self._findings.warning(place, "unsupported", f"file order source {name}: {reason}; it is not watched")
        if not reasons:
            self._sources[workflow].append((place, source))

    def _lock(self, name: str, place: Place, root: Node) -> None:
        limit = root.get(int, "limit")
        lock = {"description": root.get(str, "title"), "max_shared": 1 if limit is None else limit}
        self._define("locks", name, lock, place)

    def _calendar(self, name: str, place: Place, root: Node) -> None:
        # A controller's calendar only says how an order's id holds its date.
        if root.raw("orderIdPattern", "orderIdToDatePattern"):
            root.pass_over(*root.values)
        else:
            root.pass_over("type")
            self._define("calendars", name, with_plain_dates(calendar_of(root)), place)

    def _board(self, name: str, place: Place, root: Node) -> None:
        self._define("boards", name, board_of(root), place)

    def _workflow(self, name: str, place: Place, root: Node) -> None:
        source = place.source
        root.need(list, "instructions")
        lacks = Parts(partial(self._part, place), partial(formulas_of, for_job=True)).put_into(root)
        compiler = Compiler(name, root, self._outline_of)
        try:
            compiler.day_offset = parse_time_of_day(root.get(str, "dayOffset") or "00:00")
        except ValueError as error:
            raise root.fault(f"dayOffset: {error}") from None
        compiler.compile(root)
        parameters = parameters_of(root.child("orderPreparation", "orderRequirements"), compiler.reasons)
        for at, _ in (watched := self._sources.get(name, [])):
            self.parts.setdefault(source.absolute, set()).add(at.source.absolute)
        chain = {
            "description": root.get(str, "title"),
            "dialect": "js7",
            "zone": compiler.zone,
            **parameters,
            "steps": compiler.steps,
            "files": [each for _, each in watched],
            "unsupported": list(dict.fromkeys([*lacks, *compiler.reasons]))[:20],
        }
        self._define("chains", name, chain, place, compiler.lines)
        for job, draft in compiler.jobs.items():
            self._ignore(Place(source, draft.line), f"job {name}/{job}", draft.ignored)
            self._define("jobs", f"{name}/{job}", draft.data, Place(source, draft.line))
            self._note_percentage(Place(source, draft.line), f"job {name}/{job}", draft)

    def _outline(self, name: str) -> Outline | None:
        """From a copy, as the workflow may be read later, or be the one that asks. Its faults are told there."""
        if root := deepcopy(next((file.root for file in self._files["workflow"] if file.name == name), None)):
            with suppress(Fault):
                (compiler := Compiler(name, root, lambda _: None)).compile(root)
                return compiler.outline
        return None

    def _schedule(self, name: str, place: Place, root: Node) -> None:
        times = schedules.times_of(name, root)
        for calendar, data in times.calendars.items():
            self._define("calendars", calendar, data, place)
        if not (is_automatic := schedules.starts_by_itself(root) and bool(times.schedules)):
            lacking = "planOrderAutomatically or submitOrderToControllerWhenPlanned" if times.schedules else "periods"
            message = f"schedule {name} lacks {lacking}, so as in JS7 its orders start only when they are sent"
            self._findings.note(place, "not-scheduled", message)
        timings = times.schedules if is_automatic else [None]
        for workflow, (wish, node, order), timing in product(
            schedules.workflows_of(root), list(schedules.orders_of(name, root)), timings
        ):
            wishes = (order_name(workflow, wish if number == 1 else f"{wish}-{number}") for number in count(1))
            free = next(each for each in wishes if not self._findings.place_of("orders", each))
            reasons, is_forced = list[str](), node.get(bool, "forceJobAdmission", "forceAdmission")
            route = route_of(node.child("positions"), is_forced, partial(self._outline_of, workflow), reasons)
            data = order | route | {"schedule": timing, "unsupported": reasons}
            self._define("orders", free, data, Place(place.source, node.line))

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
