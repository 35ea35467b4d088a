"""Instances, job types, blobs and the like. They have no effect here, and are kept for an export."""

import re
from itertools import count

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Place
from nightrun.formats.common.validation import define, is_valid_name
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.pairs import Statement
from nightrun.model.kept import kept_lines

KIND = "statements"


def noun_and_name(key: str) -> tuple[str, str]:
    noun, _, name = key.partition(" ")
    return noun, re.sub(r" #[0-9]+\Z", "", name) if noun == "blob" else name


class Others:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._drafts: dict[str, Draft] = {}

    def play(self, name: str, statement: Statement) -> None:
        head = statement.head
        verb, _, noun = head.key.partition("_")
        key, outcome = f"{noun} {name}", f"this statement about {name} has no effect, and is kept for an export"
        if verb == "insert":
            if noun == "blob" and key in self._drafts:  # A job may have several.
                key = next(each for number in count(2) if (each := f"{key} #{number}") not in self._drafts)
            self._insert(key, statement)
        elif key not in self._drafts:
            outcome = f"this statement about {name} has no effect; to change what is kept, give it to `jil`"
        elif verb == "update":
            self._drafts[key].assign(statement.pairs)
        else:
            for each in [each for each in self._drafts if noun_and_name(each) == (noun, name)]:
                del self._drafts[each]
                self._findings.release(KIND, each)
            return
        self._findings.warning(head.place, "unsupported", f"{head.key} is not supported, so {outcome}")

    def finish(self) -> None:
        for key, draft in self._drafts.items():
            lines = kept_lines((pair.key, pair.value) for pairs in draft.pairs.values() for pair in pairs)
            define(self._findings, KIND, key, {"jil": lines}, draft.locate)

    def _insert(self, key: str, statement: Statement) -> None:
        """Each team's file may declare the same instance. The last counts."""
        place = statement.head.place
        if key in self._drafts or self._claim(key, place):
            self._drafts[key] = Draft(key, place, self._findings)
            self._drafts[key].assign(statement.pairs)

    def _claim(self, key: str, place: Place) -> bool:
        return is_valid_name(self._findings, KIND, key, place) and self._findings.claim(KIND, key, place)
