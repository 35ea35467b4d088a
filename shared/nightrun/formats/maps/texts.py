"""Renames what the small languages name: conditions, references to globals, selectors, patterns and JIL's values."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from nightrun.formats.jil.attributes import values
from nightrun.formats.maps.names import Renamer, Space
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import GlobalTest, Test, as_text, with_tests
from nightrun.model.values import GLOBAL_REFERENCE
from nightrun.selectors.tokens import Kind, Token, tokens_of

PROPERTIES: dict[str, Space] = {"job": "jobs", "chain": "chains", "agent": "agents"}
"""Those of a notification that are names."""
_WITH_GLOBALS = ("command", "profile", "std_in_file", "std_out_file", "std_err_file", "watch_file", "chk_files")
_ONE_NAME: dict[str, Space] = {"box_name": "jobs", "run_calendar": "calendars", "exclude_calendar": "calendars"}


def in_condition(rename: Renamer, text: str) -> str:
    """The jobs of another instance keep their names."""

    def renamed(test: Test) -> Test:
        if isinstance(test, GlobalTest):
            return replace(test, name=rename("globals", test.name))
        return test if test.instance else replace(test, job=rename("jobs", test.job))

    return as_text(with_tests(parse_condition(text).condition, renamed))


def in_shell_text(rename: Renamer, text: str) -> str:
    def renamed(found: re.Match[str]) -> str:
        old = "".join(found.groups(""))
        if (new := rename("globals", old)) == old:
            return found[0]
        return f"$${{{new}}}" if found[1] and not new.isidentifier() else found[0].replace(old, new)

    return GLOBAL_REFERENCE.sub(renamed, text)


def in_selector(rename: Renamer, text: str) -> str:
    for space, token, is_like, escape in reversed(list(_compared(tokens_of(text)))):
        old = str(token.value)
        new = _in_like(rename, space, old, escape) if is_like else old and rename(space, old)
        start = token.position - 1
        text = "'".join([text[:start], new.replace("'", "''"), text[start + len(token.text) :]])
    return text


def _compared(tokens: list[Token]) -> Iterator[tuple[Space, Token, bool, str]]:
    """Each string that is compared with a name, with whether it is LIKE's pattern, and its escape character."""
    subject = ""
    words = ["", *(token.text for token in tokens), "", ""]
    for at, token in enumerate(tokens):
        before, after, next_but_one = words[at], words[at + 2], words[at + 3]
        if token.kind is Kind.NAME:
            subject = token.text
        space = PROPERTIES.get(next_but_one if after in ("=", "<>") else subject)
        if space and token.kind is Kind.STRING and before != "ESCAPE":
            yield space, token, before == "LIKE", str(tokens[at + 2].value) if after == "ESCAPE" else ""


def _in_like(rename: Renamer, space: Space, pattern: str, escape: str) -> str:
    """A `_` at the beginning is taken for itself, as in `'PAY_%'`."""
    units = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    end = units.index("%") if "%" in units else len(units)
    old = "".join(unit[-1] for unit in units[:end])
    wildcard = "*" * (end < len(units))
    new = rename.pattern(space, old + wildcard).removesuffix(wildcard)
    same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old[::-1], new[::-1], strict=False))))
    head = (escape * (char in ("%", "_", escape)) + char for char in new[: len(new) - same])
    return "".join([*head, *units[end - same :]])


def in_attribute(rename: Renamer, machine: Callable[[str], str], key: str, value: str) -> str:
    """One of JIL's, as it is written. A faulty one stays as it is, to be reported when it is played."""
    if key in _WITH_GLOBALS:
        return in_shell_text(rename, value)
    if not (text := values.text(value)):
        return value
    if key in _ONE_NAME:
        return value.replace(text, rename(_ONE_NAME[key], text))
    if key == "owner":
        user, at, host = text.partition("@")
        return value.replace(text, rename("owners", user) + at + (host and rename("agents", host)))
    if key == "machine":
        return re.sub(r"""[^\s,"']+""", lambda found: machine(found[0]), value)
    if key == "resources":
        return re.sub(r"""(\(\s*"?)([^\s,()"]+)""", lambda found: found[1] + rename("resources", found[2]), value)
    if key in ("condition", "box_success", "box_failure"):
        with suppress(ValueError):
            if (new := in_condition(rename, text)) != parse_condition(text).text:
                return new
    return value
