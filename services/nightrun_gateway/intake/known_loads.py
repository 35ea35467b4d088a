"""Remembers the large loads that are in force, so that `apply` need not read and send the same files again."""

from typing import Any, NamedTuple

from pydantic import ValidationError

from nightrun.errors import NightrunError, NotFound, in_plain_words
from nightrun.model.estate import Definitions, Load, Problem
from nightrun.model.values import Frozen, Label

_MOST_BYTES_FOR_A_JOB = 10_000
"""So that what is kept beside the jobs is in proportion to them."""


class Reading(Frozen):
    digest: Label
    """Of all that the sender has read the load from. It is taken on trust, and so is known only for that sender."""
    warnings: tuple[Problem, ...] = ()
    """Those of the reader, to be given again."""


class Known(NamedTuple):
    reading: Reading
    load: Load
    size: int
    """Of the request that brought it."""


def take_reading(fields: dict[str, Any]) -> Reading | None:
    """It is about the request, and no part of the command."""
    if fields.get("command") != "apply" or "reading" not in fields:
        return None
    try:
        return Reading.model_validate(fields.pop("reading"))
    except ValidationError as error:
        raise NightrunError(f"reading: {in_plain_words(error)}") from None


class KnownLoads:
    """They take little memory, as their jobs are the estate's own and no job is in two of them."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], Known] = {}

    def recall(self, sender: str, digest: str) -> Known:
        if (known := self._known.get((sender, digest))) is None:
            raise NotFound("no load is known by this digest: send the load with it")
        return known

    def keep(self, sender: str, known: Known, estate: Definitions) -> None:
        jobs = known.load.definitions.jobs.keys()
        if known.size <= _MOST_BYTES_FOR_A_JOB * len(jobs):
            self._known = {key: old for key, old in self._known.items() if jobs.isdisjoint(old.load.definitions.jobs)}
            self._known[sender, known.reading.digest] = known
            self.forget_changed(estate)

    def forget_changed(self, estate: Definitions) -> None:
        in_force = estate.jobs
        self._known = {
            key: known
            for key, known in self._known.items()
            if all(in_force.get(name) is job for name, job in known.load.definitions.jobs.items())
        }
