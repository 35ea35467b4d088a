"""Business dates, parameters, and values from one member to the next."""

from nightrun import topics
from nightrun.messages.agent import Ended, Outcome
from nightrun_dependencies.rules.state.runs import try_id_of
from rules.support import daily, parse


def dates(batch, job):
    return [f"{row.date:%m-%d}" for row in batch.world.tries.values() if row.job == job]


def variables(batch, job):
    return batch.world.locks.claims[batch.world.night.jobs[job].run].specification.env


def writes(batch, job, **values):
    night, now = batch.world.night, batch.world.now
    try_id = try_id_of(night.unfinished_run(job))
    ended = Ended(agent="localhost", try_id=try_id, outcome=Outcome.EXITED, at=now, exit_code=0, values=values)
    batch.world.tell(topics.DEPENDENCIES, ended)


def test_the_date_is_the_day_for_which_a_run_was_due_in_its_zone_less_its_rollover(batch):
    batch.jobs(
        late=daily("23:00"), east=f"zone: Asia/Tokyo, {daily('05:00')}", night=f"rollover: '06:00', {daily('05:00')}"
    )
    batch.at("22:00", "hold late")
    batch.at("+1 02:00", "off-hold late")
    assert [dates(batch, job) for job in ("late", "east", "night")] == [["05-08"], ["05-09"], ["05-07"]]


def test_members_keep_their_box_s_date_past_midnight_when_forced_and_in_a_rerun(batch):
    batch.jobs(night="type: box, box_failure: f(b)", a="box: night", b="box: night, condition: s(a)")
    batch.behave("b", "1m 1")
    batch.at("23:59:30", "start night --param REGION=emea")
    batch.at("+1 02:00", "force-start b")
    batch.at("+1 03:00", "rerun night --from b")
    assert dates(batch, "b") == ["05-08"] * 3
    assert variables(batch, "b") == {"REGION": "emea", "NIGHTRUN_DATE": "2028-05-08"}


def test_given_parameters_go_over_a_member_s_own_which_go_over_its_box_s(batch):
    batch.jobs(night="type: box, params: {A: box, B: box, C: box}", a="box: night, params: {B: own, C: own}")
    batch.at("01:00", "start night --param C=given")
    assert [variables(batch, "a")[name] for name in "ABC"] == ["box", "own", "given"]


def test_values_reach_successors_in_any_box_of_the_run_and_not_the_next_run(batch):
    batch.jobs(night="type: box", inner="type: box, box: night", a="box: inner", b="box: night, condition: s(a)")
    batch.at("01:00", "start night")
    writes(batch, "a", ROWS="7", PATH="/tmp/mine", NIGHTRUN_DATE="1999-01-01")
    assert variables(batch, "b") == {"ROWS": "7", "NIGHTRUN_DATE": "2028-05-08"}
    batch.at("02:00", "start night")
    assert "ROWS" not in variables(batch, "a")


def test_values_that_do_not_fit_fail_the_job_that_wrote_them(batch):
    batch.jobs(night="type: box", a="box: night", b="box: night, condition: s(a)")
    batch.at("01:00", "start night")
    writes(batch, "a", FIRST="x" * 60_000)
    writes(batch, "b", SECOND="x" * 60_000)
    assert batch.status("b", "night") == "FAILURE FAILURE"


def test_outside_conditions_go_on_seeing_the_last_ordinary_run(batch):
    batch.jobs(
        night="type: box",
        a="box: night",
        b="box: night, condition: s(a)",
        of_night="condition: s(night)",
        on_member="condition: d(a)",
        on_failure="condition: f(a)",
        timed=f"condition: s(a), {daily('05:00')}",
    )
    batch.behave("a", "1m", "1m 1", "1m")
    batch.at("01:00", "start night")
    batch.at("02:00", "start night --date 2028-05-02")
    batch.at("06:00", "rerun night --from a --date 2028-05-02")
    batch.at("07:00")
    assert dates(batch, "b") == ["05-08", "05-02"]
    assert [len(batch.starts(job)) for job in ("of_night", "on_member", "on_failure", "timed")] == [1, 1, 0, 1]
    batch.at("08:00", "start night")
    batch.at("09:00")
    assert batch.starts("of_night") == ["01:02", "08:02"]


