"""The attributes that say what a job competes for."""

import re
from bisect import bisect_left

from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.attributes.converters import label
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.pairs import Pair

_LAST_EXACT = 90
PRIORITY_STEPS = (*range(1, _LAST_EXACT + 1), 95, 99, 100, 150, 200, 500, 1000, 10_000, 100_000)
"""The last of JIL's priorities that becomes 100, 99, and so on down. All beyond become 1."""
_KEEP = {"Y": "on_failure", "N": "always", "A": None}
_REQUEST = re.compile(r"\(([^()]*)\)(?:\s*(?:and|&)\s*(?=\()|\Z)", re.IGNORECASE)


def priority_for(number: int) -> int:
    """Of JIL's priorities, the lowest goes first."""
    return 100 - bisect_left(PRIORITY_STEPS, number)


def priority(draft: Draft, pair: Pair) -> None:
    number = values.number(pair.value)
    if number > _LAST_EXACT:
        draft.kept.add(pair.key)
    if number:
        draft.set("priority", priority_for(number), pair)


def job_load(draft: Draft, pair: Pair) -> None:
    load = values.number(pair.value)
    if draft.is_box:
        label(draft, pair)
    elif load:
        draft.set("load", load, pair)
        draft.set("load_check", bool((given := draft.pair("priority")) and values.text(given.value).strip("0")), pair)


def resources(draft: Draft, pair: Pair) -> None:
    text, at = values.text(pair.value).strip(), 0
    asked: dict[str, int | str] = {}
    while at < len(text):
        if not (request := _REQUEST.match(text, at)):
            raise ValueError(f"expected (NAME, QUANTITY=N, FREE=Y), joined by AND, at {text[at:][:40]!r}")
        at = request.end()
        written, *parts = (part.strip() for part in request[1].split(","))
        if (name := values.name(written)) in asked:
            raise ValueError(f"{name} stands twice")
        options = {key.strip().upper(): value.strip().upper() for key, _, value in (p.partition("=") for p in parts)}
        if others := sorted(options.keys() - {"QUANTITY", "FREE"}):
            if not {"VALUE", "VALUEOP"}.issuperset(others):
                raise ValueError(f"{name} takes QUANTITY and FREE, not {others[0]!r}")
            draft.cannot_run(f"a real resource, which is measured on the machine ({name}), is not supported", pair)
            continue
        quantity, free = options.get("QUANTITY", "1"), options.get("FREE", "Y")
        if free not in _KEEP:
            raise ValueError(f"FREE must be Y, N or A, not {free!r}")
        if quantity != "ALL" and not re.fullmatch(r"0*[1-9][0-9]{0,8}", quantity):
            raise ValueError(f"QUANTITY must be ALL or a whole number from 1 to 999,999,999, not {quantity!r}")
        asked[name] = "all" if quantity == "ALL" else int(quantity)
        if keep := _KEEP[free]:
            draft.add("keep_resources", {name: keep}, pair)
    draft.set("resources", asked, pair)
