"""What can be reached in a graph."""

from collections.abc import Callable, Hashable, Iterable
from math import inf
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def closure(seeds: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]], most: float = inf) -> set[Node]:
    """It gives up once it has found more than `most`."""
    found = set(seeds)
    pending = list(found)
    while pending and len(found) <= most:
        for each in neighbours(pending.pop()):
            if each not in found:
                found.add(each)
                pending.append(each)
    return found