def test_a_run_for_an_earlier_date_costs_tonight_s_neither_its_times_nor_its_condition(batch):
    batch.jobs(
        night=f"type: box, {daily('02:00')}",
        a="box: night",
        b=f"box: night, {daily('00:30')}",
        feed="",
        load="condition: s(feed)",
    )
    batch.behave("a", "90m", "1m")
    batch.behave("load", "90m")
    batch.at("01:00", "start night --date 2028-05-01", "force-start load --date 20280501", "start feed")
    batch.at("05:00")
    assert (batch.starts("b"), dates(batch, "b")) == (["01:00", "02:30"], ["05-01", "05-08"])
    assert (batch.starts("load"), batch.notices("night")) == (["01:00", "02:30"], [])


def test_a_member_cannot_run_for_another_date_inside_a_running_box(batch):
    batch.jobs(night="type: box", a="box: night", b="box: night, condition: s(a)")
    batch.at("01:00", "start night")
    assert "running for 2028-05-08" in batch.refusal("force-start b --date 2028-05-01")
    assert "year first" in batch.refusal("force-start b --date 02/03/2028")


def test_a_member_that_is_forced_for_an_earlier_date_leaves_its_idle_box_alone(batch):
    batch.jobs(night="type: box", a="box: night", after="condition: s(night)")
    batch.at("01:00", "force-start a --date 2028-05-01")
    batch.at("02:00")
    assert batch.status("night", "after") == "INACTIVE INACTIVE"


def test_a_run_for_an_earlier_date_gives_tonight_s_statuses_and_rerun_back(batch):
    batch.jobs(night="type: box, box_failure: f(b)", a="box: night", b="box: night, condition: s(a)")
    batch.behave("b", "1m 1", "1m")
    batch.at("01:00", "start night --param REGION=emea")
    batch.at("02:00", "start night --date 2028-05-02")
    assert "give --date 2028-05-02" in batch.refusal("rerun night --from b")
    batch.at("03:00")
    assert (batch.status("night", "a", "b"), batch.notices("b")) == ("FAILURE SUCCESS FAILURE", ["01:02 ERROR failed"])
    batch.do("rerun night --from b")
    assert variables(batch, "b") == {"REGION": "emea", "NIGHTRUN_DATE": "2028-05-08"}
    batch.at("04:00")
    assert (dates(batch, "a"), batch.notices("b")[1:]) == (["05-08", "05-02"], ["03:01 RECOVERED recovered"])


def test_rerun_reaches_the_run_of_another_date_and_leaves_tonight_s_alone(batch):
    batch.jobs(
        night="type: box, box_failure: f(b)",
        a="box: night",
        b="box: night, condition: s(a)",
        c="box: night, condition: s(b)",
        after="condition: s(night)",
    )
    batch.behave("b", "1m 1", "1m 1", "1m")
    batch.at("01:00", "start night")
    writes(batch, "a", ROWS="7")
    batch.at("02:00", "start night --date 2028-05-02")
    batch.at("+1 01:00", "start night")
    batch.at("+1 02:00", "rerun night --from b --date 2028-05-08")
    assert variables(batch, "b") == {"ROWS": "7", "NIGHTRUN_DATE": "2028-05-08"}
    batch.at("+1 03:00", "rerun night --from b --date 2028-05-02")
    batch.at("+1 04:00")
    assert (dates(batch, "a"), dates(batch, "c")) == (["05-08", "05-02", "05-09"], ["05-09", "05-08", "05-02"])
    assert (batch.starts("after"), str(batch.world.night.jobs["night"].date)) == (["+1 01:03"], "2028-05-09")
    assert "no run of night for 2028-05-03" in batch.refusal("rerun night --from b --date 2028-05-03")


