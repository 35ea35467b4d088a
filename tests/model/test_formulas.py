import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightrun.model.formulas import FormulaError, as_list, as_text, checked, evaluate, function_parts, literal
from nightrun.model.formulas.clock import clock_variables
from nightrun.model.formulas.parser import substituted
from nightrun.model.formulas.values import Json

VARIABLES = {
    "n": "3",
    "file": "/in/sales-07.csv",
    "rows": Json('[{"id": "a", "size": 1.50}, {"id": "b"}]'),
    "words": '["x", "y"]',
    "host": '{"name": "db", "port": 5432}',
    **clock_variables(datetime(2027, 1, 1, 23, 30, 5, tzinfo=UTC), None, "Europe/Berlin"),
}


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("[1, 'é', [true], {a: $n, `b c`: missing}]", '[1,"é",[true],{"a":"3","b c":null}]'),
        ("$rows(0).size ++ $rows(1).id", "1.50b"),
        ("$words ++ ['z']", '["x","y","z"]'),
        ("($rows ++ $rows)(3).id", "b"),
        ('"${host.name}:$($host.port + 1) $("in" ++ "ner")"', "db:5433 inner"),
        ("'y' in $words && $words == ['x', 'y'] && $host != {name: 'db'}", "true"),
        (r"$file matches '.*-\d+\.csv' && !($file matches 'sales')", "true"),
        (r"replaceAll($file, '([a-z]+)-(\d+)', '$2_$1')", "/in/07_sales.csv"),
        (r"match($file, '.*/(.*)\.csv', '$1')", "sales-07"),
        ("if $n * 2 > 5 then substring($file, 1, 3) else error('no')", "in"),
        ("min(7 / 2, 4) ++ mkString($words) ++ toNumber('04')", "3.5xy4"),
        ("$rows(5) ? 'none'", "none"),
        ("($nothing?) == missing", "true"),
        ("'2027-01-02' > '2026-12-31' && '10' > '9'", "true"),
        ("now(format='yyyy-MM-dd HH:mm:ssZ')", "2027-01-02 00:30:05+0100"),
        ("now('uuuu YYYY-ww', timezone='UTC') ++ scheduledOrEmpty('yyyy')", "2027 2026-53"),
        ("+".join(["1"] * 250), "250"),
    ],
)
def test_values(formula, value):
    assert as_text(evaluate(formula, VARIABLES)) == value


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("$n matches '(?=a)'", "cannot be used"),
        ("now('yyyy', 'Mars/Base')", "Mars/Base"),
        ("substring('a')", "needs its start"),
        ("variable('a', job=b, label=c)", "one job or of one label"),
        ("argument('a', job=b)", "'job' is not understood"),
        ('"open', "not closed"),
    ],
)
def test_a_fault_is_found_without_an_order(formula, cause):
    with pytest.raises(FormulaError, match=cause):
        checked(formula)


def test_no_pattern_takes_long():
    text = {"text": "a" * 90_000 + "!"}
    assert evaluate("$text matches '(a+)+b'", text) is False
    with pytest.raises(FormulaError, match="too much work"):
        evaluate("replaceAll($text, 'a.*b|a', '')", text)


def test_env_is_left_to_the_agent(monkeypatch):
    monkeypatch.setenv("BASE", "the scheduler's")
    assert evaluate("env('BASE', '/opt') ++ \"/$n\"", VARIABLES).formula == "env('BASE', '/opt') ++ '/3'"
    with pytest.raises(FormulaError, match="on the agent"):
        checked("env('BASE') == ''")


def test_a_reference_is_replaced_also_between_quotes():
    formula = substituted("\"$a/\" ++ JobResource:db:port ++ '$a'", lambda found: f"'{found.name}' ++ 1")
    assert evaluate(formula, {}) == "a1/port1$a"


def test_a_function_has_names_and_a_formula():
    assert function_parts("(row, i) => $row.id") == (["row", "i"], "$row.id")


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


@given(st.lists(TEXT, max_size=5))
def test_any_text_survives_a_list(texts):
    written = as_text(evaluate(f"[{', '.join(map(literal, texts))}]", {}))
    assert json.loads(written) == as_list(written) == texts


WORDS = [*"()[]{}:,.?/*'\"0", "$rows", "$host", "$(", "matches", " in ", "env(", "now(", "match(", "id", "++", "'a'"]


@given(st.lists(st.sampled_from(WORDS), max_size=10).map("".join))
def test_no_formula_raises_anything_else(formula):
    with suppress(FormulaError):
        as_text(evaluate(formula, VARIABLES))


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("A n N g", "23523045 45000000 23523045000000 61899"),
        ("Q qq QQQ QQQQ eee cccc", "2 02 Q2 2nd quarter Mon Monday"),
        ("x xxx O OOOO ZZZZ", "+0530 +05:30 GMT+5:30 GMT+05:30 GMT+05:30"),
        ("pppH'Q'Q", "  6Q2"),
    ],
)
def test_the_letters_that_only_javas_newer_patterns_have(pattern, text):
    assert evaluate(f'now("{pattern}", "Asia/Kolkata")', {"js7EpochMilli": "1841360523045"}) == text
