"""Characters that a word processor or a web page puts in place of those that a shell knows."""

import re
import unicodedata
from collections.abc import Iterator

from nightrun.model.job import FILE, Job, keys_with

_LOOKALIKE = re.compile(
    "(?P<quote>[\u2018-\u201f])|(?P<blank>[\u00a0\u2000-\u200a\u202f])|(?P<nothing>[\u00ad\u200b\u2060\ufeff])"
    r"|(?<!\S)(?P<dash>[\u2010-\u2015\u2212])(?=[A-Za-z-])"
)
_TEXTS = ("command", *keys_with(FILE))
_CURES = {
    "quote": "which is no quote to a shell: type a straight one",
    "blank": "which is no blank to a shell: type a plain space",
    "nothing": "which cannot be seen: type the text again",
    "dash": "which begins no option: type - or --",
}


def lookalikes_in(job: Job) -> Iterator[tuple[tuple[str, ...], str]]:
    """The first in its command, in each of its paths and at an end of each variable: the key, and what to say."""
    for key in _TEXTS:
        if (text := getattr(job, key)) and not text.isascii() and (found := _LOOKALIKE.search(text)):
            yield (key,), _described(found)
    if job.watch and (found := _LOOKALIKE.search(job.watch.file)):
        yield ("watch", "file"), _described(found)
    for name, value in job.env.items():
        # Inside a value, it may be prose.
        if found := _LOOKALIKE.match(value) or _LOOKALIKE.match(value, max(len(value) - 1, 0)):
            yield ("env", name), _described(found)


def _described(found: re.Match[str]) -> str:
    name, near = unicodedata.name(found[0]).lower(), found.string[max(found.start() - 20, 0) : found.end() + 20]
    article = "an" if name[0] in "aeiou" else "a"
    return f"{near!r} has {article} {name} (U+{ord(found[0]):04X}), {_CURES[str(found.lastgroup)]}"