def test_a_member_that_outlives_a_run_for_an_earlier_date_gives_its_status_back_at_its_own_end(batch):
    batch.jobs(night="type: box", slow="box: night")
    batch.behave("slow", "1m 1", "2h")
    batch.at("01:00", "start night")
    batch.at("02:00", "start night --date 2028-05-02", "kill night")
    assert batch.status("night", "slow") == "FAILURE RUNNING"
    batch.at("05:00")
    assert batch.status("night", "slow") == "FAILURE FAILURE"


def test_the_night_that_has_just_failed_can_be_started_again_after_midnight(batch):
    batch.jobs(load="", after="condition: s(load)")
    batch.behave("load", "1m 1", "1m")
    batch.at("23:00", "start load")
    batch.at("+1 01:00", "start load --date 2028-05-08")
    batch.at("+1 02:00")
    assert (batch.status("load"), batch.starts("after")) == ("SUCCESS", ["+1 01:01"])


def test_replies_name_the_date_and_one_over_a_week_ahead_is_refused(batch):
    batch.jobs(a="", b="")
    assert batch.world.perform(parse("start a")).message == "submitted run 1 of a for 2028-05-08"
    assert "more than a week" in batch.refusal("force-start b --date 2028-05-16")
    batch.do("start b --date 2028-05-15")


def test_a_run_for_a_later_date_neither_hides_a_failure_nor_uses_up_tonight_s_time(batch):
    batch.jobs(load="", after="condition: s(load)", owing=f"condition: 'v(GO) = 1', {daily('00:30')}")
    batch.behave("load", "1m 1", "1m")
    batch.at("01:00", "start load")
    batch.at("02:00", "start load --date 2028-05-11", "force-start owing --date 2028-05-10")
    batch.at("03:00", "set GO=1")
    assert (batch.status("load", "after"), batch.notices("load")) == ("FAILURE INACTIVE", ["01:01 ERROR failed"])
    assert dates(batch, "owing") == ["05-10", "05-08"]


def test_a_job_that_is_run_ahead_each_night_releases_its_dependants(batch):
    batch.jobs(load="", after="condition: s(load)")
    batch.behave("load", "1m 1", "1m")
    batch.at("22:00", "start load --date 2028-05-09")
    batch.at("+1 22:00", "start load --date 2028-05-10")
    batch.at("+1 23:00")
    assert batch.starts("after") == ["+1 22:01"]


def test_overruling_a_member_in_a_run_for_an_earlier_date_recovers_nothing_tonight(batch):
    batch.jobs(night="type: box", a="box: night", b="box: night, condition: s(a)")
    batch.behave("b", "1m 1")
    batch.at("01:00", "start night")
    batch.at("02:00", "start night --date 2028-05-02")
    assert "for 2028-05-02, and not tonight" in batch.world.perform(parse("set-status b SUCCESS")).message
    batch.at("03:00")
    assert (batch.status("b"), batch.notices("b")) == ("FAILURE", ["01:02 ERROR failed"])


def test_why_names_the_earlier_dates_run_that_keeps_tonights_waiting(batch):
    batch.jobs(eod=f"type: box, {daily('02:00')}", load="box: eod", post="box: eod, condition: s(load)")
    batch.behave("load", "1m 1", "1m")
    batch.at("01:00", "start eod --date 2028-05-01")
    said = "other_date: tonight's start of eod waits until run 1, for 2028-05-01, ends or is killed"
    assert said not in batch.why("eod")
    batch.at("03:00")
    assert said in batch.why("eod") and said in batch.why("post")
    batch.do("kill eod")
    batch.at("04:00")
    assert batch.starts("post") == ["03:01"] and said not in batch.why("eod")
