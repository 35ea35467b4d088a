"""Builds elements that know their line from XML's events. ElementTree's do not, and it expands entities."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from nightrun.formats.common.files import bytes_of
from nightrun.formats.common.limits import MAX_XML_BYTES, MAX_XML_DEPTH, MAX_XML_ELEMENTS
from nightrun.formats.common.source import Fault

_XINCLUDE = "http://www.w3.org/2001/XInclude"
_TAKEN_WHOLE = ("script", "payload", "xml_payload")
"""Leaving out a part of these, or an include, would change what runs."""


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    content: list["Element | str"] = field(default_factory=list)

    def get(self, key: str) -> str | None:
        """JobScheduler's editor writes an empty attribute for one that is not set."""
        return self.attributes.get(key, "").strip() or None

    def children(self, *tags: str) -> Iterator["Element"]:
        return (part for part in self.content if isinstance(part, Element) and (not tags or part.tag in tags))

    def below(self, *path: str) -> list["Element"]:
        found = [self]
        for tag in path:
            found = [child for element in found for child in element.children(tag)]
        return found

    @property
    def text(self) -> str:
        return "".join(part for part in self.content if isinstance(part, str)).strip()


def root_of(path: Path) -> Element:
    data = bytes_of(path, MAX_XML_BYTES)
    marked = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if marked:
        # An editor that saves with a byte-order mark leaves the declaration as it was, so the mark decides.
        try:
            data = data.decode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-16").encode()
        except UnicodeDecodeError:
            raise Fault(1, "encoding", "the file is not in the encoding that its byte-order mark names") from None
    document = data.lstrip()
    blank_lines = len(re.findall(rb"\r\n?|\n", data[: len(data) - len(document)]))
    return _Builder("utf-8" if marked else None, blank_lines).build(document)


class _Builder:
    def __init__(self, encoding: str | None, lines_before: int) -> None:
        self.lines_before, self.count = lines_before, 0
        self.open = [Element("", {}, 0)]
        self.scopes: list[dict[str, str]] = [{}]
        """For each open element, the namespace of each prefix. Expat would refuse a prefix that is not declared."""
        self.root_namespace = ""
        self.parser = expat.ParserCreate(encoding)
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = lambda text: self.open[-1].content.append(text)
        self.parser.StartDoctypeDeclHandler = self._doctype

    def build(self, data: bytes) -> Element:
        try:
            self.parser.Parse(data, True)
        except expat.ExpatError as error:
            message = f"not valid XML: {expat.ErrorString(error.code)}{self._hint(error, data)}"
            raise Fault(error.lineno + self.lines_before, "syntax", message) from None
        except (LookupError, ValueError, Warning):
            raise Fault(self._line, "encoding", "its declared encoding cannot be read: save it as UTF-8") from None
        return next(self.open[0].children())

    def _hint(self, error: expat.ExpatError, data: bytes) -> str:
        reason = expat.ErrorString(error.code)
        if reason == expat.errors.XML_ERROR_INVALID_TOKEN:
            if data[self.parser.ErrorByteIndex :][:1].isascii():
                return "; values need straight quotes, and & or < in text must be &amp; or &lt;, or in <![CDATA[ ]]>"
            return "; a character is misplaced, or is not in the declared encoding (by default UTF-8)"
        if reason in (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_TAG_MISMATCH) and self.open[1:]:
            return f"; <{self.open[-1].tag}> of line {self.open[-1].line} is not closed"
        return ""

    @property
    def _line(self) -> int:
        return self.parser.CurrentLineNumber + self.lines_before

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.count += 1
        if len(self.open) > MAX_XML_DEPTH:
            raise Fault(self._line, "too-deep", f"elements are nested more than {MAX_XML_DEPTH} deep")
        if self.count > MAX_XML_ELEMENTS:
            raise Fault(self._line, "too-large", f"a file has at most {MAX_XML_ELEMENTS:,} elements")
        own = {key: value for key, value in attributes.items() if key != "xmlns" and ":" not in key}
        declared = {key[6:]: value for key, value in attributes.items() if key.partition(":")[0] == "xmlns"}
        self.scopes.append(self.scopes[-1] | declared if declared else self.scopes[-1])
        prefix, _, name = tag.rpartition(":")
        element, namespace = Element(name, own, self._line), self.scopes[-1].get(prefix, prefix)
        if self.count == 1:
            self.root_namespace = namespace
        if not self._is_foreign(name, namespace):
            self.open[-1].content.append(element)
        self.open.append(element)

    def _end(self, _: str) -> None:
        self.open.pop()
        self.scopes.pop()

    def _is_foreign(self, name: str, namespace: str) -> bool:
        """Whether it is another tool's, so that it can be left out with all that it holds."""
        is_ours = namespace in ("", self.root_namespace, _XINCLUDE) or "sos-berlin.com" in namespace
        return not (is_ours or name == "add_order" or self.open[-1].tag in _TAKEN_WHOLE)

    def _doctype(self, *_: object) -> None:
        raise Fault(self._line, "syntax", "a DOCTYPE is not read, as its entities could name other files: remove it")
