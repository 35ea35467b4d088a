"""Drawings of boxes, chains and a job's neighbourhood."""

from typing import Literal

from nightrun.model.status import Status
from nightrun.model.values import Frozen
from nightrun.reports.deadlines import DeadlineReport
from nightrun.reports.jobs import OrderReport

Point = tuple[float, float]
Kind = Literal["job", "box", "undefined", "step", "end"]


class Node(Frozen):
    id: str
    label: str
    kind: Kind
    job: str | None
    box: str | None
    hidden: int
    """How many of a box's own members are not drawn."""
    frame: tuple[float, float, float, float]
    """Left, top, width and height."""


class Edge(Frozen):
    source: str
    target: str
    label: str
    """Empty for plain success."""
    bends: list[Point]
    """Where the layout has left room for it."""
    path: str
    """Its course, as an SVG path. It passes behind no node."""
    label_at: Point
    is_label_beside: bool
    """Whether the label begins at that point, and is not centred on it."""


class Graph(Frozen):
    width: float
    height: float
    nodes: list[Node]
    edges: list[Edge]
    nodes_left_out: int
    edges_left_out: int


class LiveGraph(Frozen):
    graph: Graph
    """The same until the definitions change."""
    statuses: dict[str, Status]
    deadlines: list[DeadlineReport]
    """One for each drawn job that has any, the most urgent first."""
    orders: list[OrderReport]
    """The oldest of a chain's open orders."""
    orders_at: dict[str, int]
    """How many stand at each step."""


class Choice(Frozen):
    kind: Literal["box", "chain"]
    name: str
    status: Status | None
    deadline: DeadlineReport | None
    """A box's most urgent."""
    members: int
    orders: int


class Choices(Frozen):
    choices: list[Choice]
    total: int
