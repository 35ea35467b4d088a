"""From a change that dooms a deadline to its warning, on a real installation."""

from datetime import UTC, datetime, timedelta

import psutil

from live.waiting import until


def in_an_hour():
    return (datetime.now(UTC) + timedelta(hours=1)).replace(microsecond=0)


def a_night(jobs, at, first, post="10m"):
    deadline = f"rollover: '{at - timedelta(hours=6):%H:%M}', warn: {{must_complete: 'at {at:%H:%M:%S}'}}"
    jobs.apply(f"""
jobs:
  @eod: {{type: box, {deadline}}}
  @first: {{box: @eod, command: "{first}", expected_duration: 5m}}
  @post: {{box: @eod, command: exit 0, condition: s(@first), expected_duration: {post}}}
""")


def told(nightrun, job):
    return [(n["type"], n["reason"]) for n in nightrun.get("notifications", selector=f"job = '{job}'")]


def forecaster(nightrun):
    return next(iter(psutil.Process(nightrun.pids()["gateway"]).children()), None)


def test_a_doomed_deadline_warns_once_whatever_restarts_and_recovers_when_it_is_saved(nightrun, jobs):
    a_night(jobs, at := in_an_hour(), "@GATE")
    nightrun.do("start", jobs.eod)
    assert [row["state"] for row in nightrun.get("deadlines", pattern=jobs.eod)] == ["on_time"]
    a_night(jobs, at, "@GATE", post="2h")
    [row] = nightrun.get("deadlines", pattern=jobs.eod)
    assert (row["state"], jobs.post in row["cause"]) == ("at_risk", True)
    until(lambda: told(nightrun, jobs.eod))
    for service in ("gateway", "notifier"):
        nightrun.kill(service)
    nightrun.do("noexec", jobs.post)
    found = until(lambda: told(nightrun, jobs.eod), lambda found: ("RECOVERED", "on_time") in found)
    assert found == [("WARNING", "at_risk"), ("RECOVERED", "on_time")]
    nightrun.do("kill", jobs.first)
    nightrun.wait(jobs.first, "TERMINATED")
    nightrun.do("kill", jobs.eod)
    nightrun.do("ice", jobs.eod)


def test_an_error_says_by_when_to_mend_the_job(nightrun, jobs):
    a_night(jobs, at := in_an_hour(), "exit 3")
    nightrun.do("start", jobs.eod)
    [error] = until(lambda: nightrun.get("notifications", selector=f"job = '{jobs.first}'"))
    assert (
        f"{jobs.eod} must complete by {at:%F %T} UTC, so mend it by {at - timedelta(minutes=15):%F %T}"
        in error["message"]
    )
    [row] = nightrun.get("deadlines", pattern=jobs.eod)
    assert (row["state"], row["blocked_by"]) == ("on_time", jobs.first)
    nightrun.do("kill", jobs.eod)
    nightrun.do("ice", jobs.eod)


def test_a_forecaster_that_is_killed_is_replaced_and_ends_with_its_gateway(nightrun, jobs):
    jobs.define(one="exit 0")
    (first := forecaster(nightrun)).kill()
    second = until(lambda: forecaster(nightrun), lambda found: found and found.pid != first.pid)
    assert nightrun.get("why", job=jobs.one)["status"] == "INACTIVE"
    nightrun.kill("gateway")
    until(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)
