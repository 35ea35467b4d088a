"""What `check` says of keys and values that are not taken as they were meant."""

import json

import pytest

from formats.js7 import WEEKDAYS, assigned, fork, run, schedule, shell, workflow
from formats.support import files, live


def said(text, times=None):
    more = {"s.schedule.json": json.dumps(times), "days.calendar.json": json.dumps(WEEKDAYS)} if times else {}
    return [each.message for each in files({"w.workflow.json": text, **more}).problems]


@pytest.mark.parametrize(
    "contents",
    [
        [workflow(fork({"TYPE": "Sleep", "duration": "1", "odd": 1, "position": [0]}))],
        [workflow(a=shell(returnCodeMeaning={"odd": [1]}))],
        [workflow(a=shell(odd=1))],
        [workflow(), schedule("w", assigned("days", {"singleStart": "06:00", "odd": "x"}))],
    ],
)
def test_a_key_that_is_not_read_is_named_once(contents):
    [message] = said(*contents)
    assert message.endswith("left out: odd")


def test_a_variables_facet_and_list_are_only_for_forms():
    preparation = {"parameters": {"desk": {"type": "String", "facet": "n.*", "list": ["north"]}}}
    assert said(json.dumps({"instructions": [], "orderPreparation": preparation})) == []


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("2027-01-01", "a number, 2025"),
        ("10/20", "a number, 0.5"),
        ("0042", "write '0042'"),
    ],
)
def test_a_value_that_is_not_what_it_seems(value, words):
    [message] = said(
        workflow(run("a"), a=shell(executable={"env": {"A": value, "B": "'0042'", "C": "0", "D": "4 - 1"}}))
    )
    assert words in message


@pytest.mark.parametrize(
    "includes",
    [
        {"ultimos": [{"days": [0]}]},
        {"monthdays": [{"days": []}]},
        {"holidays": [{"dates": []}]},
        {"months": [{"months": [3]}]},
        {"months": [{"months": [], "weekdays": [{"days": [1]}]}]},
    ],
)
def test_a_restriction_that_selects_no_day_is_an_error(includes):
    [message] = said(workflow(), schedule("w", assigned("days", "06:00", includes=includes)))
    assert "selects no day" in message


def test_a_pattern_letter_of_javas_is_called_unsupported():
    result = files({"w.workflow.json": workflow(a=shell(executable={"env": {"A": "now(format='e')"}}))})
    assert "letter e is unsupported" in result.jobs["w/a"].unsupported[0]


@pytest.mark.parametrize("key", ["postOrderToNoticeId", "endOfLife"])
def test_a_plannable_board_cannot_read_what_one_job_wrote(key):
    result = live(
        {"b.noticeboard.json": json.dumps({"boardType": "PLANNABLE", key: "variable('x', job=a, default=1)"})}
    )
    assert "finds nothing in a plannable board" in result.said
