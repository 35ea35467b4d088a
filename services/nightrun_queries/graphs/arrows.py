"""Finds each arrow's course. One that passed behind a node would read as two arrows, to that node and from it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from nightrun.reports.graphs import Point
from nightrun_queries.graphs.layout import ACROSS, HEIGHT, Drawing, Link

_CLEAR = 8
"""How far from a node a detour runs. The layout leaves twice that between nodes."""
_NEAR = 3
_LANES = (0, 3, -3)
_CORNER, _TURN = 5, 40
_SAMPLES = 16


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, other: "Area") -> bool:
        return self.left <= other.left < self.right and self.top <= other.top < self.bottom

    def flipped(self) -> "Area":
        return Area(self.top, self.left, self.bottom, self.right)


class Street(NamedTuple):
    """A straight line, from one obstacle to the next."""

    is_upright: bool
    at: float
    low: float
    high: float


class Course(NamedTuple):
    path: str
    """For SVG."""
    label_at: Point
    is_label_beside: bool = False


class Arrows:
    def __init__(self, drawing: Drawing) -> None:
        self._drawing = drawing
        self._frames = {name: Area(x, y, x + w, y + h) for name, (x, y, w, h) in drawing.frames.items()}
        # Of a box, a detour avoids only the head: its frame is drawn behind the arrows.
        self._nodes = {name: Area(x, y, x + w, y + HEIGHT) for name, (x, y, w, _) in drawing.frames.items()}
        self._numbers = {name: number for number, name in enumerate(drawing.frames)}
        self._crossing = cache(self._streets_across)

    def course(self, link: Link) -> Course:
        source, target = (self._nodes[name] for name in link)
        start, end = (source.right, source.top + HEIGHT / 2), (target.left - 1, target.top + HEIGHT / 2)
        foot = self._frames[link[0]].bottom
        if source.left == target.left and 0 < target.top - foot < HEIGHT:
            x = source.left + 40
            return Course(f"M{x:g},{foot:g} L{x:g},{target.top - 1:g}", (x + 10, target.top - 9), True)
        others = [
            self._nodes[name] if frame.holds(source) or frame.holds(target) else frame
            for name, frame in self._frames.items()
            if name not in link
        ]
        bends = self._drawing.bends.get(link, [])
        # From a narrow node in a wide column, an arrow may have to go straight on before it turns.
        late = (bends or [end])[0][0] - ACROSS, start[1]
        for points in ([start, *bends, end], [start, late, *bends, end]):
            if all(a[0] <= b[0] and _is_clear(a, b, others) for a, b in pairwise(points)):
                return _curved(points)
        # Detours from different nodes keep a little apart where they share a street.
        lane = _LANES[self._numbers[link[0]] % len(_LANES)]
        corners = [(x + lane, y + lane) for x, y in self._detour(source, target)]
        return _angled([start, (corners[0][0], start[1]), *corners[1:-1], (corners[-1][0], end[1]), end])

    @cached_property
    def _streets(self) -> dict[bool, list[Street]]:
        """One along each side of each node, and four round them all, so that each can be reached from any other."""
        nodes, width, height = list(self._nodes.values()), self._drawing.width, self._drawing.height
        return {
            True: sorted(_streets_beside(nodes, width, height, is_upright=True)),
            False: sorted(_streets_beside([node.flipped() for node in nodes], height, width, is_upright=False)),
        }

    def _streets_across(self, street: Street) -> list[Street]:
        others = self._streets[not street.is_upright]
        first = bisect_left(others, street.low, key=lambda other: other.at)
        last = bisect_right(others, street.high, key=lambda other: other.at)
        return [other for other in others[first:last] if other.low <= street.at <= other.high]

    def _upright_through(self, x: float, y: float) -> Street:
        return next(street for street in self._streets[True] if street.at == x and street.low <= y <= street.high)

    def _detour(self, source: Area, target: Area) -> list[Point]:
        """From the right of the source to the left of the target. A short way is wanted, and not the shortest."""
        start = source.right + _CLEAR, source.top + HEIGHT / 2
        goal_x, goal_y = target.left - _CLEAR, target.top + HEIGHT / 2
        last, seen = self._upright_through(goal_x, goal_y), set[Street]()
        ways: list[tuple[float, float, Street, tuple[Point, ...]]] = [
            (0.0, 0.0, self._upright_through(*start), (start,))
        ]
        while True:
            _, length, street, corners = heappop(ways)
            if street == last:
                return [*corners, (goal_x, goal_y)]
            if street in seen:
                continue
            seen.add(street)
            from_x, from_y = corners[-1]
            for other in self._crossing(street):
                if other not in seen:
                    x, y, along = (other.at, street.at, goal_y) if other.is_upright else (street.at, other.at, goal_x)
                    so_far = length + abs(x - from_x) + abs(y - from_y) + _TURN
                    blocked = max(other.low - along, along - other.high, 0)
                    ahead = abs(goal_x - x) + abs(goal_y - y) + blocked
                    heappush(ways, (so_far + 1.5 * ahead, so_far, other, (*corners, (x, y))))


def _streets_beside(nodes: Sequence[Area], width: float, height: float, *, is_upright: bool) -> set[Street]:
    """The upright ones. For the level ones, the nodes and the sizes come flipped."""
    rim = 2 * _CLEAR
    streets = {Street(is_upright, x, -rim, height + rim) for x in (-rim, width + rim)}
    for node in nodes:
        for x in (node.left - _CLEAR, node.right + _CLEAR):
            across = [other for other in nodes if other.left - _CLEAR < x < other.right + _CLEAR]
            low = max((other.bottom + _CLEAR for other in across if other.top < node.top), default=-rim)
            high = min((other.top - _CLEAR for other in across if other.top > node.top), default=height + rim)
            streets.add(Street(is_upright, x, low, high))
    return streets


def _touched(one: Point, other: Point, nodes: Iterable[Area]) -> Iterator[Area]:
    """By the rectangle that has these corners, of which `one` is on the left."""
    left, right = one[0] - _NEAR, other[0] + _NEAR
    top, bottom = min(one[1], other[1]) - _NEAR, max(one[1], other[1]) + _NEAR
    return (
        node for node in nodes if node.left < right and node.right > left and node.top < bottom and node.bottom > top
    )


def _is_clear(start: Point, end: Point, nodes: Iterable[Area]) -> bool:
    """Of the curve that `_curved` draws between them."""
    (x, y), across, down = start, end[0] - start[0], end[1] - start[1]
    if not (near := list(_touched(start, end, nodes))):
        return True
    shares = (step / _SAMPLES for step in range(_SAMPLES + 1))
    curve = ((x + across * (1.5 * t * (1 - t) + t**3), y + down * t * t * (3 - 2 * t)) for t in shares)
    return not any(any(_touched(*two, near)) for two in pairwise(curve))


def _curved(points: Sequence[Point]) -> Course:
    curves = (f"C{(a + x) / 2:g},{b:g} {(a + x) / 2:g},{y:g} {x:g},{y:g}" for (a, b), (x, y) in pairwise(points))
    (a, b), (x, y) = points[1:3] if len(points) > 2 else points
    label = (a + x) / 2, (b + y) / 2 - (6 if abs(y - b) < 20 else -4)
    return Course(f"M{points[0][0]:g},{points[0][1]:g} {' '.join(curves)}", label)


def _angled(points: Sequence[Point]) -> Course:
    def towards(corner: Point, other: Point) -> str:
        across, down = other[0] - corner[0], other[1] - corner[1]
        share = min(0.5, _CORNER / (abs(across) + abs(down) or 1))
        return f"{corner[0] + across * share:g},{corner[1] + down * share:g}"

    turns = (
        f"L{towards(corner, before)} Q{corner[0]:g},{corner[1]:g} {towards(corner, after)}"
        for before, corner, after in zip(points, points[1:], points[2:], strict=False)
    )
    (a, b), (x, y) = max(pairwise(points), key=lambda two: abs(two[0][0] - two[1][0]))
    path = f"M{points[0][0]:g},{points[0][1]:g} {' '.join(turns)} L{points[-1][0]:g},{points[-1][1]:g}"
    return Course(path, ((a + x) / 2, (b + y) / 2 + 4))
