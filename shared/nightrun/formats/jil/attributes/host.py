"""The attributes that a try's host must meet: free disk space, and limits on its processes."""

import re

from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.attributes.converters import Rule, is_off, runs_without
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.pairs import Pair
from nightrun.model.process_limits import RESOURCES, soft_and_hard

_SPACE = re.compile(r'\s*("[^"]+"|[^\s"]+)\s+([0-9]{1,9})(?:\s*([KMG]?B|[KMG]))?(?:\s*,|\s+|\Z)', re.IGNORECASE)
_BYTES = {"B": 1, "K": 2**10, "M": 2**20, "G": 2**30}
_LIMIT = re.compile(r"""\s*(\w)\s*=\s*["']?\s*(\w+(?:\s*,\s*\w+\b(?!\s*=))?)\s*["']?\s*,?""")


def _or_cannot_run(rule: Rule) -> Rule:
    """A form that only another system knows keeps one job from starting, and not the estate from loading."""

    def guarded(draft: Draft, pair: Pair) -> None:
        if draft.is_box or is_off(pair):
            runs_without("on a box it has no effect")(draft, pair)
            return
        try:
            rule(draft, pair)
        except ValueError as error:
            draft.cannot_run(f"{pair.key} in this form is not supported ({error})", pair)

    return guarded


@_or_cannot_run
def chk_files(draft: Draft, pair: Pair) -> None:
    text, at, wanted = values.text(pair.value).strip(), 0, dict[str, int]()
    while at < len(text):
        if not (found := _SPACE.match(text, at)) or re.match(r'"?[A-Za-z]:', found[1]):
            raise ValueError(f"expected a Unix path and kilobytes at {text[at:][:40]!r}")
        path, size = values.text(found[1]), int(found[2]) * _BYTES[(found[3] or "K")[0].upper()]
        wanted[path], at = max(-(-size // 1024), wanted.get(path, 0)), found.end()
    draft.set("chk_files", wanted, pair)


@_or_cannot_run
def ulimit(draft: Draft, pair: Pair) -> None:
    text, at = values.text(pair.value).strip(), 0
    while at < len(text):
        if not (found := _LIMIT.match(text, at)) or found[1].lower() not in RESOURCES:
            raise ValueError(f'expected one of {", ".join(RESOURCES)} and ="SOFT,HARD" at {text[at:][:40]!r}')
        draft.add("ulimit", {found[1].lower(): soft_and_hard(found[2])}, pair)
        at = found.end()
