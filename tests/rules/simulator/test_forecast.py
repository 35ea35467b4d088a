"""What the state, played forward, says will happen."""

from datetime import timedelta

import pytest

from nightrun_simulator.forecast.play import Play
from nightrun_simulator.forecast.runs import reaching
from rules.simulator.foresight import Foresight
from rules.support import daily, hourly


def predicted(batch, hours=24, **minutes):
    rows = Foresight(batch, **minutes).runs(hours)
    return [(r.job, r.start and f"{r.start:%H:%M}", r.end and f"{r.end:%H:%M}", r.status) for r in rows]


def test_it_follows_schedules_boxes_and_conditions_with_usual_durations(batch):
    batch.jobs(night=f"type: box, {daily('01:00')}", a="box: night, success_codes: 4", b="box: night, condition: s(a)")
    assert predicted(batch, a=30) == [
        ("night", "01:00", "01:31", "SUCCESS"),
        ("a", "01:00", "01:30", "SUCCESS"),
        ("b", "01:30", "01:31", "SUCCESS"),
    ]


def test_a_running_try_ends_in_its_usual_time_and_one_that_has_overrun_is_given_more(batch):
    batch.define("locks: {db: {}}\njobs: {a: {command: x, locks: [db]}, b: {command: x, locks: [db]}}")
    batch.behave("a", "9h")
    batch.at("01:00", "start a", "start b")
    batch.at("01:20")
    assert predicted(batch, a=60)[1] == ("b", "02:00", "02:01", "SUCCESS")
    assert predicted(batch, a=5)[1] == ("b", "01:31", "01:32", "SUCCESS")
    assert batch.status("a", "b") == "RUNNING LOCK_WAIT"


def test_a_run_that_needs_a_person_is_listed_as_waiting(batch):
    batch.jobs(a=f"hold_on_run: true, {daily('01:00')}", b="condition: s(a)")
    assert predicted(batch) == [("a", None, None, "ON_HOLD")]


def test_a_job_that_is_due_very_often_is_thinned_in_the_standing_forecast_but_listed_whole(batch, monkeypatch):
    monkeypatch.setattr(Play, "most_times", 5)
    batch.jobs(often=hourly(), after="condition: s(often)", apart=daily("09:30"))
    foresight, until = Foresight(batch), batch.world.now + timedelta(hours=12)
    forecast = foresight.refresh()
    assert len(forecast.runs_of("after")) == 5
    assert reaching(None, forecast, ["apart"], until) is forecast
    assert len(reaching(foresight.outlook, forecast, ["after"], until).runs_of("after")) == 11


@pytest.mark.parametrize("pace", ["every: 2s", "pause: 1s"])
def test_a_cycle_that_is_slowed_still_reaches_its_limit_on_time(batch, monkeypatch, pace):
    monkeypatch.setattr(Play, "most_times", 10)
    batch.define(f"""
        jobs: {{fetch: {{command: x}}, close: {{command: x}}}}
        chains:
          poll:
            steps:
              loop: {{cycle: {{repeat: {{{pace}, limit: 400}}}}, otherwise: close}}
              ask: {{job: fetch}}
              back: {{again: loop}}
              close: {{job: close}}
        orders: {{"poll,daily": {{schedule: {{times: [{{at: "07:00"}}]}}}}}}
    """)
    foresight, until = Foresight(batch, fetch=1 / 60), batch.world.now + timedelta(hours=12)
    forecast = foresight.refresh()
    exact = reaching(foresight.outlook, forecast, ["fetch"], until)
    assert len([run for run in forecast.runs_of("fetch") if run.start < until]) < 40 < len(exact.runs_of("fetch"))
    assert abs(forecast.runs_of("close")[0].start - exact.runs_of("close")[0].start) < timedelta(seconds=30)


def test_a_cycle_with_a_short_pause_is_slowed_and_still_ends_with_its_period(batch, monkeypatch):
    monkeypatch.setattr(Play, "most_times", 5)
    batch.define("""
        jobs: {fetch: {command: x}, close: {command: x}}
        chains:
          poll:
            steps:
              loop: {cycle: {repeat: {during: {from: "08:00", to: "08:10"}, every: 2s}}, otherwise: close}
              rest: {sleep: 1s}
              ask: {job: fetch}
              back: {again: loop}
              close: {job: close}
        orders: {"poll,daily": {schedule: {times: [{at: "07:00"}]}}}
    """)
    foresight, until = Foresight(batch, fetch=0.001), batch.world.now + timedelta(hours=12)
    forecast = foresight.refresh()
    assert 3 < len([run for run in forecast.runs_of("fetch") if run.start < until]) < 10
    assert f"{forecast.runs_of('close')[0].start:%H:%M}" in ("08:09", "08:10", "08:11")
    assert len(reaching(foresight.outlook, forecast, ["fetch"], until).runs_of("fetch")) == 300


def test_it_counts_on_deferred_commands(batch):
    batch.jobs(a=daily("01:00"), b="condition: s(a)", apart='condition: v(GO) = "1"')
    foresight = Foresight(batch)
    batch.do("hold a")
    assert not [run for run in foresight.runs(12) if run.start]
    batch.do("defer 03:00 off-hold a", "defer 04:00 set GO=1")
    assert [f"{run.job} {run.start:%H:%M}" for run in foresight.runs(12)] == ["a 03:00", "b 03:01", "apart 04:00"]
