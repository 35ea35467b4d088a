import pytest

from rules.support import Batch, daily, hourly


def test_a_box_activates_members_at_every_depth(batch: Batch) -> None:
    batch.jobs(eod="type: box", rates="box: eod", inner="type: box, box: eod, condition: s(rates)", deep="box: inner")
    batch.do("start eod")
    assert batch.status("eod", "rates", "inner", "deep") == "RUNNING RUNNING ACTIVATED ACTIVATED"
    batch.at("01:00")
    assert (batch.starts("deep"), batch.status("eod")) == (["00:01"], "SUCCESS")


def test_a_member_has_one_turn_in_a_run(batch: Batch) -> None:
    batch.behave("slow", "1h")
    batch.jobs(eod="type: box", quick="box: eod", slow="box: eod", both="box: eod, condition: s(quick) | s(slow)")
    batch.do("start eod")
    batch.at("02:00")
    assert batch.starts("both") == ["00:01"]


def test_a_box_fails_only_when_all_members_have_ended(batch: Batch) -> None:
    batch.behave("bad", "1m 2")
    batch.behave("slow", "1h")
    batch.jobs(eod="type: box", bad="box: eod", slow="box: eod")
    batch.do("start eod")
    batch.at("02:00")
    assert batch.notices("eod") == ["01:00 ERROR failed"]


def test_an_unused_failure_handler_keeps_the_box_open_until_it_is_set_inactive(batch: Batch) -> None:
    batch.jobs(eod="type: box", rates="box: eod", mop="box: eod, condition: f(rates)")
    batch.do("start eod")
    batch.at("09:00")
    assert batch.status("eod") == "RUNNING"
    batch.do("set-status mop INACTIVE")
    assert batch.status("eod") == "SUCCESS"


def test_an_empty_or_wholly_iced_box_succeeds_at_once(batch: Batch) -> None:
    batch.jobs(empty="type: box", eod="type: box", rates="box: eod")
    batch.do("ice rates", "start empty", "start eod")
    assert batch.status("empty", "eod") == "SUCCESS SUCCESS"


def test_icing_the_last_open_member_ends_the_box(batch: Batch) -> None:
    batch.jobs(eod="type: box", rates="box: eod, auto_hold: true")
    batch.do("start eod")
    assert batch.status("eod", "rates") == "RUNNING ON_HOLD"
    batch.do("ice rates")
    assert batch.status("eod") == "SUCCESS"


def test_box_failure_ends_the_box_while_others_run_and_before_more_start(batch: Batch) -> None:
    batch.behave("bad", "1m 1")
    batch.behave("slow", "1h")
    batch.jobs(eod="type: box, box_failure: f(bad)", bad="box: eod", slow="box: eod", mop="box: eod, condition: d(bad)")
    batch.do("start eod")
    batch.at("00:02")
    assert batch.status("eod", "slow", "mop") == "FAILURE RUNNING INACTIVE"


@pytest.mark.parametrize(
    ("rule", "code", "status"),
    [
        ("box_success: s(other)", 0, "RUNNING"),
        ("box_success: s(other)", 1, "FAILURE"),
        ("box_failure: f(other)", 0, "SUCCESS"),
        ("box_failure: f(other)", 1, "RUNNING"),
    ],
)
def test_an_unmet_rule_leaves_only_the_other_default(batch: Batch, rule: str, code: int, status: str) -> None:
    batch.behave("rates", f"1m {code}")
    batch.jobs(other="", eod=f"type: box, {rule}", rates="box: eod")
    batch.do("start eod")
    batch.at("01:00")
    assert batch.status("eod") == status


def test_killing_a_box_kills_only_its_job_terminators(batch: Batch) -> None:
    batch.jobs(
        eod="type: box",
        inner="type: box, box: eod, job_terminator: true",
        tied="box: inner, job_terminator: true",
        free="box: eod",
        later="box: eod, condition: s(free)",
    )
    batch.do("start eod", "kill eod")
    batch.at("01:00")
    assert batch.status("eod", "inner", "tied", "free", "later") == "TERMINATED TERMINATED TERMINATED SUCCESS INACTIVE"


def test_a_box_terminator_acts_after_its_last_try(batch: Batch) -> None:
    batch.behave("vital", "5m 1")
    batch.jobs(eod="type: box", vital="box: eod, box_terminator: true, retry: {tries: 2}")
    batch.do("start eod")
    batch.at("01:00")
    assert batch.notices("eod") == ["00:10 ERROR terminated"]


def test_a_box_has_a_time_limit_of_its_own(batch: Batch) -> None:
    batch.jobs(eod="type: box, terminate_after: 20m", rates="box: eod, auto_hold: true")
    batch.do("start eod")
    batch.at("01:00")
    assert batch.notices("eod") == ["00:20 ERROR terminated"]


def test_a_member_needs_both_its_time_and_its_box(batch: Batch) -> None:
    batch.jobs(
        eod=f"type: box, {daily('05:00')}", early=f"box: eod, {daily('04:00')}", late=f"box: eod, {daily('06:00')}"
    )
    batch.at("12:00")
    assert (batch.starts("early"), batch.starts("late")) == (["05:00"], ["06:00"])


def test_a_held_box_starts_when_it_is_released(batch: Batch) -> None:
    batch.jobs(eod=f"type: box, {hourly()}", rates="box: eod")
    batch.do("hold eod")
    batch.at("01:30")
    assert batch.status("rates") == "INACTIVE"
    batch.do("off-hold eod")
    assert batch.starts("rates") == ["01:30"]


def test_forcing_members_makes_an_idle_box_succeed_only_once_all_have(batch: Batch) -> None:
    batch.jobs(eod="type: box", one="box: eod", two="box: eod", iced="box: eod", after="condition: s(eod)")
    batch.do("ice iced", "force-start one")
    batch.at("01:00", "set-status two SUCCESS")
    assert batch.starts("after") == ["01:00"]


def test_forcing_the_only_failure_mends_the_boxes_around_it_and_a_new_failure_breaks_them(batch: Batch) -> None:
    batch.behave("rates", "1m 1", "1m", "1m 1")
    batch.jobs(eod="type: box", inner="type: box, box: eod", rates="box: inner")
    batch.do("start eod")
    batch.at("01:00", "force-start rates")
    batch.at("02:00", "force-start rates")
    batch.at("03:00")
    assert batch.notices("eod") == ["00:01 ERROR failed", "01:01 RECOVERED recovered", "02:01 ERROR failed"]


def test_a_terminated_box_stays_so_until_its_next_start(batch: Batch) -> None:
    batch.jobs(eod="type: box", rates="box: eod, job_terminator: true")
    batch.do("start eod", "kill eod", "force-start rates")
    batch.at("01:00")
    assert batch.status("eod", "rates") == "TERMINATED SUCCESS"


def test_setting_a_box_inactive_resets_its_contents(batch: Batch) -> None:
    batch.jobs(eod="type: box", inner="type: box, box: eod", rates="box: inner")
    batch.do("start eod")
    batch.at("01:00", "set-status eod INACTIVE")
    assert batch.status("eod", "inner", "rates") == "INACTIVE INACTIVE INACTIVE"
