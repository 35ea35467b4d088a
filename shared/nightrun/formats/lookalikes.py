"""Characters that a word processor or a web page puts in place of those that a shell knows."""

import re
import unicodedata
from collections.abc import Iterator

from nightrun.model.job import Job

_LOOKALIKE = re.compile(
    "(?P<quote>[\u2018-\u201f])|(?P<blank>[\u00a0\u2000-\u200a\u202f])|(?P<nothing>[\u00ad\u200b\u2060\ufeff])"
    r"|(?<!\S)(?P<dash>[\u2010-\u2015\u2212])(?=[A-Za-z-])"
)
_CURES = {
    "quote": "which is no quote to a shell: type a straight one",
    "blank": "which is no blank to a shell: type a plain space",
    "nothing": "which cannot be seen: type the text again",
    "dash": "which begins no option: type - or --",
}


def lookalikes_in(job: Job) -> Iterator[tuple[tuple[str, ...], str]]:
    """The first in its command and in each of its paths: the key, and what to say."""
    texts = {(key,): getattr(job, key) for key in ("command", "profile", "stdin", "stdout", "stderr")}
    for path, text in (*texts.items(), (("watch", "file"), job.watch and job.watch.file)):
        if text and not text.isascii() and (found := _LOOKALIKE.search(text)):
            name, near = unicodedata.name(found[0]).lower(), text[max(found.start() - 20, 0) : found.end() + 20]
            yield path, f"{near!r} has a {name} (U+{ord(found[0]):04X}), {_CURES[str(found.lastgroup)]}"
