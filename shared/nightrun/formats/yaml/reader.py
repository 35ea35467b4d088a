"""Reads YAML into the model. It knows no key but `defaults` and `notify`: the rest come from the model's fields."""

import re
from functools import partial

from nightrun.errors import did_you_mean
from nightrun.formats.common.files import after
from nightrun.formats.common.findings import Findings, check_count
from nightrun.formats.common.shapes import shape_of
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.common.validation import define, is_valid_name, validate
from nightrun.formats.yaml.defaults import with_defaults
from nightrun.formats.yaml.nodes import locate, plain
from nightrun.formats.yaml.rules import define_rules
from nightrun.formats.yaml.tree import Mapping, Null, check_weight, documents
from nightrun.model.estate import KINDS, Definitions
from nightrun.model.times.schedule import NO_TRIGGER

_SECTIONS = ("defaults", *KINDS)
ANCHORS = "x-"
_OPENING = re.compile(rf"""---\s|%YAML|\{{|{ANCHORS}|["']?(?:{"|".join(_SECTIONS)})["']?\s*:""")
_COMMENTS = re.compile(r"(?:\s+|#[^\n]*){1,1000}")


class YamlReader:
    suffixes: tuple[str, ...] = (".yaml", ".yml")

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def recognises(self, name: str, text: str) -> bool:
        return name.endswith(".json") or _OPENING.match(text, after(_COMMENTS, text)) is not None

    def read(self, source: Source, text: str) -> bool:
        return self._findings.once(("yaml", source, text), lambda: self._read(source, text))

    def _read(self, source: Source, text: str) -> bool:
        check_count(text, "command:", 'command":')
        roots = documents(source, text, self._findings)
        filled = [(root, line) for root, line in zip(roots, roots.lines, strict=True) if not isinstance(root, Null)]
        if not filled:
            return False
        if len(filled) > 1:
            raise Fault(filled[1][1], "syntax", "a file holds one YAML document: remove the --- or split the file")
        root, line = filled[0]
        if not isinstance(root, Mapping):
            raise Fault(line, "bad-value", f"a file of definitions is made of the keys {', '.join(_SECTIONS)}")
        defaults = self._defaults(source, root)
        for key, line in root.lines.items():
            if key == "notify":
                define_rules(self._findings, root[key], Place(source, line))
            elif key in KINDS:
                self._section(key, root[key], Place(source, line), defaults if key == "jobs" else Mapping())
            elif key != "defaults" and not key.startswith(ANCHORS):
                hint = did_you_mean(key, _SECTIONS) or f"; the top level has {', '.join(_SECTIONS)}"
                self._findings.error(Place(source, line), "unknown-key", f"{key}: unknown key{hint}")
        return True

    def finish(self) -> None:
        """Each file is complete in itself."""

    def _defaults(self, source: Source, root: Mapping) -> Mapping:
        """The sound ones. A faulty one is reported here, and not again for every job."""
        written, sound = root.get("defaults", Null()), Mapping()
        if isinstance(written, Null):
            return sound
        place = Place(source, root.lines["defaults"])
        if not isinstance(written, Mapping):
            self._findings.error(place, "bad-value", "defaults: must be keys with values")
            return sound
        faulty = set()
        for path, code, message in validate("jobs", plain(written, shape_of(Definitions).at("jobs", "")))[1]:
            if path and code != "missing" and message != NO_TRIGGER:
                faulty.add(path[0])
                at, key = locate(place, written, path)
                self._findings.error(at, code, f"defaults: {key}: {message}")
        for key in written:
            if key not in faulty:
                sound.take(written, key)
        sound.weight = written.weight
        if isinstance(jobs := root.get("jobs"), Mapping):
            check_weight(root.weight + sound.weight * len(jobs), place.line)
        return sound

    def _section(self, kind: str, section: object, place: Place, defaults: Mapping) -> None:
        if isinstance(section, Null):
            return
        if not isinstance(section, Mapping):
            self._findings.error(place, "bad-value", f"{kind}: must be names, each with its keys beneath it")
            return
        shape = shape_of(Definitions).at(kind, "")
        for name, written in section.items():
            at = Place(place.source, section.lines[name])
            if is_valid_name(self._findings, kind, name, at) and self._findings.claim(kind, name, at):
                node = Mapping() if isinstance(written, Null) else written
                if defaults and isinstance(node, Mapping):
                    node = with_defaults(name, node, defaults)
                define(self._findings, kind, name, plain(node, shape), partial(locate, at, node))
