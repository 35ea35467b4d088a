"""The scheduler works out what it knows of a job's formula, and leaves the rest to the agent."""

from contextlib import suppress
from random import Random

import pytest

from model.test_formulas import VARIABLES
from nightrun.model.formulas import FormulaError, as_text, evaluate
from nightrun.model.formulas.values import AgentText, Late

ENVIRONMENT = {"STAGE": "live", "N": "2", "YES": "true", "LIST": '["p", "q"]', "WHICH": "file", "TZ": "Asia/Tokyo"}
ORDER = VARIABLES | {"odd": 'it\'s "$n" \\ $(1)', "many": str(list(range(900)))}


class Agent:
    def variable(self, name):
        return (ENVIRONMENT | {"NAME": "STAGE", "EMPTY": "", "ARGUMENT": "stage"}).get(name)

    def file(self, content, name):
        return f"/{name}/{content}"


def in_two_stages(formula):
    value = evaluate(formula, ORDER | {"stage": evaluate("env('STAGE')", {})})
    return evaluate(value.formula, {}, Agent()) if isinstance(value, Late) else value


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("env('STAGE') == 'live'", "true"),
        ("if $stage == 'live' then $file else $unset", "/in/sales-07.csv"),
        ("(if $stage == 'test' then 1 else $unset) orElse 'none'", "none"),
        ("toFile(env('STAGE') ++ $n, env('WHICH'))", "/file/live3"),
        ("env('N') * $n - -1", "7"),
        ("env(env('NAME'))", "live"),
        ("env('STAGE', error('not needed'))", "live"),
        ("(env('UNSET')?) == missing", "true"),
        ("(env('UNSET') ++ '/in') ? '/tmp'", "/tmp"),
        ("replaceAll(env('STAGE'), 'i(.)', '$1$1') ++ $odd", "lvve" + ORDER["odd"]),
        ("now('HH', env('TZ')) ++ now('HH', env('EMPTY')) ++ scheduledOrEmpty(env('N'))", "0800"),
        (
            "variable(env('WHICH')) ++ variable(env('ARGUMENT')) ++ variable(env('N'), default=0)",
            "/in/sales-07.csvlive0",
        ),
        ("env('N') in ([] ++ $many)", "true"),
        ("$rows(env('N') - 1).id ++ {live: 1}(env('STAGE'))", "b1"),
        ("env('LIST') ++ [1]", '["p","q",1]'),
        (" + ".join(["env('N')"] * 90), "180"),
    ],
)
def test_values(formula, value):
    assert as_text(in_two_stages(formula)) == value


def test_or_else_passes_over_no_failure():
    with pytest.raises(FormulaError, match="no good"):
        in_two_stages("(if env('YES') then error('no good') else 1) orElse 2")


@pytest.mark.parametrize(
    "formula", ["env('A') ? 'b'", "env($unset ? 'B', 1)", "\"$(env('A', env('B')))/$n\" ++ toFile('')"]
)
def test_text_that_is_only_joined_needs_no_more_than_a_shell(formula):
    assert isinstance(evaluate(formula, ORDER), AgentText)


LEAVES = [
    *(f"env('{name}')" for name in (*ENVIRONMENT, "UNSET")),
    *("$n", "$odd", "$rows", "$words", "$host", "$unset", "0", "-1.50", "true", "missing", "'live'", "{id: 1}"),
]
FORMS = [
    *(f"(@ {sign} @)" for sign in ("++", "++", "-", "*", "==", "!=", "<", "in", "&&", "||", "?", "?")),
    *("(if @ then @ else @)", "(if @ == @ then @ else @)", "(!@)", "[@, @]", "{id: @}", "(@).id", "(@)(@)"),
    *('"$(@)-$(@)"', "toFile(@)", "env('UNSET', @)", "env('N', @)", "mkString(@)", "substring(@, @)", "toNumber(@)"),
]


def a_formula(random, depth):
    first, *rest = random.choice(FORMS if depth and random.random() < 0.8 else LEAVES).split("@")
    return first + "".join(a_formula(random, depth - 1) + text for text in rest)


def outcome(work_out, *given):
    with suppress(FormulaError):
        value = work_out(*given)
        return value is None, as_text(value)
    return "fails"


def test_two_stages_give_what_one_does():
    random = Random(7)
    for formula in (a_formula(random, 3) for _ in range(1500)):
        assert outcome(in_two_stages, formula) == outcome(evaluate, formula, ORDER, Agent()), formula
