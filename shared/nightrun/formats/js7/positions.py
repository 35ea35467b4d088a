"""Where an order begins and ends in a workflow. JS7 gives a label, or a path such as `[2, "then", 0]`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nightrun.formats.js7.tree import Node

Path = tuple[int | str, ...]


class Block(NamedTuple):
    steps: list[str]
    """That of each instruction, and then the one that follows the block."""
    stands_alone: bool
    """Whether its steps do the same for an order that knows nothing of the instructions around them."""


@dataclass(slots=True)
class Outline:
    blocks: dict[Path, Block] = field(default_factory=dict)
    labels: dict[str, Path] = field(default_factory=dict)
    """Those of blocks."""
    resists_force: str | None = None
    """Why `any_time` would not be all that forceJobAdmission means here."""


FindOutline = Callable[[str], Outline | None]


class _UnusableError(Exception):
    pass


def route_of(
    positions: Node, is_forced: bool | None, outline_of: Callable[[], Outline | None], reasons: list[str]
) -> dict[str, Any]:
    """As keys of an order."""
    start, ends = positions.raw("startPosition"), positions.get(list, "endPositions", "stopPositions") or []
    block, route = positions.raw("blockPosition", "innerBlock"), {"any_time": bool(is_forced)}
    if not (block or is_forced) and all(isinstance(each, str) for each in (start or "", *ends)):
        return route | {"step": start or None, "stop_at": ends}
    try:
        if (outline := outline_of()) is None:
            what = "forceJobAdmission" if is_forced else "a block, or a position in numbers,"
            raise _UnusableError(f"{what} needs its workflow in these files: apply them together")
        if is_forced and outline.resists_force:
            raise _UnusableError(f"forceJobAdmission is not supported where {outline.resists_force}")
        path = _block_at(block, outline)
        steps = outline.blocks[path].steps if path else []
        first = _step_at(start, path, outline) if start else next(iter(steps), None)
        return route | {"step": first, "stop_at": [*(_step_at(end, path, outline) for end in ends), *steps[-1:]]}
    except _UnusableError as error:
        reasons.append(str(error))
        return route


def _block_at(block: Any, outline: Outline) -> Path:
    if not block:
        return ()
    path = outline.labels.get(block) if isinstance(block, str) else _path(block)
    if path is None or path not in (blocks := outline.blocks):
        raise _UnusableError(f"the workflow has no block {str(block)[:100]}")
    if not blocks[path].stands_alone:
        raise _UnusableError(f"the block {str(block)[:100]} is not supported, as it needs the instruction around it")
    return path


def _step_at(position: Any, within: Path, outline: Outline) -> str:
    if isinstance(position, str):
        return position
    *parent, number = _path(position) or ("",)
    block = outline.blocks.get(path := tuple(parent))
    # The step after an inner block is not its end alone: orders come to it in other ways too.
    if block and path[: len(within)] == within and number in range(len(block.steps) - (path != within)):
        return block.steps[int(number)]
    raise _UnusableError(f"the position {str(position)[:100]} is that of no instruction which the order can reach")


def _path(position: Any) -> Path | None:
    """Without the number of the try, which a position in a Try may have."""
    if not (isinstance(position, list) and all(type(each) in (int, str) for each in position)):
        return None
    return tuple(each.removesuffix("+0") if each in ("try+0", "catch+0") else each for each in position)
