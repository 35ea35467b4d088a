from rules.support import Batch, daily, hourly


def test_off_hold_runs_the_missed_times_once(batch: Batch) -> None:
    batch.jobs(sweep=hourly())
    batch.do("hold sweep")
    batch.at("04:20", "off-hold sweep")
    batch.at("04:59")
    assert batch.starts("sweep") == ["04:20"]


def test_a_hold_can_end_without_a_start(batch: Batch) -> None:
    batch.jobs(sweep=hourly(), trim=hourly())
    batch.do("hold sweep", "hold trim")
    batch.at("01:30", "off-hold sweep --no-start", "set-status trim INACTIVE")
    batch.at("02:30")
    assert batch.starts("sweep") == batch.starts("trim") == ["02:00"]


def test_off_hold_does_not_start_a_job_that_starts_only_on_request(batch: Batch) -> None:
    batch.jobs(restore="")
    batch.do("hold restore", "off-hold restore")
    assert batch.status("restore") == "INACTIVE"


def test_ice_forgets_a_remembered_time(batch: Batch) -> None:
    batch.jobs(rates="", price=f"condition: s(rates), {daily('01:00')}")
    batch.at("02:00", "ice price", "off-ice price", "start rates")
    batch.at("+1 02:00")
    assert batch.starts("price") == ["+1 01:00"]


def test_off_ice_takes_back_the_success_that_ice_stood_for(batch: Batch) -> None:
    batch.jobs(rates="", price=f"condition: s(rates), {hourly()}")
    batch.do("ice rates")
    batch.at("01:30", "off-ice rates")
    batch.at("05:00")
    assert (batch.starts("price"), batch.status("rates")) == (["01:00"], "INACTIVE")


def test_hold_and_ice_replace_each_other(batch: Batch) -> None:
    batch.jobs(rates="")
    batch.do("hold rates", "ice rates")
    assert "not ON_HOLD" in batch.refusal("off-hold rates")
    batch.do("hold rates")
    assert "not ON_ICE" in batch.refusal("off-ice rates")


def test_a_pattern_marks_the_jobs_that_it_can(batch: Batch) -> None:
    batch.jobs(fx_in="", fx_out="", other="")
    batch.do("start fx_in", "hold fx_*")
    assert batch.status("fx_in", "fx_out", "other") == "RUNNING ON_HOLD INACTIVE"
    assert "no job matches" in batch.refusal("hold zz*")


def test_icing_a_box_ices_its_members_and_keeps_their_own_marks(batch: Batch) -> None:
    batch.jobs(eod="type: box", plain="box: eod", held="box: eod", iced="box: eod")
    batch.do("hold held", "ice iced", "ice eod")
    assert batch.status("plain", "held", "iced") == "ON_ICE ON_ICE ON_ICE"
    batch.do("off-ice eod")
    assert batch.status("plain", "held", "iced") == "INACTIVE ON_HOLD ON_ICE"


def test_a_member_taken_off_ice_sits_out_the_running_box(batch: Batch) -> None:
    batch.jobs(eod="type: box", rates="box: eod", price="box: eod, condition: s(rates)")
    batch.do("ice price", "start eod", "off-ice price")
    batch.at("01:00")
    assert (batch.starts("price"), batch.status("eod")) == ([], "SUCCESS")


def test_off_hold_does_not_rerun_a_member_that_succeeded(batch: Batch) -> None:
    batch.behave("slow", "1h")
    batch.jobs(eod="type: box", rates="box: eod", slow="box: eod")
    batch.do("start eod")
    batch.at("00:10", "hold rates")
    batch.at("02:00")
    assert batch.status("eod") == "RUNNING"
    batch.do("off-hold rates")
    assert (batch.starts("rates"), batch.status("eod")) == (["00:00"], "SUCCESS")


def test_a_success_that_off_hold_uncovers_serves_a_remembered_time_and_repeats_nothing(batch: Batch) -> None:
    batch.behave("slow", "9h")
    batch.jobs(
        eod="type: box",
        rates="box: eod",
        slow="box: eod",
        timed=f"condition: s(rates), {daily('01:00')}",
        untimed="condition: s(rates)",
    )
    batch.do("start eod")
    batch.at("00:10", "hold rates")
    batch.at("02:00", "off-hold rates")
    assert (batch.starts("timed"), batch.starts("untimed")) == (["02:00"], ["00:01"])


def test_off_hold_does_not_activate_a_member_of_an_inner_box_that_has_ended(batch: Batch) -> None:
    batch.behave("slow", "9h")
    batch.jobs(eod="type: box", slow="box: eod", inner="type: box, box: eod", rates="box: inner")
    batch.do("start eod")
    batch.at("01:00", "hold rates", "off-hold rates")
    assert batch.status("inner", "rates") == "SUCCESS INACTIVE"


def test_noexec_on_a_box_bypasses_all_of_it_until_it_is_taken_off(batch: Batch) -> None:
    batch.jobs(eod=f"type: box, {hourly()}", rates="box: eod", price="box: eod, condition: s(rates)")
    batch.do("noexec eod")
    assert batch.status("eod", "price") == "ON_NOEXEC ON_NOEXEC"
    batch.at("01:30", "off-noexec eod")
    assert batch.status("eod", "price") == "SUCCESS SUCCESS"
    batch.at("02:30")
    assert batch.starts("price") == ["02:01"]


def test_noexec_replaces_a_hold_but_not_ice(batch: Batch) -> None:
    batch.jobs(held=daily("01:00"), after="condition: s(held)", iced="")
    batch.do("hold held", "ice iced")
    batch.at("02:00", "noexec held")
    assert (batch.starts("held"), batch.starts("after")) == ([], ["02:00"])
    assert "on ice" in batch.refusal("noexec iced")


def test_noexec_on_a_held_success_is_no_new_success(batch: Batch) -> None:
    batch.jobs(rates="", price="condition: s(rates)")
    batch.do("start rates")
    batch.at("01:00", "hold rates", "noexec rates")
    assert batch.starts("price") == ["00:01"]


def test_jobs_on_noexec_that_name_each_other_come_to_rest(batch: Batch) -> None:
    batch.jobs(ping="condition: s(pong)", pong="condition: s(ping)")
    batch.do("noexec p*", "force-start ping")
    assert batch.status("ping", "pong") == "SUCCESS SUCCESS"


def test_an_inner_box_taken_off_ice_leaves_no_member_waiting_for_it(batch: Batch) -> None:
    batch.jobs(eod="type: box", slow="box: eod", inner="type: box, box: eod")
    batch.do("ice inner")
    batch.jobs(deep="box: inner")
    batch.do("off-ice deep", "start eod", "off-ice inner")
    assert batch.status("inner", "deep") == "INACTIVE INACTIVE"
