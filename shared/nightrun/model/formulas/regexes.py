"""Regular expressions, on RE2: it never backtracks, so no pattern can hang a service."""

import re
from functools import lru_cache
from typing import Any

from nightrun.model.formulas.values import FormulaError, bounded
from nightrun.model.values import MAX_TEXT

_MAX_WORK = 50_000_000
"""The size of a pattern's program times the characters that it reads, which is RE2's worst case."""
_IN_REPLACEMENT = re.compile(r"\\(.)|\$([0-9])|\$\{(\w+)\}|([^\\$]+)|.", re.DOTALL)


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    import re2  # Here, as loading it would slow the start of every command.

    options = re2.Options()
    options.log_errors, options.max_mem = False, 2**20
    try:
        return re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise FormulaError(f"the pattern {pattern[:50]!r} cannot be used: {str(cause)[:100]}") from None


def _afford(regex: Any, characters: int) -> None:
    if regex.programsize * characters > _MAX_WORK:
        raise FormulaError(f"the pattern {regex.pattern[:50]!r} is too much work for so long a text")


def whole_match(text: str, pattern: str) -> Any:
    _afford(regex := compiled(pattern), len(text))
    return regex.fullmatch(text)


def replace_whole(text: str, pattern: str, replacement: str) -> str:
    if not (found := whole_match(text, pattern)):
        raise FormulaError(f"{text[:50]!r} does not match {pattern[:50]!r}")
    return _filled(replacement, found)


def replace_all(text: str, pattern: str, replacement: str) -> str:
    _afford(regex := compiled(pattern), read := len(text))
    result, end = "", 0
    for found in regex.finditer(text):
        result = bounded(result + text[end : found.start()] + _filled(replacement, found))
        end = found.end()
        # Each search may read all that is left.
        _afford(regex, read := read + len(text) - end + 100 * len(replacement))
    return bounded(result + text[end:])


def _filled(replacement: str, found: Any) -> str:
    """As Java does it: `$1` and `${name}` are groups, and a backslash takes the next character as it is."""
    text = ""
    for escaped, number, name, plain in _IN_REPLACEMENT.findall(replacement):
        group = int(number) if number else found.re.groupindex.get(name)
        if not (escaped or plain) and (group is None or group > found.re.groups):
            raise FormulaError(f"the replacement {replacement[:50]!r} names a group that the pattern lacks")
        if len(text := text + (escaped or plain or found.group(group) or "")) > MAX_TEXT:
            break
    return bounded(text)
