import time
from datetime import UTC, datetime, timedelta

import pytest

from nightrun_cli.commands import actions
from nightrun_cli.commands.reports.handover import as_markdown, parse_since
from nightrun_cli.commands.verbs import fields_of
from nightrun_queries.failures import attribute

NOW = datetime(2027, 3, 28, 8, tzinfo=UTC)


@pytest.fixture
def in_paris():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "hours"), [("12h", 12), ("3600", 1), ("09:00", 1), ("18:00", 15), ("2027-03-27 09:00", 24)]
)
def test_since_is_in_the_users_zone_also_over_a_clock_change(in_paris, text, hours):
    assert parse_since(text, NOW) == NOW - timedelta(hours=hours)


def test_markup_in_a_users_text_stays_text():
    assert as_markdown("eod_post _a_ [b](http://c) `d`") == r"eod_post \_a\_ \[b\](http\://c) \`d\`"


def test_drain_is_the_same_command_as_pause():
    assert actions.COMMANDS
    assert fields_of("pause --drain") == fields_of("pause") == {"command": "pause"}


def test_a_command_goes_with_the_failure_before_it_unless_that_was_mended():
    def at(minute):
        return NOW + timedelta(minutes=minute)

    failure = {"job": "load", "run": 1, "date": None, "status": "FAILURE", "message": None, "succeeded": at(8)}
    jobs = {"load": {"box": "night", "status": "SUCCESS"}, "night": {"box": None, "status": "SUCCESS"}}
    commands = [
        {"at": at(minute), "by": "ann", "comment": None, "command": "hold", "job": job, "detail": None}
        for minute, job in [(0, "load"), (2, "night"), (3, "other*"), (6, "l*"), (9, "load")]
    ]
    found = attribute([failure | {"time": at(1)}, failure | {"time": at(5)}], jobs, commands)
    assert [[action.job for action in each.actions] for each in found] == [["night"], ["l*"]]
