"""Runs that wait for an agent's slot."""

import pytest

from rules.support import Batch


@pytest.fixture(autouse=True)
def one_slot_taken_for_an_hour(batch: Batch) -> None:
    batch.define("agents: {localhost: {slots: 1}}", file="agents")
    batch.behave("hog", "1h")
    batch.jobs(hog="", early="", late="", mop="condition: t(early)", guard="condition: n(early)")
    batch.do("hold guard", "start hog", "start early", "start late")


def test_slots_go_in_order_of_arrival(batch: Batch) -> None:
    assert batch.status("early", "late") == "QUE_WAIT QUE_WAIT"
    assert "number 2 in line" in batch.why("late")[0]
    batch.at("02:00")
    assert (batch.starts("early"), batch.starts("late")) == (["01:00"], ["01:01"])


def test_more_slots_let_waiters_in_at_once(batch: Batch) -> None:
    batch.define("agents: {localhost: {slots: 2}}", file="agents")
    assert batch.status("early", "late") == "RUNNING QUE_WAIT"


def test_hold_takes_a_run_out_of_line_and_off_hold_puts_it_back(batch: Batch) -> None:
    run = batch.world.night.jobs["early"].run
    batch.do("hold early")
    batch.at("03:00", "off-hold early")
    assert (batch.starts("late"), batch.starts("early")) == (["01:00"], ["03:00"])
    assert batch.executions("early")[0].run == str(run)


def test_a_short_hold_costs_no_place(batch: Batch) -> None:
    batch.do("hold early", "off-hold early")
    batch.at("02:00")
    assert batch.starts("early") == ["01:00"]


def test_ice_cancels_a_waiting_run(batch: Batch) -> None:
    batch.do("ice early", "off-ice early")
    batch.at("02:00")
    assert batch.starts("early") == batch.starts("mop") == []


def test_dependants_see_a_canceled_run_as_terminated(batch: Batch) -> None:
    assert "use cancel" in batch.refusal("kill early")
    batch.do("cancel early")
    batch.at("02:00")
    assert (batch.status("early"), batch.starts("mop")) == ("CANCELED", ["01:01"])


def test_force_start_promotes_a_waiting_run_and_keeps_its_place(batch: Batch) -> None:
    batch.do("force-start late")
    batch.at("02:00")
    assert batch.starts("late") == ["01:01"]


def test_a_waiting_run_is_not_notrunning_unless_it_is_held(batch: Batch) -> None:
    batch.do("off-hold guard")
    assert batch.status("guard") == "INACTIVE"
    batch.do("hold early")
    assert batch.status("guard") == "QUE_WAIT"


def test_a_waiting_run_keeps_its_definition_and_cannot_be_deleted(batch: Batch) -> None:
    batch.jobs(late="agent: elsewhere")
    assert "unfinished" in batch.refusal("delete late")
    batch.at("02:00")
    assert batch.executions("late")[0].agent == "localhost"


def test_a_retry_keeps_its_slot_through_the_delay(batch: Batch) -> None:
    batch.behave("fetch", "1m 1", "1m")
    batch.jobs(fetch="retry: {tries: 2, delay: 10m}", last="")
    batch.do("start fetch", "start last")
    batch.at("02:00")
    assert (batch.starts("fetch"), batch.starts("last")) == (["01:02", "01:13"], ["01:14"])


def test_a_waiting_member_never_starts_once_its_box_is_killed(batch: Batch) -> None:
    batch.jobs(eod="type: box", member="box: eod")
    batch.do("start eod", "kill eod")
    batch.at("02:00")
    assert (batch.starts("member"), batch.status("member")) == ([], "INACTIVE")


def test_a_waiting_run_gets_the_value_that_a_global_has_at_its_start(batch: Batch) -> None:
    batch.jobs(load="command: load $$DAY")
    batch.do("set DAY=mon", "start load", "set DAY=tue")
    claim = batch.world.locks.claims[batch.world.night.jobs["load"].run]
    assert claim.specification.globals == {"DAY": "tue"}
