"""No arrow passes behind a node."""

import random
import re
from itertools import pairwise

import pytest

from nightrun.model.chain import Chain
from nightrun_queries.graphs.layout import HEIGHT
from nightrun_queries.graphs.outline import Entry, Outline
from nightrun_queries.graphs.selection import of_chain, of_job


def along(path):
    """Points of an SVG path, a few pixels apart."""
    pen = None
    for numbers in re.findall(r"[MLQC]([^MLQC]+)", path):
        given = [complex(*map(float, pair.split(","))) for pair in numbers.split()]
        controls = [given[0] if pen is None else pen, *given]
        steps = 1 + int(abs(controls[-1] - controls[0]) / 12)
        for step in range(steps + 1):
            points = controls
            while len(points) > 1:
                points = [a + (b - a) * step / steps for a, b in pairwise(points)]
            yield points[0].real, points[0].imag
        pen = given[-1]


def check(graph):
    frames = {node.id: node.frame for node in graph.nodes}
    for edge in graph.edges:
        points = list(along(edge.path))
        for name, (left, top, width, _) in frames.items():
            behind = [(x, y) for x, y in points if left < x < left + width and top < y < top + HEIGHT]
            assert not behind, f"{edge.source} -> {edge.target} passes behind {name}"
        for name, (x, y) in ((edge.source, points[0]), (edge.target, points[-1])):
            left, top, width, height = frames[name]
            assert left - 1 <= x <= left + width
            assert top - 1 <= y <= top + height


@pytest.mark.parametrize("seed", range(4))
def test_no_arrow_passes_behind_a_job_or_the_head_of_a_box(seed):
    chance = random.Random(seed)
    for _ in range(25):
        names = [f"{'j' * chance.choice([1, 1, 20, 60])}{number}" for number in range(chance.randint(1, 18))]
        entries = [Entry("top", None, True)]
        for name in names:
            box = chance.choice([None, *(entry.name for entry in entries if entry.is_box)] if seed % 2 else ["top"])
            awaited = chance.choices([*names, "top"], k=chance.randint(0, 3))
            entries.append(Entry(name, box, chance.random() < 0.25, " & ".join(f"s({job})" for job in awaited)))
        check(of_job(Outline(entries), "top", 9))


def test_nor_behind_a_step_of_a_chain():
    chance = random.Random(0)
    for _ in range(20):
        names = [f"step{number}" for number in range(chance.randint(2, 9))]
        steps = {name: {"job": "work", "error": chance.choice([*names, "end"])} for name in names}
        check(of_chain(Chain.model_validate({"steps": steps | {"end": {}}})))


def test_names_that_differ_anywhere_have_different_labels():
    names = [f"{'a' * 30}{number}{'z' * 30}" for number in range(2)]
    graph = of_job(Outline([Entry("top", None, True), *(Entry(name, "top") for name in names)]), "top", 0)
    assert {node.label for node in graph.nodes} == {"top", *names}
