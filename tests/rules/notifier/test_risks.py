"""What the notifier makes of the forecast."""

from datetime import UTC, datetime, timedelta

import pytest

from nightrun.messages.events import Event
from nightrun.model.warnings import Mail
from nightrun.reports.deadlines import DeadlineReport, Threat
from nightrun_notifier.rules import CORE
from nightrun_notifier.rules.risks import AT_ONCE, Foreseen, Threatening
from nightrun_notifier.rules.rows import Routing

SIX, HOUR = datetime(2028, 5, 8, 6, tzinfo=UTC), timedelta(hours=1)
AT_RISK = {"state": "at_risk", "expected": SIX + HOUR, "slack_seconds": -3600, "cause": "load is slow"}
SAFE = {"state": "on_time", "expected": SIX - HOUR, "slack_seconds": 3600, "pessimistic": SIX}


def report(job="a", **keys):
    return DeadlineReport(**{"job": job, "kind": "must_complete", "deadline": SIX, **AT_RISK, **keys})


def foresee(batch, *reports):
    batch.world.tell("notifier", Foreseen(deadlines=reports))


@pytest.fixture
def batch(batch):
    batch.jobs(a="warn: {must_complete: '06:00'}")
    return batch


@pytest.mark.parametrize("saved", [[report(**SAFE)], []])
def test_it_warns_once_and_recovers_once(batch, saved):
    for reports in ([report()], [report()], [report(**SAFE | {"pessimistic": SIX + HOUR})]):
        foresee(batch, *reports)
    batch.at("01:00")
    for reports in (saved, [report()], saved):
        foresee(batch, *reports)
    assert batch.notices("a") == ["00:00 WARNING at_risk", "01:00 RECOVERED on_time"]
    assert batch.world.notifications[0].message == (
        "Deadline to complete by 2028-05-08 06:00:00 UTC is at risk. "
        "The job is expected to end at 2028-05-08 07:00:00 UTC: load is slow"
    )


@pytest.mark.parametrize(
    ("start", "outcome"), [("05:59", "06:00 RECOVERED on_time"), ("06:30", "06:00 WARNING must_complete")]
)
def test_the_run_itself_decides_in_the_end_and_old_rows_are_forgotten(batch, start, outcome):
    foresee(batch, report(expected=None, slack_seconds=None))
    batch.at(start, "start a")
    batch.at("07:00")
    foresee(batch)
    assert batch.notices("a") == ["00:00 WARNING at_risk", outcome]
    batch.at("+1 07:00")
    foresee(batch, report())
    assert not batch.world.notifier.risks


class Channels:
    def __init__(self):
        self.state = CORE.state_type("UTC", 1)
        email = {"email": {"smtp": "smtp://127.0.0.1", "to": ["ops@example.com"]}}
        rules = [{"when": "type = 'WARNING'", "to": ["ops"]}, {"when": "type <> 'WARNING'", "to": ["pager"]}]
        channels = {"ops": email, "pager": {"command": {"run": "true"}}}
        self.tell(Routing.model_validate({"channels": channels, "notify": {"file": {"rules": rules}}}))

    def tell(self, message):
        """Returns the deliveries that it makes."""
        self.state.deliveries.mark_stored()
        CORE.decide(self.state, message, SIX - 3 * HOUR)
        return list(self.state.deliveries.written.values())


def failure(**keys):
    return Event(id=1, time=SIX, type="status", job="a", status="FAILURE", cause="exit", run=1, alarm=True, **keys)


def test_the_recovery_goes_to_those_who_were_warned_and_leaves_the_error_open():
    channels = Channels()
    channels.tell(failure())
    folds = set(channels.state.folds)
    warned = channels.tell(Foreseen(deadlines=[report()], mail={"a": [Mail(to="own@example.com")]}))
    saved = channels.tell(Foreseen(deadlines=[]))
    for sent in (warned, saved):
        assert [(each.channel, each.recipients) for each in sent] == [("ops", ()), ("ops", ("own@example.com",))]
    assert (set(channels.state.folds), list(channels.state.failing), list(channels.state.told)) == (folds, ["a"], ["a"])


def test_a_storm_is_taken_in_parts_and_folded():
    channels, count = Channels(), 2 * AT_ONCE
    storm = Foreseen(deadlines=[report(f"j{number}", slack_seconds=-number) for number in range(count)])
    sent = channels.tell(storm)
    assert (channels.state.counted("notification"), sent[0].notice.notification.job) == (AT_ONCE, f"j{count - 1}")
    sent += channels.tell(storm) + channels.tell(storm)
    assert (channels.state.counted("notification"), len(sent)) == (count, 21)
    sent = channels.tell(Foreseen(deadlines=[])) + channels.tell(Foreseen(deadlines=[]))
    assert (channels.state.counted("notification"), sent[0].notice.folded) == (2 * count, count - 21)
    assert len(sent) == 1 + 21


def test_an_error_says_what_it_threatens():
    threats = [
        Threat(job="b", kind="must_start", deadline=SIX, mend_by=SIX - 4 * HOUR),
        Threat(job="c", kind="must_complete", deadline=SIX, mend_by=SIX - HOUR),
    ]
    [sent] = Channels().tell(Threatening(event=failure(message="exit code 1"), threats=threats, total=7))
    assert sent.notice.notification.message == (
        "Job failed: exit code 1. It threatens 7 deadlines: "
        "b must start by 2028-05-08 06:00:00 UTC, and it is already too late for that; "
        "c must complete by 2028-05-08 06:00:00 UTC, so mend it by 2028-05-08 05:00:00 UTC; and 5 more"
    )
