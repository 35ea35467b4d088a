import asyncio
from itertools import combinations
from unittest.mock import AsyncMock, Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.model.chain import Chain
from nightrun_queries.graphs.outline import Entry, LiveOutline, Outline
from nightrun_queries.graphs.selection import MAX_NODES, Graph, of_chain, of_job


def edges(graph: Graph) -> dict[tuple[str, str], str]:
    return {(edge.source, edge.target): edge.label for edge in graph.edges}


def line_of(length: int) -> Outline:
    return Outline(Entry(f"j{n}", condition=f"s(j{n - 1})" if n else None) for n in range(length))


def test_a_neighbourhood_reaches_as_far_as_its_depth_both_ways() -> None:
    graph = of_job(line_of(9), "j4", 2)
    assert [node.id for node in sorted(graph.nodes, key=lambda node: node.frame)] == ["j2", "j3", "j4", "j5", "j6"]


def test_only_plain_success_goes_without_a_label() -> None:
    condition = "s(a) & f(b) & e(c) > 3 & s(d,02.00) & (s(e) | t(e)) & n(x^PRD) & v(READY) = 1"
    graph = of_job(Outline([*map(Entry, "abcde"), Entry("z", condition=condition)]), "z", 1)
    labels = {source: label for (source, _), label in edges(graph).items()}
    assert labels == {"a": "", "b": "f", "c": "e > 3", "d": "s 2h", "e": "s, t", "x^PRD": "n"}
    assert [node.id for node in graph.nodes if node.kind == "undefined"] == ["x^PRD"]


def test_a_member_shows_its_box_and_what_the_box_waits_for() -> None:
    outline = Outline([Entry("feed"), Entry("box", None, True, "s(feed)"), Entry("a", "box"), Entry("b", "box")])
    assert {node.id: node.hidden for node in of_job(outline, "a", 1).nodes} == {"feed": 0, "box": 1, "a": 0}


def test_a_large_box_says_how_much_is_left_out() -> None:
    graph = of_job(Outline([Entry("box", None, True), *(Entry(f"j{n}", "box") for n in range(999))]), "box", 1)
    assert (len(graph.nodes), graph.nodes_left_out) == (MAX_NODES, 1000 - MAX_NODES)


def test_a_chain_has_its_error_and_exit_code_edges() -> None:
    steps = {
        "load": {"job": "a", "error": "bad", "routes": [{"exit_codes": [4], "to": "good"}]},
        "post": {"job": "b", "error": "load"},
        "good": {},
        "bad": {},
    }
    assert edges(of_chain(Chain.model_validate({"steps": steps}))) == {
        ("load", "post"): "",
        ("load", "bad"): "error",
        ("load", "good"): "exit 4",
        ("post", "good"): "",
        ("post", "load"): "error",
    }


@st.composite
def outlines(draw: st.DrawFn) -> Outline:
    names = [f"j{n}" for n in range(draw(st.integers(1, 16)))]
    entries = [Entry("top", None, True)]
    for name in names:
        box = draw(st.sampled_from([entry.name for entry in entries if entry.is_box]))
        awaited = draw(st.lists(st.sampled_from(names), max_size=3))
        entries.append(Entry(name, box, draw(st.integers(0, 4)) == 4, " & ".join(f"s({job})" for job in awaited)))
    return Outline(entries)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(outlines())
def test_members_lie_inside_their_box_and_apart_from_each_other(outline: Outline) -> None:
    nodes = {node.id: node for node in of_job(outline, "top", 0).nodes}
    assert nodes.keys() == outline.jobs.keys()
    for node in nodes.values():
        if node.box:
            (x, y, w, h), (left, top, width, height) = node.frame, nodes[node.box].frame
            assert left < x < x + w < left + width
            assert top < y < y + h < top + height
    for one, other in combinations(nodes.values(), 2):
        if one.box == other.box:
            (ax, ay, aw, ah), (bx, by, bw, bh) = one.frame, other.frame
            assert ax + aw < bx or bx + bw < ax or ay + ah < by or by + bh < ay


def test_a_long_plain_sequence_runs_downwards() -> None:
    nodes = sorted(of_job(line_of(6), "j0", 9).nodes, key=lambda node: node.frame)
    assert [(node.id, node.frame[0]) for node in nodes] == [(f"j{n}", 0) for n in range(6)]


def test_a_tangle_keeps_every_edge_but_routes_only_the_shortest() -> None:
    outline = Outline(Entry(f"j{n}", condition=f"s(j0) & s(j{n - 1})" if n else None) for n in range(200))
    graph = of_job(outline, "j0", 1)
    assert len(graph.edges) == 2 * 199 - 1
    assert sum(len(edge.bends) for edge in graph.edges) <= 300


def test_every_edge_of_a_lopsided_tree_leads_to_the_right() -> None:
    leaves = (Entry(f"leaf{n}", condition=f"s(j{n})") for n in range(60))
    graph = of_job(Outline([*line_of(60).jobs.values(), *leaves]), "j0", 99)
    left = {node.id: node.frame[0] for node in graph.nodes}
    assert all(left[edge.source] < left[edge.target] for edge in graph.edges)


def test_dependants_are_those_whose_conditions_test_the_very_job() -> None:
    conditions = {
        "twice": "(s(a) | f(a)) & s(a.b)",
        "spaced": 'success( "a" , 1)',
        "longer": "s(ab) & s(b.a)",
        "abroad": "s(a^PRD)",
        "value": 'v(a) = "(a)"',
    }
    outline = Outline(Entry(name, condition=condition) for name, condition in conditions.items())
    found = [outline.dependants_of(name) for name in ("a", "a.b", "a^PRD", "s")]
    assert found == [["twice", "spaced"], ["twice"], ["abroad"], []]


def test_the_outline_is_kept_ready_once_there_are_teams_and_outlasts_an_outage(monkeypatch) -> None:
    monkeypatch.setattr("nightrun_queries.graphs.outline._LOOK_EVERY", 0)
    live = LiveOutline(Mock(fetchval=AsyncMock(side_effect=[False, ConnectionError, True, LookupError])))
    monkeypatch.setattr(live, "current", read := AsyncMock())
    with pytest.raises(LookupError):
        asyncio.run(live.keep_ready())
    assert read.await_count == 1
