from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.model import conditions
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import COMPARISONS, GlobalTest, JobTest, Join, as_text

names = st.from_regex(r"[a-z0-9_][a-z0-9_.#:,/&| -]{0,8}[a-z]", fullmatch=True)
comparisons = st.sampled_from(list(COMPARISONS))
look_backs = st.none() | st.integers(0, 9998 * 60 + 59).map(lambda minutes: timedelta(minutes=minutes))
instances = st.sampled_from([None, "PRD"])
leaves = (
    st.builds(JobTest, st.sampled_from("sftdn"), names, look_backs, instance=instances)
    | st.builds(JobTest, st.just("e"), names, look_backs, comparisons, st.integers(-999, 999), instances)
    | st.builds(GlobalTest, st.sampled_from(["A", "a.b#1"]), comparisons, st.text().filter(lambda t: '"' not in t))
)
trees = st.recursive(
    leaves, lambda inner: st.builds(Join, st.sampled_from("&|"), st.lists(inner, min_size=2, max_size=4).map(tuple))
)
insides = st.lists(st.sampled_from(["a", " ", ",", "\\,", "\\:", ":", "^", '"', "1", ".", "\\"]), max_size=6).map(
    "".join
)
near_tests = st.builds("{}({}){}".format, st.sampled_from("sev"), insides, st.sampled_from(["", "=1", "<'x'", '=""']))


@given(trees)
def test_canonical_text_parses_back_to_the_same_tree(tree):
    assert parse_condition(as_text(tree)) == (tree, False, as_text(tree), tuple(conditions.tests(tree)))


@settings(max_examples=1000)
@given(near_tests | st.lists(near_tests | st.sampled_from("&|()") | st.text(max_size=3)).map("".join))
def test_any_text_is_refused_or_survives_being_stored(text):
    try:
        tree = parse_condition(text).condition
    except ValueError:
        return
    assert parse_condition(as_text(tree)).condition == tree


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("SUCCESS ( a ) AND notrunning(b)", "s(a) & n(b)"),
        ("s(a)|f(b)&t(c)", "(s(a) | f(b)) & t(c)"),
        ("s(a,30) or d(b, 00.30) or s(c,1\\:05)", "s(a,30.00) | d(b,00.30) | s(c,01.05)"),
        ("s(a,0) & s(b,9999)", "s(a,0) & s(b)"),
        ("exitcode(a^PRD,2)>=4", "e(a^PRD,02.00) >= 4"),
        ("value(X)=yes & v(Y) != 'a b'", 'v(X) = "yes" & v(Y) != "a b"'),
    ],
)
def test_spellings(text, canonical):
    assert as_text(parse_condition(text).condition) == canonical


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sucess(a)", "did you mean success"),
        ("s(a) s(b)", "expected &"),
        ("s()", "needs a name"),
        ("s(a^)", "instance"),
        ("s(a,.30)", "not a look-back"),
        ("e(a) = x", "whole number"),
        ("v(X,1) = 1", "no look-back"),
        ("v(X)", "comparison"),
        pytest.param("(" * 5000, "nested", id="brackets"),
        pytest.param("s(a)&s(a)|" * 5000 + "s(a)", "nested", id="alternation"),
        pytest.param("s(a)&" * 19_000 + "s(a)", "longer", id="length"),
    ],
)
def test_faults_name_their_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_condition(text)


statuses = st.builds("{}({})".format, st.sampled_from(["s", "n", "done", "failure"]), st.text("aé1_.#-", min_size=1))


@given(st.lists(statuses, min_size=1, max_size=4), st.sampled_from([" & ", " | ", " AND ", " or "]))
def test_a_flat_condition_is_read_as_it_is_in_brackets(parts, joiner):
    text = joiner.join(parts)
    assert parse_condition(text) == parse_condition(f"({text})")
