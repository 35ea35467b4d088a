"""Prints definitions as YAML that loads back to the same."""

import re
from io import StringIO
from typing import Any

import yaml

from nightrun.model.estate import Definitions

_QUICK_EMITTER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_BEYOND_THE_BMP = re.compile("[\U00010000-\U0010ffff]")
_LONG_KEY = 120
_TEXT = "tag:yaml.org,2002:str"
_MAPPING = yaml.MappingStartEvent(None, None, True, flow_style=False), yaml.MappingEndEvent()
_SEQUENCE = yaml.SequenceStartEvent(None, None, True, flow_style=False), yaml.SequenceEndEvent()


def bodies_of(definitions: Definitions) -> dict[str, dict[str, Any]]:
    """By kind and name, without the keys that have their default."""
    return {
        kind: {name: each.model_dump(mode="json", exclude_defaults=True) for name, each in named.items()}
        for kind, named in definitions
    }


def write_yaml(definitions: Definitions) -> str:
    sections: dict[str, Any] = bodies_of(definitions)
    sections["notify"] = [rule for listed in sections["notify"].values() for rule in listed.get("rules", ())]
    filled = {kind: section for kind, section in sections.items() if section} or {"jobs": {}}
    return _Document(filled).text()


class _Document:
    """Goes straight to YAML's events, as PyYAML's nodes would take five times as long as all the rest."""

    def __init__(self, root: object) -> None:
        self._dumper = yaml.SafeDumper(StringIO())
        self._texts: dict[str, yaml.Event] = {}
        self._suits_libyaml = True
        """It spells an emoji, a text that ends in a blank line, and a long or odd key otherwise than PyYAML."""
        self._events: list[yaml.Event] = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
        self._add(root)
        self._events += yaml.DocumentEndEvent(), yaml.StreamEndEvent()

    def text(self) -> str:
        emitter = _QUICK_EMITTER if self._suits_libyaml else yaml.SafeDumper
        text: str = yaml.emit(self._events, Dumper=emitter, allow_unicode=True, width=2**30)
        return text

    def _add(self, value: Any) -> None:
        events = self._events
        if isinstance(value, str):
            events.append(self._texts.get(value) or self._text(value))
        elif isinstance(value, dict):
            events.append(_MAPPING[0])
            for key, inner in value.items():
                if not (key and key.isprintable() and len(key.encode()) < _LONG_KEY):
                    self._suits_libyaml = False
                events.append(self._texts.get(key) or self._text(key))
                self._add(inner)
            events.append(_MAPPING[1])
        elif isinstance(value, list):
            events.append(_SEQUENCE[0])
            for inner in value:
                self._add(inner)
            events.append(_SEQUENCE[1])
        else:
            node = self._dumper.represent_data(value)
            events.append(yaml.ScalarEvent(None, None, (True, False), node.value))

    def _text(self, text: str) -> yaml.Event:
        """Only double quotes keep every control character and every kind of line break."""
        style = None if text.isprintable() else "|" if text.replace("\n", "").isprintable() else '"'
        if text == "\n" or text.endswith("\n\n") or (not text.isascii() and _BEYOND_THE_BMP.search(text)):
            self._suits_libyaml = False
        may_be_plain = self._dumper.resolve(yaml.ScalarNode, text, (True, False)) == _TEXT  # type: ignore[no-untyped-call]
        event = self._texts[text] = yaml.ScalarEvent(None, _TEXT, (may_be_plain, True), text, style=style)
        return event
