from datetime import timedelta

import pytest

from formats.support import yaml
from nightrun.model.job import Job


def test_scalars_stay_the_text_that_was_typed():
    jobs = yaml("""
jobs:
  123: {command: true, env: {A: 010, B: no, C: null, D: , E: 1.10}, timeout: 01:30:00, condition: ~}
  on: {command: 1, auto_hold: yes, retry: {tries: 010}, initial_status: on_ice, env: , description: "null"}
""").jobs
    env = {"A": "010", "B": "no", "C": "null", "D": "", "E": "1.10"}
    assert jobs["123"] == Job(command="true", env=env, timeout=timedelta(minutes=90))
    assert jobs["on"] == Job(
        command="1", auto_hold=True, retry={"tries": 10}, initial_status="ON_ICE", description="null"
    )


def test_agents_need_no_keys():
    agents = yaml("agents:\n  one:\n  two: {slots: 4}").load.definitions.agents
    assert {name: agent.slots for name, agent in agents.items()} == {"one": None, "two": 4}


def test_defaults_lie_beneath_a_jobs_own_keys():
    jobs = yaml("""
jobs:
  night: {type: box, schedule: {cron: 0 3 * * *}}
  a: {retry: {delay: 5}, env: {B: own}, timeout: null}
defaults:
  command: run
  box: night
  timeout: 1h
  retry: {tries: 2}
  env: {A: a, B: b}
  schedule: {zone: Asia/Tokyo}
  box_failure: f(a)
""").jobs
    assert jobs["a"] == Job(command="run", box="night", retry={"tries": 2, "delay": 5}, env={"A": "a", "B": "own"})
    assert jobs["night"] == Job(type="box", box_failure="f(a)", schedule={"cron": "0 3 * * *", "zone": "Asia/Tokyo"})


def test_a_faulty_default_is_reported_once():
    assert yaml("defaults:\n  retry:\n    trys: 2\njobs: {a: {command: x}, b: {command: y}}").errors == [
        (3, "unknown-key")
    ]


def test_anchors_and_merge_keys():
    jobs = yaml("""
x-base: &base {command: base, agent: m}
jobs:
  a: &a {command: own, <<: *base}
  b: {<<: [*a, {agent: other, owner: o}]}
""").jobs
    assert jobs == {"a": Job(command="own", agent="m"), "b": Job(command="own", agent="m", owner="o")}


@pytest.mark.parametrize(
    ("keys", "line", "code", "words"),
    [
        ("conditon: s(b)", 4, "unknown-key", "did you mean condition?"),
        ("retry:\n      delay: 1\n      trys: 2", 6, "unknown-key", "did you mean tries?"),
        ("command: again", 4, "duplicate", "jobs.yaml:3 and"),
        ("condition: s(a) | s(b) & s(c)", 4, "bad-condition", "mixed without brackets"),
        ("timeout: 1:30", 4, "bad-value", "hh:mm:ss"),
        ("timeout: 0", 4, "bad-value", "greater than 0"),
        ("env:\n      A: 1\n      2B: 2", 6, "bad-value", "variable's name"),
        ("schedule:\n      cron:\n        - 0 1 * * *\n        - 0 25 * * *", 7, "bad-value", "cron line"),
        ("schedule: {cron: nonsense}", 4, "bad-value", "cron line"),
        ("schedule: {zone: UTC}", 4, "bad-value", "needs cron, times"),
        ("initial_status: RUNNING", 4, "bad-value", "ON_HOLD, ON_ICE"),
        ("auto_hold: perhaps", 4, "bad-value", "true or false"),
        ("profile: [a]", 4, "bad-value", "must be text"),
        ("box_failure: f(b)", 4, "bad-value", "only a box"),
        ("type: box", 3, "bad-value", "a box has no command"),
        ("profile: ! grep x", 4, "syntax", "quotes"),
        ("description: note: this", 4, "syntax", "quotes"),
        ("description: *nowhere", 4, "syntax", "anchor"),
        ("description: \x07", 4, "syntax", "character"),
        ("\n\tbox: b", 5, "syntax", "tab"),
        ("\njob: {}", 5, "unknown-key", "did you mean jobs?"),
        ("\n---\njobs: {}", 6, "syntax", "one YAML document"),
    ],
)
def test_a_fault_names_its_line_and_cause(keys, line, code, words):
    result = yaml(f"jobs:\n  a:\n    command: x\n    {keys}\n")
    assert result.errors == [(line, code)]
    assert words in result.said


@pytest.mark.parametrize("text", ["- a", "words", "jobs: [a]", "jobs: {a: b}", "defaults: 1", "jobs: {a: }"])
def test_the_wrong_shape_is_refused(text):
    assert yaml(text).errors == [(1, "bad-value")]


def test_a_condition_on_another_instance_is_unsupported():
    assert yaml("jobs: {a: {command: x, condition: s(x^PRD)}}").jobs["a"].unsupported == ()


def test_an_alias_bomb_is_refused():
    levels = [f"x-{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    assert [code for _, code in yaml("\n".join(["x-0: &l0 a", *levels])).errors] == ["too-large"]


def test_defaults_count_once_for_each_job():
    jobs = "".join(f"  j{n}: {{}}\n" for n in range(2000))
    assert yaml(f"defaults: {{command: {'x' * 90_000}}}\njobs:\n{jobs}").errors == [(1, "too-large")]


def test_deep_nesting_is_refused():
    assert yaml("jobs: " + "[" * 1_000_000).errors == [(1, "too-deep")]
