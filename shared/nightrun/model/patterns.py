"""Shell globs over job names."""

import fnmatch
import re
from collections.abc import Collection
from itertools import islice

from nightrun.errors import NotFound, Refused, did_you_mean

MAX_SUGGESTED_FROM = 5000


def is_pattern(text: str) -> bool:
    return any(character in text for character in "*?[")


def matching(pattern: str, names: Collection[str]) -> list[str]:
    if not is_pattern(pattern):
        return [pattern] if pattern in names else []
    return list(filter(re.compile(fnmatch.translate(pattern)).match, names))


def no_such_job(name: str, names: Collection[str]) -> Refused:
    return NotFound(f"there is no job named {name}{did_you_mean(name, islice(names, MAX_SUGGESTED_FROM))}")
