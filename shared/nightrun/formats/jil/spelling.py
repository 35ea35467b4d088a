"""Spells values so that the scanner reads them back."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.source import Fault, Source
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.keywords import KEYWORDS
from nightrun.formats.jil.scanner import BLOB, PLAIN_VALUE, scan

SOURCE = Source("jil", "jil")
_PLAIN = re.compile(r"[\w ,./$&|()=+>-]*")


def quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def as_value(text: str) -> str:
    return text if text and text == text.strip() == values.text(text) else quoted(text)


def as_name(name: str) -> str:
    return name if name.split() == [name] else quoted(name)


@lru_cache(maxsize=4096)
def as_assignment(name: str, value: str) -> str:
    in_quotes = quoted(value), f"'{value}'", f'"{value}"'
    # Nightrun would read it without quotes too, but for AutoSys a comma ends the value.
    in_order = (*in_quotes, value) if re.search(r"[,\s]", value) else (value, *in_quotes)
    spellings = [f"{name}={spelt}" for spelt in in_order]
    for spelt in (*spellings, *map(quoted, spellings)):
        with suppress(ValueError):
            if values.assignments(spelt) == {name: value} and written("envvars", spelt) is not None:
                return spelt
    return f"{name}={quoted(value)}"


def written(key: str, value: str) -> str | None:
    """What stands in a file for a pair's value; None if nothing can."""
    return spelt[0] if (spelt := spelling(key, value)) else None


@lru_cache(maxsize=4096)
def spelling(key: str, value: str) -> tuple[str, str] | None:
    """As it is written, and as it is then scanned."""
    if "\r" in value or "\n\ufeff" in value:
        return None
    if (key in KEYWORDS and PLAIN_VALUE.fullmatch(value) and not value[-1].isspace()) or _PLAIN.fullmatch(value):
        return value, value.strip()
    for spelt in _spellings(value):
        if (scanned := _scanned(key, spelt)) is not None and values.text(scanned) == values.text(value):
            return spelt, scanned
    return None


def _spellings(value: str) -> Iterator[str]:
    text = values.text(value)
    if value.startswith(BLOB):
        yield value
    for spelt in (value, quoted(text), f'"{text}"', text):
        if spelt.startswith('"'):
            yield spelt.replace("\\:", "\\\\:")
        yield spelt.replace(":", "\\:")


def _scanned(key: str, spelt: str) -> str | None:
    findings = Findings()
    try:
        # The second pair shows a quote or a comment that would run on into the lines below.
        pairs = list(scan(SOURCE, f'{key}: {spelt}\ngroup: "a" /**/', findings))
    except (Fault, Enough):
        return None
    is_whole = len(pairs) == 2 and (pairs[0].key, pairs[1].key, values.text(pairs[1].value)) == (key, "group", "a")
    return pairs[0].value if is_whole and not findings.problems() else None
