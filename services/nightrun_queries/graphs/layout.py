"""Places a graph from left to right. The library ranks and orders each box's members; this gives them their sizes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import ceil, sqrt

from nightrun.reports.graphs import Point

Link = tuple[str, str]

HEIGHT, ACROSS = 46, 56
_DOWN, _STEP, _PADDING = 18, 26, 16
_LONGEST_ROW = 4
_MAX_BENDS = 150


@dataclass
class Drawing:
    width: float = 0
    height: float = 0
    frames: dict[str, tuple[float, float, float, float]] = field(default_factory=dict)
    """Left, top, width and height. A box comes before its members."""
    bends: dict[Link, list[Point]] = field(default_factory=dict)
    """Where a link passes the columns between its ends."""

    def add(self, other: "Drawing", left: float, top: float) -> None:
        self.frames |= {name: (x + left, y + top, w, h) for name, (x, y, w, h) in other.frames.items()}
        self.bends |= {link: [(x + left, y + top) for x, y in points] for link, points in other.bends.items()}
        self.width, self.height = max(self.width, left + other.width), max(self.height, top + other.height)


def draw(widths: Mapping[str, float], boxes: Mapping[str, str], links: Iterable[Link]) -> Drawing:
    """`widths` has each node's least width, and `boxes` the box of those that are drawn inside one."""
    members: defaultdict[str | None, list[str]] = defaultdict(list)
    paths: dict[str, list[str]] = {}
    for name in widths:
        members[boxes.get(name)].append(name)
        paths[name] = path = [name]
        while path[0] in boxes:
            path.insert(0, boxes[path[0]])

    # A link that crosses a box's edge orders the two siblings that its ends lie in.
    lifted: defaultdict[str | None, defaultdict[Link, list[Link]]] = defaultdict(lambda: defaultdict(list))
    for source, target in links:
        if apart := next(((a, b) for a, b in zip(paths[source], paths[target], strict=False) if a != b), None):
            lifted[boxes.get(apart[0])][apart].append((source, target))

    def framed(name: str) -> Drawing:
        width, height, inside = widths[name], float(HEIGHT), contents(name)
        if inside.frames:
            width, height = max(width, inside.width + 2 * _PADDING), HEIGHT + inside.height + 2 * _PADDING
        drawing = Drawing(width, height, {name: (0, 0, width, height)})
        if inside.frames:
            drawing.add(inside, _PADDING, HEIGHT + _PADDING)
        return drawing

    def contents(box: str | None) -> Drawing:
        return _arranged({name: framed(name) for name in members[box]}, lifted[box])

    return contents(None)


def _arranged(parts: dict[str, Drawing], links: Mapping[Link, list[Link]]) -> Drawing:
    whole = Drawing()
    for group in _linked(parts, links) if links else ():
        whole.add(group, 0, whole.height + _DOWN if whole.frames else 0)
    if loose := [part for name, part in parts.items() if name not in whole.frames]:
        room = max(whole.width, ceil(sqrt(len(loose) / 2)) * (min(part.width for part in loose) + 2 * _DOWN))
        left, top = 0.0, whole.height + _DOWN if whole.frames else 0
        for part in loose:
            if left and left + part.width > room:
                left, top = 0, whole.height + _DOWN
            whole.add(part, left, top)
            left += part.width + _DOWN
    return whole


def _downwards(sequence: list[Drawing]) -> Drawing:
    """A plain sequence would be far wider than a screen."""
    group = Drawing()
    for part in sequence:
        group.add(part, 0, group.height + _STEP if group.frames else 0)
    return group


def _worth_routing(names: Iterable[str], links: Iterable[Link]) -> list[Link]:
    """Leaves out links that lead back, and the longest of a tangle. `Arrows` finds a way for them afterwards.

    The library holds the interpreter's lock, and takes minutes over a few hundred links that each pass many columns.
    """
    onward: dict[str, list[str]] = {name: [] for name in names}
    for source, target in links:
        onward[source].append(target)
    heights: dict[str, int | None] = {}
    forward: list[tuple[int, str, str]] = []

    def visit(name: str) -> int | None:
        """How many columns follow it. None while it is being visited, so for a link that closes a circle."""
        if name not in heights:
            heights[name] = None
            below = {target: height for target in onward[name] if (height := visit(target)) is not None}
            heights[name] = own = max(below.values(), default=-1) + 1
            forward.extend((own - height - 1, name, target) for target, height in below.items())
        return heights[name]

    for name in onward:
        visit(name)
    kept, spent = [], 0
    groups = {name: {name} for name in onward}
    for bends, source, target in sorted(forward):
        # A link that joins two groups stays, however long it looks here: the library can slide them together.
        is_apart = groups[source] is not groups[target]
        if is_apart:
            joined = groups[source] | groups[target]
            groups |= dict.fromkeys(joined, joined)
        if (spent := spent + bends) <= _MAX_BENDS or is_apart:
            kept.append((source, target))
    return kept


def _linked(parts: dict[str, Drawing], links: Mapping[Link, list[Link]]) -> Iterable[Drawing]:
    from fast_sugiyama import from_edges

    # Numbers, unlike names, hash alike in every process, so the picture is the same each time.
    numbers = {name: number for number, name in enumerate(parts)}
    routed = [(numbers[source], numbers[target]) for source, target in _worth_routing(parts, links)]
    names = dict[int | str, str](enumerate(parts))
    for positions, _, _, edges in from_edges(routed, vertex_spacing=1, dummy_vertices=True, dummy_size=0.3):
        group, passes, left = Drawing(), {}, 0.0
        columns: defaultdict[float, list[tuple[float, int | str]]] = defaultdict(list)
        for number, (lane, rank) in positions:
            columns[-rank].append((lane, number))
        if len(positions) == len(columns) == len(list(edges or ())) + 1 > _LONGEST_ROW:
            yield _downwards([parts[names[column[0][1]]] for _, column in sorted(columns.items())])
            continue
        first_lane = min(lane for _, (lane, _) in positions)
        for _, column in sorted(columns.items()):
            width = max((parts[names[number]].width for _, number in column if number in names), default=0)
            free = 0.0
            for lane, number in sorted(column):
                top = (lane - first_lane) * (HEIGHT + _DOWN)
                if number in names:
                    group.add(part := parts[names[number]], left, top := max(top, free))
                    free = top + part.height + _DOWN
                else:
                    top = max(top + HEIGHT / 2, free)
                    passes[number] = [(left, top), (left + width, top)]
                    free, group.height = top + _DOWN, max(group.height, top)
            left += width + ACROSS
        onward = {source: target for source, target in edges or () if source in passes}
        for source, target in edges or ():
            if source in names:
                points: list[Point] = []
                while target in passes:
                    points, target = points + passes[target], onward[target]
                group.bends |= dict.fromkeys(links.get((names[source], names[target]), ()), points)
        yield group
