"""Rows of jobs, nested as their boxes are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightrun.reports.as_json import JobReport


def as_tree(rows: list[JobReport], wanted: set[str]) -> Iterator[tuple[int, JobReport]]:
    """The wanted rows and all inside them, each member under its box."""
    names = {row["job"] for row in rows}
    members: defaultdict[str | None, list[JobReport]] = defaultdict(list)
    for row in rows:
        members[row["box"] if row["box"] in names else None].append(row)

    def beneath(box: str | None, depth: int) -> Iterator[tuple[int, JobReport]]:
        for row in members.get(box, ()):
            if shown := bool(depth) or row["job"] in wanted:
                yield depth, row
            if row["job"] in members:
                yield from beneath(row["job"], depth + shown)

    return beneath(None, 0)
