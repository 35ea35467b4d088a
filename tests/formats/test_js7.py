"""JS7's files, and the formulas in them."""

import json
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.js7 import attempt, fork, lock, run, shell, when, workflow
from formats.support import files, live
from nightrun.model.formulas import FormulaError, as_text, evaluate


def read(text):
    return files({"w.workflow.json": text})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_folder_in_any_encoding(encoding):
    result = live({"x/w.workflow.json": workflow(lock("db", run("a"))).encode(encoding), "db.lock.json": "{}"})
    assert (list(result.jobs), result.problems) == (["w/a", "w/b", "w/c"], [])


def test_both_spellings_give_one_job():
    meaning = {"returnCodeMeaning": {"success": "0,2..4"}}
    one = shell(executable=meaning, agentName="x", parallelism=2, graceTimeout=3, timeout=60)
    other = shell(agentPath="/x", processLimit=2, sigkillDelay=3, timeout=60, **meaning)
    jobs = read(workflow(a=one, b=other)).jobs
    assert jobs["w/a"] == jobs["w/b"]
    assert (jobs["w/a"].success_codes, jobs["w/a"].grace) == (((0, 0), (2, 4)), timedelta(seconds=3))


def test_an_empty_list_of_failures_never_fails():
    assert read(workflow(a=shell(returnCodeMeaning={"failure": []}))).jobs["w/a"].succeeds_with(9)


@pytest.mark.parametrize("line", ["##!include ledger", "::!include ledger", '  //!INCLUDE x --replace="a","b"'])
def test_an_include_that_is_missing_makes_its_job_unsupported(line):
    result = read(workflow(run("a"), a=shell(f"#!/bin/sh\r\n{line}\r\n"), b=shell("echo '##!include' # ##!include")))
    assert "is not in these files" in result.jobs["w/a"].unsupported[0]
    assert not result.jobs["w/b"].unsupported


@pytest.mark.parametrize(("limit", "notes"), [("99%", []), ("150 %", ["write 50%"]), ("100%", ["write 0%"]), (150, [])])
def test_a_percentage_that_may_mean_a_share_of_the_mean_draws_a_note(limit, notes):
    result = read(workflow(a=shell(warnIfLonger=limit)))
    assert [each.message.rpartition(", ")[2] for each in result.problems if each.severity == "note"] == notes


def test_what_is_unsupported_is_named():
    java = {"executable": {"TYPE": "InternalExecutable", "className": "X"}}
    result = live({"w.workflow.json": workflow({"TYPE": "Teleport"}, a=java, b=shell(login={"a": 1}, odd=1))})
    assert {problem.code for problem in result.problems} == {"unsupported"}
    assert all(word in result.said for word in ("Teleport", "InternalExecutable", "login", "odd"))


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('{\n"instructions": [,]}', (2, "syntax")),
        ("[" * 5000, (1, "too-large")),
        (workflow(run("nobody")), (3, "undefined-job")),
        (workflow({"TYPE": "Retry"}), (3, "bad-value")),
        (workflow(attempt(run("a"), maxTries=2)), (3, "bad-value")),
        (workflow(lock("x", lock("x"))), (16, "bad-value")),
    ],
    ids=range(6),
)
def test_a_fault_has_its_line(text, error):
    assert [code for _, code in read(text).errors] == [error[1]]
    assert read(text).errors[0][0] == error[0]


def test_a_count_above_the_limit_is_an_error():
    assert "limit is 1" in live({"w.workflow.json": workflow(lock("db", count=2)), "db.lock.json": "{}"}).said


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("$n == 3 && !($s != 'x') || $missing", "true"),
        ("$n in [1, 2] || ${n}.toNumber - 1 >= 3", "false"),
        ("\"$s-${n}\\$\" ++ '$s' ++ 1", "x-3$$s1"),
        ("variable('no', default=$no orElse 'y')", "y"),
    ],
)
def test_formulas(formula, value):
    assert as_text(evaluate(formula, {"n": "3", "s": "x"})) == value


WORDS = [*"()[],.!-+?<'\"\\$1 ", "$n", "==", "&&", "++", "in", "true", "variable", "toNumber", '"$n"', "''"]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join) | st.text())
def test_no_formula_raises_anything_else(formula):
    with suppress(FormulaError):
        evaluate(formula, {"n": "3"})


PERIODS = {"periods": [{"TYPE": "SpecificDatePeriod", "secondsSinceLocalEpoch": 2**31, "duration": 60}]}
SAMPLE = workflow(
    lock("x", fork(run("a"), when("true", {"TYPE": "Fail", "message": "'no'"}, {"TYPE": "Finish"})), count=1),
    attempt(run("b", defaultArguments={"x": "1"}), {"TYPE": "Retry"}, maxTries=2, retryDelays=[1]),
    a=shell(executable={"env": {"A": "$x"}, "returnCodeMeaning": {"warning": [1]}}, admissionTimeScheme=PERIODS),
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=()), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["TYPE", "instructions"]), inner),
    max_leaves=3,
)


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


@settings(max_examples=150)
@given(st.integers(0, 999), JUNK, st.text(max_size=20))
def test_no_file_raises(number, junk, text):
    found = list(places(document := json.loads(SAMPLE)))
    holder, key = found[number % len(found)]
    holder[key] = junk
    live({"w.workflow.json": json.dumps(document), "x.lock.json": text})
