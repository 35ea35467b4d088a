"""Chooses the nodes and edges that a graph shows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from nightrun.model.chain import Chain
from nightrun.model.conditions import JobTest
from nightrun.model.values import format_duration
from nightrun.reports.graphs import Edge, Graph, Kind, Node
from nightrun_queries.graphs.arrows import Arrows
from nightrun_queries.graphs.layout import Link, draw
from nightrun_queries.graphs.outline import Outline

MAX_NODES = 300
MAX_EDGES = 900
_LETTER = 7.9


def of_job(outline: Outline, name: str, depth: int) -> Graph:
    """The job with all that is in it, then what lies up to `depth` conditions before and after those."""
    core = [name]
    for each in core:
        core += outline.members.get(each, ())
    before = _reached([*core, *outline.around(name)], outline.awaited_by, depth)
    after = _reached(core, outline.dependants_of, depth)
    wanted = dict.fromkeys([*core, *(job for _, job in sorted([*before, *after], key=lambda found: found[0]))])
    shown: dict[str, None] = {}
    for job in wanted:
        if len(shown) >= MAX_NODES:
            break
        shown |= dict.fromkeys([*outline.around(job), job])
    labels: defaultdict[Link, list[str]] = defaultdict(list)
    nodes = {}
    for job in shown:
        entry = outline.jobs.get(job)
        nodes[job] = _node(
            job,
            "undefined" if not entry else "box" if entry.is_box else "job",
            job if entry else None,
            next(outline.around(job), None),
            sum(member not in shown for member in outline.members.get(job, ())),
        )
        for test in outline.tests_of(job):
            if test.subject in shown:
                labels[test.subject, job].append(_label(test))
    return _drawn(nodes, labels, len(wanted.keys() - shown.keys()))


def of_chain(chain: Chain) -> Graph:
    steps = dict(islice(chain.steps.items(), MAX_NODES))
    labels: defaultdict[Link, list[str]] = defaultdict(list)
    for name, step in steps.items():
        ways = [(chain.after(name), "s"), (step.error, "error")]
        ways = ways[1:] if step.fail or step.again or step.result else ways
        ways += [(step.otherwise, "otherwise"), (step.again, "again"), *((first, "branch") for first in step.fork)]
        for route in step.routes:
            codes = (str(low) if low == high else f"{low}..{high}" for low, high in route.exit_codes)
            ways.append((route.to, f"exit {','.join(codes)}"))
        for target, label in ways:
            if not step.is_end and target and target in steps:
                labels[name, target].append(label)
    nodes = {name: _node(name, "end" if step.is_end else "step", step.job) for name, step in steps.items()}
    return _drawn(nodes, labels, len(chain.steps) - len(steps))


def _reached(start: list[str], onward: Callable[[str], Iterable[str]], depth: int) -> Iterator[tuple[int, str]]:
    seen, edge = set(start), start
    for distance in range(depth):
        edge = [job for job in dict.fromkeys(other for each in edge for other in onward(each)) if job not in seen]
        seen.update(edge)
        yield from ((distance, job) for job in edge)


def _label(test: JobTest) -> str:
    label = f"e {test.comparison} {test.code}" if test.kind == "e" else test.kind
    if test.look_back is None:
        return label
    return f"{label} {format_duration(test.look_back)}" if test.look_back else f"{label} new"


def _node(name: str, kind: Kind, job: str | None, box: str | None = None, hidden: int = 0) -> Node:
    label = f"{name}: {job}" if job and job != name else name
    return Node(id=name, label=label, kind=kind, job=job, box=box, hidden=hidden, frame=(0, 0, 0, 0))


def _drawn(nodes: Mapping[str, Node], labels: Mapping[Link, list[str]], left_out: int) -> Graph:
    links = list(islice(labels, MAX_EDGES))
    least = {"job": 136, "undefined": 136, "end": 136, "box": 210, "step": 190}
    widths = {name: max(least[node.kind], round(len(node.label) * _LETTER) + 26) for name, node in nodes.items()}
    drawing = draw(widths, {name: node.box for name, node in nodes.items() if node.box}, links)
    arrows = Arrows(drawing)
    edges = [
        Edge(
            source=link[0],
            target=link[1],
            label="" if set(labels[link]) == {"s"} else ", ".join(dict.fromkeys(labels[link])),
            bends=drawing.bends.get(link, []),
            **arrows.course(link)._asdict(),
        )
        for link in links
    ]
    return Graph(
        width=drawing.width,
        height=drawing.height,
        nodes=[nodes[name].model_copy(update={"frame": frame}) for name, frame in drawing.frames.items()],
        edges=edges,
        nodes_left_out=left_out,
        edges_left_out=len(labels) - len(links),
    )
