"""Cuts a sentence about one job short where it would quote what is another team's."""

import re
from collections.abc import Container

from nightrun.rights.ownership import Scope

_QUOTED = re.compile(
    r""", but (?P<name>\S+) is (?=['"])"""
    r"|(?<!\S)(?P<job>\S+) (?=needs |waits for the event |is expected to fail: )"
)
"""Before a global's value, or the condition or the failure of a job."""


def without_quotes(text: str, scope: Scope, jobs: Container[str]) -> str:
    """`jobs` are the words that name a job."""
    for found in _QUOTED.finditer(text):
        if found["name"] and not scope.may_read("globals", found["name"]):
            return f"{text[: found.end()]}something else"
        if found["job"] in jobs and not scope.has("jobs", found["job"]):
            return f"{text[: found.end()]}is in the way"
    return text
