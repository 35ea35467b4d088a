"""Which jobs, globals or machines the flags mean."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, TypeVar

from nightrun.errors import Refused
from nightrun.garbage_collection import uncollected
from nightrun_cli.api import Api
from nightrun_cli.autosys.program import Flags, Usage, number
from nightrun_cli.display.tree import as_tree

if TYPE_CHECKING:
    from nightrun.reports.as_json import JobReport


Row = TypeVar("Row", bound=Mapping[str, Any])
_LABELS = {"B": "group", "I": "application"}


def is_wild(name: str) -> bool:
    return name == "ALL" or any(mark in name for mark in "%*?")


def glob(name: str) -> str:
    return "*" if name == "ALL" else name.replace("[", "[[]").replace("%", "*")


def named(rows: list[Row], key: str, name: str, noun: str) -> list[Row]:
    found = [row for row in rows if fnmatchcase(row[key], glob(name))]
    if not found and not is_wild(name):
        raise Refused(f"there is no {noun} named {name}")
    return found


def jobs(api: Api, flags: Flags) -> list[JobReport]:
    """Those of -J, -B and -I together."""
    labels = {label: glob(flags[letter]) for letter, label in _LABELS.items() if letter in flags}
    if not (labels or flags.get("J")):
        raise Usage("give -J with a job's name, a pattern or ALL")
    pattern = glob(flags.get("J", "ALL"))
    rows: list[JobReport] = api.get("jobs", pattern=pattern)
    if labels:
        defined = api.get("definitions", kind="jobs", pattern=pattern).get("jobs", {})
        rows = [row for row in rows if _has(defined.get(row["job"], {}).get("labels", {}), labels)]
    return rows


def _has(own: dict[str, str], wanted: dict[str, str]) -> bool:
    return all(label in own and fnmatchcase(own[label], pattern) for label, pattern in wanted.items())


@uncollected()
def tree(api: Api, flags: Flags) -> list[tuple[int, JobReport]]:
    """The chosen jobs and what is in them, to the depth of -L, each with its depth."""
    chosen, most = jobs(api, flags), number(flags, "L")
    wanted = {row["job"] for row in chosen}
    is_everything = glob(flags.get("J", "ALL")) == "*" and _LABELS.keys().isdisjoint(flags)
    lacks_members = not is_everything and any(row["type"] == "box" for row in chosen)
    rows = api.get("jobs", pattern=glob(flags.get("J", "ALL")), contents=True) if lacks_members else chosen
    return [(depth, row) for depth, row in as_tree(rows, wanted) if most is None or most < 0 or depth <= most]
