"""Which incidents a channel to PagerDuty has open."""

from datetime import UTC, date, datetime, timedelta

import pytest

from nightrun.messages.events import Event
from nightrun.reports.deadlines import DeadlineReport
from nightrun_notifier.rules import CORE
from nightrun_notifier.rules.incidents import AgentHeard, ResolveTrial, TrialClosed, TrialOpen
from nightrun_notifier.rules.risks import Foreseen
from nightrun_notifier.rules.rows import Routing

NOW, HOUR = datetime(2028, 5, 8, tzinfo=UTC), timedelta(hours=1)
FAILED = {"status": "FAILURE", "alarm": True, "run": 1}
SUCCEEDED = {"status": "SUCCESS", "alarm": True, "run": 2}
SUBJECTS = [
    {},
    {"job": "other"},
    *({"chain": "flow", "order": order, "job": "step"} for order in "ab"),
    *({"backdated": True, "business_date": date(2028, 5, day)} for day in (1, 2)),
]


class Pager:
    def __init__(self, secret="one", when=None, **keys):
        self.state = CORE.state_type("UTC", 1)
        self.state.secret = secret
        rules = {"file": {"rules": [{"to": "pager", "when": when}]}}
        self.tell(Routing(channels={"pager": {"pagerduty": "${KEY}", **keys}}, notify=rules))

    def tell(self, message):
        CORE.decide(self.state, message, NOW)

    def hears(self, *events):
        for fields in events:
            usual = {"id": self.state.last_event + 1, "time": NOW, "type": "status", "job": "load", "cause": "exit"}
            self.tell(Event(**usual | fields))
        return len(self.open)

    @property
    def open(self):
        latest = {each.notice.incident: each.notice.notification for each in self.state.deliveries.written.values()}
        return {key for key, notification in latest.items() if notification.type != "RECOVERED"}


def at_risk(job):
    keys = {"state": "at_risk", "expected": NOW + 2 * HOUR, "slack_seconds": -3600}
    return DeadlineReport(job=job, kind="must_complete", deadline=NOW + HOUR, **keys)


@pytest.mark.parametrize("fold", [False, True])
def test_each_subject_has_one_incident_which_only_its_own_recovery_resolves(fold):
    pager = Pager(fold=fold)
    assert pager.hears(*(FAILED | subject for subject in SUBJECTS * 3)) == len(SUBJECTS)
    assert len(pager.state.deliveries.written) == len(SUBJECTS) * (1 if fold else 3)
    assert [pager.hears(SUCCEEDED | subject) for subject in SUBJECTS] == [5, 4, 3, 2, 1, 0]
    assert not pager.state.folds


def test_a_success_sends_nothing():
    pager = Pager()
    pager.hears(SUCCEEDED)
    assert (len(pager.state.notifications.written), pager.state.deliveries.written) == (1, {})


def test_a_key_is_the_same_in_one_installation_and_differs_between_two():
    pagers = [Pager(secret) for secret in ("one", "one", "two")]
    assert [pager.hears(FAILED) for pager in pagers] == [1, 1, 1]
    assert pagers[0].open == pagers[1].open != pagers[2].open


@pytest.mark.parametrize("fold", [False, True])
def test_each_deadline_of_a_storm_is_opened_and_resolved_by_itself(fold):
    pager, reports = Pager(fold=fold), [at_risk(f"job{number}") for number in range(30)]
    for left in (30, 12, 0):
        pager.tell(Foreseen(deadlines=reports[:left]))
        assert len(pager.open) == left


@pytest.mark.parametrize("when", [None, "reason = 'at_risk'"])
def test_a_deadline_that_is_missed_keeps_its_incident_until_the_job_succeeds(when):
    pager = Pager(when=when)
    pager.hears({"type": "due", "status": "INACTIVE", "must_complete": NOW + HOUR})
    pager.tell(Foreseen(deadlines=[at_risk("load")]))
    pager.tell(next(iter(pager.state.timers.values())).message)
    assert len(pager.open) == 1
    assert (pager.hears(SUCCEEDED | {"time": NOW + 2 * HOUR}), len(pager.state.incidents)) == (0, 0)


def test_a_warning_lasts_until_a_success_that_does_not_repeat_it():
    pager, noisy = Pager(), SUCCEEDED | {"stderr": 5}
    assert [pager.hears(event) for event in (noisy, noisy, FAILED, noisy, SUCCEEDED)] == [1, 1, 2, 1, 0]


def test_a_silent_agent_is_one_incident_until_it_is_back():
    pager, silent = Pager(), {"status": "UNKNOWN", "cause": "agent_silent", "agent": "vault"}
    idle = silent | {"type": "agent", "job": "", "agent": "idle"}
    assert pager.hears(silent | {"run": 1}, silent | {"job": "other", "run": 2}, idle) == 2
    assert pager.hears(silent | {"status": "RUNNING", "cause": "agent_back", "run": 1}) == 1
    pager.tell(AgentHeard(agent="idle"))
    assert pager.open == set()


def test_a_stale_bridge_is_resolved_when_it_recovers():
    pager, bridge = Pager(), {"type": "bridge", "job": "^PRD"}
    assert [pager.hears(bridge | {"status": status}) for status in ("UNKNOWN", "SUCCESS")] == [1, 0]


def test_a_trial_that_does_not_close_its_incident_has_that_done_for_it():
    pager = Pager()
    for key in ("closed", "left"):
        pager.tell(TrialOpen(channel="pager", incident=key, until=NOW + HOUR))
    pager.tell(TrialClosed(incident="closed"))
    [timer] = pager.state.timers.values()
    assert timer.message == ResolveTrial(channel="pager", incident="left")
    pager.tell(timer.message)
    [notice] = [each.notice for each in pager.state.deliveries.written.values()]
    assert (notice.incident, notice.notification.type, pager.state.notifications.written) == ("left", "RECOVERED", {})


@pytest.mark.parametrize("end", [{"cause": "confirm-order"}, {"cause": "cancel-order", "ended_at": NOW}])
def test_a_question_is_an_incident_until_it_is_answered(end):
    pager, order = Pager(), {"type": "order", "job": "flow,a", "chain": "flow", "order": "a", "status": "WAITING"}
    assert pager.hears(order | {"cause": "prompt"}, order | {"cause": "resume-order"}) == 1
    assert pager.hears(order | end) == 0
