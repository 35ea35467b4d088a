"""An operator's commands do the same from the command line and from the topic."""

import json

import pytest

from live.installation import SLOTS
from live.waiting import PATIENCE


@pytest.fixture(params=["cli", "topic"])
def accepted(request, nightrun):
    def by_cli(verb, **fields):
        words = [f"{fields['name']}={fields['value']}"] if verb == "set" else fields.values()
        command = nightrun.begin(verb, *words, "--json")
        reply = json.loads(command.communicate(timeout=PATIENCE)[0])
        assert command.returncode == (0 if reply["accepted"] else 1)
        return reply

    send = by_cli if request.param == "cli" else nightrun.topics.command
    return lambda verb, **fields: send(verb, **fields)["accepted"]


@pytest.mark.parametrize("mark", ["hold", "ice"])
def test_a_mark_refuses_start_and_yields_to_force_start(nightrun, jobs, accepted, mark):
    jobs.define(load="@MARK")
    assert accepted(mark, job=jobs.load)
    assert nightrun.status(jobs.load) == f"ON_{mark.upper()}"
    assert not accepted("start", job=jobs.load)
    assert accepted("force-start", job=jobs.load)
    nightrun.wait(jobs.load, "SUCCESS")
    assert jobs.ran() == ["load"]


def test_a_noexec_job_passes_without_running(nightrun, jobs, accepted):
    jobs.apply("""
jobs:
  @skipped:
    command: @MARK
  @next:
    command: @MARK
    condition: s(@skipped)
""")
    assert accepted("noexec", job=jobs.skipped)
    assert accepted("start", job=jobs.skipped)
    nightrun.wait(jobs.next, "SUCCESS")
    assert jobs.ran() == ["next"]


def test_a_running_job_can_be_killed_but_not_held(nightrun, jobs, accepted):
    jobs.define(load="@GATE")
    nightrun.do("start", jobs.load)
    nightrun.wait(jobs.load, "RUNNING")
    assert not accepted("hold", job=jobs.load)
    assert accepted("kill", job=jobs.load)
    nightrun.wait(jobs.load, "TERMINATED")


def test_set_status_and_set_release_a_dependant(nightrun, jobs, accepted):
    jobs.apply("""
jobs:
  @extract:
    command: @MARK
  @load:
    command: @MARK; echo $$@READY
    condition: s(@extract) & v(@READY) = "yes"
""")
    assert accepted("set-status", job=jobs.extract, status="success")
    assert nightrun.status(jobs.load) == "INACTIVE"
    assert accepted("set", name=jobs.READY, value="yes")
    nightrun.wait(jobs.load, "SUCCESS")
    assert jobs.ran() == ["load"]
    assert nightrun.cli("logs", jobs.load) == "yes\n"


def test_runs_that_wait_for_a_slot_can_be_held_and_canceled(nightrun, jobs, accepted):
    busy = {f"busy{number}": "@GATE" for number in range(SLOTS)}
    jobs.define(**busy, held="@MARK", canceled="@MARK", last="@MARK")
    for name in (*busy, "held", "canceled", "last"):
        nightrun.do("start", jobs[name])
    nightrun.wait(jobs.held, "QUE_WAIT")
    assert accepted("hold", job=jobs.held)
    assert accepted("cancel", job=jobs.canceled)
    jobs.open_gate()
    nightrun.wait(jobs.last, "SUCCESS")
    assert (nightrun.status(jobs.held), nightrun.status(jobs.canceled)) == ("ON_HOLD", "CANCELED")
    assert accepted("off-hold", job=jobs.held)
    nightrun.wait(jobs.held, "SUCCESS")
    assert jobs.ran() == ["last", "held"]
