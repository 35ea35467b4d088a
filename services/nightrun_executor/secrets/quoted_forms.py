"""How bash, ksh and dash spell a value in `set -x`, `set`, `export -p`, `declare -p` and `printf %q`."""

import re
from functools import lru_cache

_PLAIN = re.compile(rb"[\w@%+=:./#-]*")
_ASSIGNMENT = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*\+?==?(?=.)", re.DOTALL)
_NAMED = dict(zip(b"\a\b\t\n\v\f\r\x1b\\'", b"abtnvfrE\\'", strict=True))
_ASCII_ESCAPED, _ALL_ESCAPED = rb"[\x00-\x1f\x7f\\']", rb"[\x00-\x1f\x7f-\xff\\']"
_SPECIAL = rb"""[ !"$&'()*,;<>?\[\\\]^`{|}]"""


@lru_cache(maxsize=1024)
def forms_of(value: bytes) -> frozenset[bytes]:
    """The value itself, and each spelling without the quotes around it."""
    forms = _spellings(value)
    # Ksh opens its quotes after what looks like the beginning of an assignment.
    if found := _ASSIGNMENT.match(value):
        forms |= {found[0] + opening + rest for opening in (b"'", b"$'") for rest in _spellings(value[found.end() :])}
    return forms


def _spellings(value: bytes) -> frozenset[bytes]:
    if _PLAIN.fullmatch(value):
        return frozenset([value])
    in_single_quotes = (
        value.replace(b"'", rb"'\''"),
        re.sub(rb"'+", rb"""'"\g<0>"'""", value),
        re.sub(rb"'+", lambda run: b"'" + rb"\'" * len(run[0]) + b"'", value),
    )
    backslashed = (
        re.sub(special, rb"\\\g<0>", value) for special in (rb'[$`"\\]', _SPECIAL, _SPECIAL + rb"|(?<=[=:])~")
    )
    in_dollar_quotes = (
        re.sub(escaped, spell, value)
        for escaped in (_ASCII_ESCAPED, _ALL_ESCAPED)
        for spell in (_as_bash, _as_ksh, _as_mksh)
    )
    # Some shells leave out the empty quotes beside a quote that begins or ends the value.
    trimmed = (form.removeprefix(b"'").removesuffix(b"'") for form in in_single_quotes)
    return frozenset([value, *trimmed, *backslashed, *in_dollar_quotes])


def _as_bash(found: re.Match[bytes]) -> bytes:
    byte = found[0][0]
    return b"\\%c" % _NAMED[byte] if byte in _NAMED else b"\\%03o" % byte


def _as_ksh(found: re.Match[bytes]) -> bytes:
    if (byte := found[0][0]) in _NAMED and found[0] != b"\v":
        return _as_bash(found)
    is_before_digit = re.match(rb"[0-9A-Fa-f]", found.string[found.end() : found.end() + 1])
    return (b"\\x[%02x]" if is_before_digit else b"\\x%02x") % byte


def _as_mksh(found: re.Match[bytes]) -> bytes:
    return rb"\047" if found[0] == b"'" else _as_bash(found)
