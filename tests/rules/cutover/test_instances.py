"""Conditions on the jobs of another instance."""

from random import Random

import pytest

from nightrun.messages.commands import InstanceStatus
from rules.cutover.support import imported, ran
from rules.simulator.foresight import Foresight
from rules.support import daily

PRD = "--instance PRD"


def round_of_bridge(batch, error=None):
    assert batch.world.perform(InstanceStatus(instance="PRD", jobs=(), stale_after="5m", error=error)).accepted


@pytest.mark.parametrize("seed", range(10))
def test_each_new_result_releases_once_however_reports_repeat_or_come_late(batch, seed):
    random, said = Random(seed), ["feed -1/01:00 -1/01:10 SU 0"]
    batch.jobs(feed="", plain="condition: s(feed^PRD)", anew="condition: 's(feed^PRD,0)'", local="condition: s(feed)")
    imported(batch, said[0], options=PRD)
    expected = []
    for hour in range(1, 8):
        status = random.choice(["SU", "SU", "FA"])
        for minute, row in ((5, f"feed {hour:02}:00 - RU"), (20, f"feed {hour:02}:00 {hour:02}:10 {status} 0")):
            batch.at(f"{hour:02}:{minute:02}")
            said.append(row)
            for each in (row, *random.choices(said, k=3)):
                imported(batch, each, options=PRD)
        expected += [f"{hour:02}:20"] * (status == "SU")
        batch.at(f"{hour:02}:30", "down", "up")
        imported(batch, random.choice(said), options=PRD)
    assert (batch.starts("plain"), batch.starts("anew"), batch.starts("local")) == (expected, expected, [])


def test_a_first_result_starts_a_job_only_if_it_is_from_after_the_definition(batch):
    batch.at("02:00")
    batch.jobs(old="condition: s(a^PRD)", new="condition: s(b^PRD)", due=f"condition: s(a^PRD), {daily('02:30')}")
    batch.at("03:00")
    imported(batch, "a 01:00 01:10 SU 0", "b 02:00 02:10 SU 0", options=PRD)
    assert sorted(ran(batch)) == ["due", "new"]


def test_look_backs_exit_codes_and_guards(batch):
    timed = daily("03:00")
    batch.jobs(
        young=f"condition: 's(a^PRD,02.00)', {timed}",
        aged=f"condition: 's(a^PRD,01.00)', {timed}",
        code=f"condition: e(a^PRD) = 4, {timed}",
        other=f"condition: e(a^PRD) = 0 | s(a^UAT), {timed}",
        apart=f"condition: n(b^PRD), {timed}",
    )
    batch.at("02:00")
    imported(batch, "a 01:00 01:10 SU 4", "b 01:00 - RU", options=PRD)
    batch.at("04:00", "instance-status PRD b FAILURE")
    assert (sorted(ran(batch)), batch.starts("apart")) == (["apart", "code", "young"], ["04:00"])
    assert "a^PRD is SUCCESS since 2028-05-08 01:10:00 UTC, as reported 2h ago" in batch.why("aged")[0]
    assert "no status of a^UAT has come" in batch.why("other")[1]


def test_a_status_with_no_time_is_new_only_after_another(batch):
    batch.jobs(load="condition: s(a^PRD)")
    for hour, status in enumerate(["SUCCESS", "SUCCESS", "ON_HOLD", "SUCCESS", "RUNNING", "SUCCESS"], 1):
        batch.at(f"{hour:02}:00", f"instance-status PRD a {status}")
    assert batch.starts("load") == ["01:00", "06:00"]


def test_a_box_ends_when_the_other_instances_job_does(batch):
    batch.jobs(eod="type: box, box_success: 's(a) & s(far^PRD,0)'", a="box: eod")
    batch.at("01:00", "start eod")
    batch.at("02:00")
    assert (batch.status("eod"), batch.world.night.triggers.named_of("PRD")) == ("RUNNING", ["far"])
    batch.do("instance-status PRD far SUCCESS")
    assert batch.status("eod") == "SUCCESS"


def test_a_stale_bridge_warns_once_and_recovers_and_repeats_no_run_made_by_hand(batch):
    batch.jobs(load="condition: s(a^PRD)")
    imported(batch, "a -1/01:00 -1/01:10 SU 0", options=PRD)
    batch.at("01:00")
    round_of_bridge(batch)
    for minute in range(1, 20):
        batch.at(f"01:{minute:02}")
        round_of_bridge(batch, "ssh: no route")
    assert any("stale; the bridge's last error: ssh: no route" in reason for reason in batch.why("load"))
    batch.at("01:30", "force-start load")
    batch.at("02:00")
    imported(batch, "a 01:00 01:10 SU 0", options=PRD)
    round_of_bridge(batch)
    batch.do("delete load")
    batch.at("03:00")
    assert (batch.notices("^PRD"), ran(batch)) == (
        ["01:05 WARNING bridge_stale", "02:00 RECOVERED recovered"],
        ["load"],
    )


def test_a_deadline_behind_another_instance_is_blocked_until_the_result_comes(batch):
    batch.jobs(
        load=f"condition: 's(a^PRD,12)', expected_duration: 1h, warn: {{must_complete: '06:00'}}, {daily('01:00')}"
    )
    foresight = Foresight(batch)
    batch.at("02:00")
    found = foresight.deadlines()[0]
    assert (found.state, found.blocked_by, found.clear_by.hour) == ("on_time", "load", 5)
    assert "a^PRD" in found.cause
    batch.do("instance-status PRD a SUCCESS")
    assert foresight.deadlines()[0].blocked_by is None


def test_the_forecast_notices_a_result_that_starts_nothing_yet(batch):
    batch.jobs(load=f"condition: s(a^PRD), {daily('05:00')}")
    foresight = Foresight(batch)
    assert foresight.runs() == []
    batch.do("instance-status PRD a SUCCESS")
    assert [run.job for run in foresight.runs()] == ["load"]
