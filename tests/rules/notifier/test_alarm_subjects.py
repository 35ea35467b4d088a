"""Which success is the recovery from which error, and the alarms that an event asks for."""

from datetime import UTC, date, datetime

import pytest

from nightrun.messages.events import Event
from nightrun_notifier.rules import CORE

NOW = datetime(2028, 5, 8, tzinfo=UTC)
EARLIER = {"backdated": True, "business_date": date(2028, 5, 1)}
FAILED = {"status": "FAILURE", "alarm": True, "run": 1}
SUCCEEDED = {"status": "SUCCESS", "run": 2}


def raised(*events):
    state = CORE.state_type("UTC", 1)
    for number, fields in enumerate(events, 1):
        usual = {"id": number, "time": NOW, "type": "status", "job": "load", "cause": "exit"}
        CORE.decide(state, Event(**usual | fields), NOW)
    return [f"{each.type} {each.reason}: {each.message}" for each in state.notifications.written.values()]


def test_a_success_for_an_earlier_date_leaves_tonights_failure_standing():
    assert raised(FAILED, SUCCEEDED | EARLIER) == ["ERROR failed: Job failed"]
    assert raised(FAILED, SUCCEEDED | EARLIER, SUCCEEDED)[1:] == ["RECOVERED recovered: Job succeeded after an error"]


def test_a_failure_for_an_earlier_date_names_it_and_only_that_date_mends_it():
    other_day = EARLIER | {"business_date": date(2028, 5, 2)}
    assert raised(FAILED | EARLIER, SUCCEEDED, SUCCEEDED | other_day, SUCCEEDED | EARLIER) == [
        "ERROR failed: Job failed (for 2028-05-01)",
        "RECOVERED recovered: Job succeeded after an error (for 2028-05-01)",
    ]


@pytest.mark.parametrize("cause", ["schedule", "condition", "defined", "deleted", "ice", "start", "box", "calendar"])
def test_a_dropped_start_warns_if_it_has_an_alarm(cause):
    skipped = {"type": "skipped", "status": "INACTIVE", "cause": cause, "message": "why"}
    assert raised(skipped, skipped | {"alarm": True}) == ["WARNING skipped: Job did not start: why"]


def test_a_hold_for_circling_is_an_error():
    held = {"status": "ON_HOLD", "cause": "circle", "message": "a and b start each other"}
    assert raised(held) == ["ERROR circle: Job was put on hold: a and b start each other"]
