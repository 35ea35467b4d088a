"""What the console is told of the installation's health."""

from nightrun.reports.vitals import LinkVitals
from nightrun_gateway.checkup import Checkup, judge

WELL = {
    "services": [{"service": "locks", "active": 1, "frozen": False, "standbys": 0, "timer_seconds": 0}],
    "agents": [{"agent": "near", "state": "online"}, {"agent": "new", "state": "absent"}],
    "channels": [],
    "unnotified_seconds": 0,
    "command_seconds": 0,
}


def link(sent, unacknowledged):
    return [LinkVitals(sender="dependencies", receiver="locks", sent=sent, unacknowledged=unacknowledged)]


def test_a_receiver_is_stuck_only_while_it_takes_nothing():
    checkup = Checkup(None, None, None)
    assert checkup.note_links(link(5, 1), 100) == {"locks": 0}
    assert checkup.note_links(link(9, 5), 130) == {"locks": 30}
    assert checkup.note_links(link(20, 9), 140) == {"locks": 0}
    assert checkup.note_links(link(20, 0), 150) == {}


def test_the_page_is_live_unless_work_has_stalled():
    assert judge(WELL).model_dump() == {"is_live": True, "findings": ()}
    silent = {"agents": [*WELL["agents"], {"agent": "far", "state": "silent", "running": 1}]}
    for change, check, is_live in [
        ({"kafka_answers": False}, "kafka", False),
        ({"stuck_seconds": {"locks": 30}}, "lag", False),
        ({"services": [WELL["services"][0] | {"active": 0}]}, "services", False),
        ({"forecaster_answers": False}, "forecaster", True),
        (silent, "agents", True),
    ]:
        health = judge(WELL | change)
        assert ([finding.check for finding in health.findings], health.is_live) == ([check], is_live)
