"""JIL's alarms and mail, and JobScheduler's warnings."""

import pytest

from formats.support import jil_job, live, xml_job
from nightrun.model.warnings import Mail, Warn

DAILY = 'date_conditions: 1  start_times: "22:00, 06:00"  '


@pytest.mark.parametrize(
    ("attributes", "warn"),
    [
        ("max_run_alarm: 20  min_run_alarm: 1", {"longer_than": "20m", "shorter_than": "1m"}),
        (DAILY + 'must_start_times: "+10"', {"must_start": "10m"}),
        (DAILY + 'must_complete_times: "25:00, 06:30"', {"must_complete": {"06:00": "30m", "22:00": "3h"}}),
    ],
)
def test_alarms_become_warnings(attributes, warn):
    result = jil_job(attributes)
    assert (result.jobs["a"].warn, result.warnings) == (Warn.model_validate(warn), [])


@pytest.mark.parametrize("times", ["06:30", "06:30, 01:00"])
def test_absolute_deadlines_must_pair_with_start_times(times):
    assert jil_job(DAILY + f'must_start_times: "{times}"').errors == [(2, "bad-value")]


@pytest.mark.parametrize(("switch", "on"), [("y", ("success", "failure", "terminated")), ("F", ("failure",))])
def test_mail_goes_to_each_address_on_the_occasions_asked_for(switch, on):
    job = jil_job(
        f'send_notification: {switch}  notification_msg: "see the runbook"  notification_emailaddress: a@example.com'
        "  notification_emailaddress: b@example.com  notification_emailaddress_on_alarm: c@example.com"
    ).jobs["a"]
    assert job.mail == (
        Mail(to=("a@example.com", "b@example.com"), on=on, message="see the runbook"),
        Mail(to=("c@example.com",), on=("warning",), message="see the runbook"),
    )


def test_no_mail_is_sent_unless_it_is_switched_on():
    assert jil_job("notification_emailaddress: a@example.com").jobs["a"].mail == ()


@pytest.mark.parametrize(
    ("attributes", "warn"),
    [
        ('warn_if_longer_than="130%" warn_if_shorter_than="70%"', {"longer_than": "30%", "shorter_than": "30%"}),
        ('warn_if_longer_than="00:02" warn_if_shorter_than="5"', {"longer_than": 120, "shorter_than": 5}),
    ],
)
def test_jobscheduler_s_percentages_are_shares_of_the_mean(attributes, warn):
    assert live({"j.job.xml": xml_job("", attributes)}).jobs["j"].warn == Warn.model_validate(warn)
