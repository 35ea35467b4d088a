"""Rows of jobs, nested as their boxes are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]


def as_tree(rows: list[Row], wanted: set[str]) -> Iterator[tuple[int, Row]]:
    """The wanted rows and all inside them, each member under its box."""
    names = {row["job"] for row in rows}
    members: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        members[row["box"] if row["box"] in names else None].append(row)

    def beneath(box: str | None, depth: int) -> Iterator[tuple[int, Row]]:
        for row in members.get(box, ()):
            if shown := bool(depth) or row["job"] in wanted:
                yield depth, row
            yield from beneath(row["job"], depth + shown)

    return beneath(None, 0)
