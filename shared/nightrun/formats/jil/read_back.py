"""Reads what the writer has said, to find what JIL cannot say."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.limits import MAX_JIL_ATTRIBUTES
from nightrun.formats.common.source import Fault, Place
from nightrun.formats.common.support import with_unsupported_marked
from nightrun.formats.common.validation import validate
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.attributes.table import JOB_KEYS
from nightrun.formats.jil.jobs import fill_fields
from nightrun.formats.jil.pairs import Pair
from nightrun.formats.jil.reader import JilReader
from nightrun.formats.jil.spelling import SOURCE, spelling
from nightrun.model.job import Job
from nightrun.model.values import Frozen, defaults_of

_PLACE = Place(SOURCE)
WORD = re.compile(r"[\w./#-]+")


def read_back(kind: str, name: str, text: str) -> Frozen | None:
    reader = JilReader(findings := Findings())
    with suppress(Fault, Enough):
        reader.read(SOURCE, text)
        reader.finish()
    return None if findings.errors else findings.definition(kind, name)


def differing(definition: Frozen, back: Frozen | None) -> list[str]:
    if back is None:
        defaults = defaults_of(type(definition))
        return [key for key, value in definition if value != defaults[key]] or ["definition"]
    return [
        key
        for key, value in definition
        if value != (other := getattr(back, key)) and key != "jil"
        if key != "unsupported" or set(value) != set(other)
    ]


def surely_says(name: str, job: Job, attributes: Sequence[tuple[str, str]]) -> bool:
    """True only if `read_back` would find no difference. It makes no text, and settles nearly every job."""
    pairs = list(filter(None, map(_pair, attributes)))
    if len(pairs) < len(attributes) or len(pairs) > MAX_JIL_ATTRIBUTES or not WORD.fullmatch(name):
        return False
    draft = Draft(name, _PLACE, _UNHEARD)
    draft.assign(pairs)
    fill_fields(draft)
    if draft.faulty:
        return False
    # Fields that are the job's own values need no validation.
    if not _are_its_own(draft.fields, job):
        back = validate("jobs", draft.fields)[0]
        if back is None or vars(job) != vars(back):
            return False
    return with_unsupported_marked(job) is job


def _are_its_own(fields: dict[str, Any], job: Job) -> bool:
    own, defaults = vars(job), defaults_of(Job)
    return fields.items() <= own.items() and all(
        own[key] == defaults[key] for key in job.model_fields_set - fields.keys()
    )


class _Unheard(Findings):
    def error(self, place: Place, code: str, message: str) -> None:
        """The draft knows that it is faulty."""

    def warning(self, place: Place, code: str, message: str) -> None:
        """A warning changes no key."""


_UNHEARD = _Unheard()


@lru_cache(maxsize=4096)
def _pair(attribute: tuple[str, str]) -> Pair | None:
    key, value = attribute
    # The type shares its line with the name, where more can go wrong.
    if key not in JOB_KEYS or (key == "job_type" and not WORD.fullmatch(value)):
        return None
    return Pair(key, spelt[1], _PLACE) if (spelt := spelling(key, value)) else None
