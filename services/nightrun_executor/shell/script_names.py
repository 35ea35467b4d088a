"""Picks out the words of a command that may name the scripts that it runs. This is a guess, and it runs nothing."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from shlex import quote

from nightrun.model.values import GLOBAL_REFERENCE

_MOST_NAMES, _LONGEST = 64, 4096
_SEPARATORS = ";&|()`\n"
_TOKEN = re.compile(rf"""(?:\$\$\([\w.#-]+\)|"[^"\n]*"|'[^'\n]*'|[^\s{_SEPARATORS}<>'"])+|[{_SEPARATORS}]""")
_REFERENCE = re.compile(rf"{GLOBAL_REFERENCE.pattern}|\$([A-Za-z_]\w*)|\$\{{([A-Za-z_]\w*)\}}", re.ASCII)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.ASCII)
_BEFORE_A_NAME = re.compile(
    r"[-+0-9].*|[.!{]|if|then|elif|else|while|until|do|cd|pushd|source|exec|command|export"
    r"|(.*/)?(time|nohup|nice|env|timeout|sudo|(ba|da|k|z|c|tc)?sh|perl|python[0-9.]*)"
)
_LIKE_A_SCRIPT = re.compile(r".*\.((ba|k|z|c)?sh|py|pl|rb|awk)")


def script_names(command: str, values: Mapping[str, str]) -> list[str]:
    """As shell words, in which only variables expand. `values` are the globals. Folders after `cd` are among them."""
    return list(dict.fromkeys(islice(_names(command, values, {}), _MOST_NAMES)))


def _names(command: str, values: Mapping[str, str], assigned: dict[str, str]) -> Iterator[str]:
    is_first, previous = True, ""
    for token in _TOKEN.findall(command):
        word = token.replace('"', "").replace("'", "")
        if token in _SEPARATORS:
            is_first = True
        elif word != token and ("$(" in word or "`" in word or (is_first and re.fullmatch(r"-\w*c", previous))):
            yield from _names(word, values, assigned)
        elif is_first and (assignment := _ASSIGNMENT.fullmatch(word)):
            assigned[assignment[1]] = _shell_word(assignment[2], values, assigned)
        elif _LIKE_A_SCRIPT.fullmatch(word) or (is_first and not _BEFORE_A_NAME.fullmatch(word)):
            is_first = False
            yield _shell_word(word, values, assigned)
        previous = word


def _shell_word(word: str, values: Mapping[str, str], assigned: Mapping[str, str]) -> str:
    word, at = re.sub(r"^~(?=/|$)", "$HOME", word), 0
    pieces: list[str] = []
    for found in _REFERENCE.finditer(word):
        name = found[found.lastindex or 0]
        is_global = found[0].startswith("$$")
        value = quote(values.get(name, "")) if is_global else assigned.get(name, f'"${{{name}-}}"')
        pieces += quote(word[at : found.start()]), value
        at = found.end()
    pieces.append(quote(word[at:]))
    return "".join(pieces) if sum(map(len, pieces)) <= _LONGEST else "''"
