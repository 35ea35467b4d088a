"""Where an order begins and ends in a workflow. JS7 gives a label, or a path such as `[2, "then", 0]`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nightrun.formats.js7.tree import MAX_DEPTH, Node

Path = tuple[int | str, ...]
SEGMENT = "segment"
_OTHER_BLOCKS = [
    "then",
    "else",
    "try",
    "catch",
    "fork",
    "lock",
    "cycle",
    "consumeNotices",
    "stickySubagent",
    "options",
    "admissionTime",
]


_ENTERED = ("lock", "cycle", "fork", "consumeNotices")
"""The blocks whose end needs what an order got when it entered them."""


class Retried(NamedTuple):
    attempt: str
    catch: Path


class Block(NamedTuple):
    steps: list[str]
    """That of each instruction, and then the one that follows the block."""
    halt_at: list[str]
    """Those whose failure an instruction around the block would deal with."""
    without_locks: list[str]
    """The Locks around it."""
    breaks: list[str]
    """Those whose Cycle is around it."""
    retried: Retried | None
    """The Try around it to which a Retry in it goes back."""

    @property
    def ends(self) -> list[str]:
        return [*self.steps[-1:], *self.breaks]


@dataclass(slots=True)
class Outline:
    blocks: dict[Path, Block] = field(default_factory=dict)
    labels: dict[str, Path] = field(default_factory=dict)
    """Those of blocks."""
    steps: dict[str, str] = field(default_factory=dict)
    """By label."""


FindOutline = Callable[[str], Outline | None]


class _UnusableError(Exception):
    pass


def route_of(
    positions: Node, is_forced: bool | None, outline_of: Callable[[], Outline | None], reasons: list[str]
) -> dict[str, Any]:
    """As keys of an order."""
    start, ends = positions.raw("startPosition"), positions.get(list, "endPositions", "stopPositions") or []
    block, route = positions.raw("blockPosition", "innerBlock"), dict[str, Any](any_time=bool(is_forced))
    if not block and all(isinstance(each, str) for each in (start or "", *ends)):
        named = outline.steps if (start or ends) and (outline := outline_of()) else {}
        return route | {"step": named.get(start, start or None), "stop_at": [named.get(end, end) for end in ends]}
    try:
        if (outline := outline_of()) is None:
            raise _UnusableError(
                "a block, or a position in numbers, needs its workflow in these files: apply them together"
            )
        path = _block_at(block, outline)
        own = outline.blocks[path] if path else Block([], [], [], [], None)
        first = _step_at(start, path, outline) if start else next(iter(own.steps), None)
        stops = [_step_at(end, path, outline) for end in ends]
        if own.retried:
            wider = outline.blocks[_block_after_retry(own.retried.catch)]
            later = {"stop_at": [*stops, *wider.ends], "halt_at": wider.halt_at}
            route["after_retry"] = {"attempt": own.retried.attempt, **later}
        keys = {"stop_at": [*stops, *own.ends], "halt_at": own.halt_at, "without_locks": own.without_locks}
        return route | {"step": first, **keys}
    except _UnusableError as error:
        reasons.append(str(error))
        return route


def _block_after_retry(catch: Path) -> Path:
    """In JS7 each try is a block of its own, so a Retry takes the order out of its block for good."""
    depths = (depth for depth, each in enumerate(catch, 1) if str(each).partition("+")[0] in _ENTERED)
    return catch[: max(depths, default=0)]


def _block_at(block: Any, outline: Outline) -> Path:
    if not block:
        return ()
    path = outline.labels.get(block) if isinstance(block, str) else _path(block, outline)
    if path is None or path not in outline.blocks:
        raise _UnusableError(f"the workflow has no block {str(block)[:100]}")
    return path


def _step_at(position: Any, within: Path, outline: Outline) -> str:
    if isinstance(position, str):
        return outline.steps.get(position, position)
    *parent, number = _path(position, outline) or ("",)
    block = outline.blocks.get(path := tuple(parent))
    # The step after an inner block is not its end alone: orders come to it in other ways too.
    if block and path[: len(within)] == within and number in range(len(block.steps) - (path != within)):
        return block.steps[int(number)]
    raise _UnusableError(f"the position {str(position)[:100]} is that of no instruction which the order can reach")


def _path(position: Any, outline: Outline) -> Path | None:
    """Without the number of the try, which a position in a Try may have."""
    if not (
        isinstance(position, list) and len(position) <= MAX_DEPTH and all(type(each) in (int, str) for each in position)
    ):
        return None
    path: Path = ()
    for each in position:
        if each in ("try+0", "catch+0"):
            path += (each.removesuffix("+0"),)
        elif (
            isinstance(each, str) and (*path, SEGMENT) in outline.blocks and each.partition("+")[0] not in _OTHER_BLOCKS
        ):
            path += (SEGMENT,)  # A Segment has only one block, whatever the position calls it.
        else:
            path += (each,)
    return path
