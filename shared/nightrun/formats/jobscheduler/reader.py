"""Reads the XML files of a live folder. A file's path names its object, and its ending gives the kind."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nightrun.copies import copied
from nightrun.formats.common.findings import Findings, singular
from nightrun.formats.common.limits import MAX_XML_ERRORS
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.common.validation import define, is_valid_name
from nightrun.formats.jobscheduler.capacity import read_lock, read_process_class
from nightrun.formats.jobscheduler.chains import read_chain, read_order
from nightrun.formats.jobscheduler.draft import Draft
from nightrun.formats.jobscheduler.jobs import read_job
from nightrun.formats.jobscheduler.references import Spellings, settle
from nightrun.formats.jobscheduler.run_time import read_schedule
from nightrun.formats.jobscheduler.tree import Element, root_of
from nightrun.formats.jobscheduler.vocabulary import unknown_words
from nightrun.model.chain import chain_and_id, order_name


class _Type(NamedTuple):
    kind: str
    read: Callable[[Draft, Element], None]
    wrapper: str | None = None


_TYPES = {
    "job": _Type("jobs", read_job),
    "job_chain": _Type("chains", read_chain),
    "order": _Type("orders", read_order),
    "lock": _Type("locks", read_lock, "locks"),
    "process_class": _Type("queues", read_process_class, "process_classes"),
    "schedule": _Type("schedules", read_schedule),
}
_MAX_WRAPPED = 100
_NO_FINDINGS = Findings()


class LiveFolderReader:
    suffixes = tuple(f".{tag}.xml" for tag in _TYPES)

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._sound: list[Draft] = []
        self._orders: list[tuple[Draft, bool]] = []
        """With whether each is sound. Their names wait for their chains' spelling."""

    def takes(self, path: Path) -> bool:
        return path.name.lower().endswith(self.suffixes)

    def read(self, path: Path, root: Path) -> None:
        if self._findings.memo is None:
            for draft, sound in self._drafts_in(path, root):
                self._add(draft, sound=sound)
            return
        for kept, sound in self._findings.once(("xml", str(path), str(root)), partial(self._to_keep, path, root)):
            draft = copied(kept)
            draft.findings = self._findings
            self._add(draft, sound=sound)

    def _to_keep(self, path: Path, root: Path) -> list[tuple[Draft, bool]]:
        """Without the findings, which would keep a whole reading alive for each file."""
        return [(replace(draft, findings=_NO_FINDINGS), sound) for draft, sound in self._drafts_in(path, root)]

    def _drafts_in(self, path: Path, root: Path) -> Iterator[tuple[Draft, bool]]:
        """Each with whether it is sound."""
        self._findings.looks_at(path)
        if not self.takes(path):
            raise Fault(0, "no-definitions", f"the name of an XML file must end in one of {', '.join(self.suffixes)}")
        if re.search("[\ud800-\udfff]", str(path.relative_to(root))):
            raise Fault(0, "bad-name", "its path is not UTF-8 text, so it cannot be a name: rename it")
        stem, tag, _ = path.name.rsplit(".", 2)
        tag, folder = tag.lower(), "/".join(path.parent.relative_to(root).parts)
        place = Place(Source.at(path))
        draft = Draft(self._findings, _TYPES[tag].kind, posixpath.join(folder, stem), place, path, root, folder)
        try:
            top = root_of(path)
            unknown = list(islice(unknown_words(top), MAX_XML_ERRORS))
            objects = _objects(draft, top, tag)
        except Fault as fault:
            self._report(draft, fault)
            yield draft, False
            return
        for element, message in unknown:
            self._report(draft, Fault(element.line, "unknown-key", message))
        for draft, element in objects:
            try:
                if not unknown:
                    _TYPES[tag].read(draft, element)
                yield draft, not unknown
            except Fault as fault:
                self._report(draft, fault)
                yield draft, False

    def finish(self) -> None:
        if not (self._sound or self._orders):
            return
        chains = Spellings(self._findings, "chains")
        for draft, sound in self._orders:
            chain, order_id = chain_and_id(draft.name)
            if order_id:
                draft.name = order_name(chains.of(chain), order_id)
            self._claim(draft, sound)
        settle(self._findings, self._sound)
        for draft in self._sound:
            reasons = list(dict.fromkeys(draft.reasons))[:20]
            if draft.kind == "schedules":
                for reason in reasons:
                    message = f"schedule {draft.name}: {reason}; what uses it will fail"
                    self._findings.warning(draft.place, "unsupported", message)
            elif reasons:
                draft.data["unsupported"] = reasons
            said = self._findings.memo and (draft.kind, draft.name, draft.place, repr((draft.data, draft.lines)))
            self._findings.once(said, partial(self._define, draft))

    def _define(self, draft: Draft) -> None:
        define(self._findings, draft.kind, draft.name, draft.data, draft.locate, most=MAX_XML_ERRORS)

    def _add(self, draft: Draft, *, sound: bool) -> None:
        if draft.kind == "orders":
            self._orders.append((draft, sound))
        elif self._claim(draft, sound):
            for name, data in draft.helpers.items():
                kind = "jobs" if draft.kind == "chains" else "chains"
                self._claim(replace(draft, kind=kind, name=name, data=data, lines={}, reasons=[]), sound)

    def _claim(self, draft: Draft, sound: bool) -> bool:
        """A broken file keeps its name, so that the files that refer to it are not blamed."""
        naming = draft.kind, draft.name, draft.place
        claimed = is_valid_name(self._findings, *naming) and self._findings.claim(*naming)
        if claimed and sound:
            self._sound.append(draft)
            if draft.holidays:
                name, data = draft.holidays
                own = replace(draft, kind="calendars", name=name, data=data, lines={}, reasons=[], holidays=None)
                self._claim(own, sound)
        return claimed

    def _report(self, draft: Draft, fault: Fault) -> None:
        message = f"{singular(draft.kind)} {draft.name}: {fault}"
        self._findings.error(Place(draft.place.source, fault.line), fault.code, message)


def _objects(draft: Draft, top: Element, tag: str) -> list[tuple[Draft, Element]]:
    def named(element: Element, name: str) -> tuple[Draft, Element]:
        place = Place(draft.place.source, element.line)
        return replace(draft, name=name, place=place, data={}, lines={}, reasons=[], helpers={}), element

    if top.tag == _TYPES[tag].wrapper:
        if not 0 < len(wrapped := top.below(tag)) <= _MAX_WRAPPED:
            raise Fault(top.line, "bad-value", f"<{top.tag}> holds from 1 to {_MAX_WRAPPED} of <{tag}>")
        return [named(element, draft.reference(element.get("name")) or draft.name) for element in wrapped]
    if top.tag != tag:
        raise Fault(top.line, "bad-value", f"a .{tag}.xml file holds <{tag}>, not <{top.tag}>")
    stem = draft.name.rpartition("/")[2]
    expected = {"name": stem}
    if tag == "order":
        if "," not in stem and (chain := draft.reference(top.get("job_chain"))):
            return [named(top, order_name(chain, top.get("id") or stem))]
        expected = dict(zip(("job_chain", "id"), chain_and_id(stem), strict=True))
        if not expected["id"]:
            raise Fault(0, "bad-name", "an order's file is named CHAIN,ID.order.xml")
    for key, value in expected.items():
        if (written := top.get(key)) and written.rpartition("/")[2].lower() != value.lower():
            raise Fault(top.line, "conflict", f'{key}="{written}" must agree with the file\'s name, which says {value}')
    return [named(top, draft.name)]
