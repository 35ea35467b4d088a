"""`for_each`, and `rerun --failed-items`."""

import json
import shlex

import pytest

from nightrun import topics
from nightrun.messages.locks import AgentBack, AgentSilent
from nightrun.model.lists import MAX_ITEMS
from rules.lists import given_to, writes
from rules.support import daily

EACH = "for_each: {in: REGIONS, as: REGION, parallel: 2}"
FIVE = EACH + ", params: {REGIONS: [a, b, c, d, e]}"


def test_each_item_runs_once_and_only_so_many_at_a_time(batch):
    seen = given_to(batch, "load", "REGION")
    batch.jobs(load=FIVE, report="condition: s(load)")
    batch.do("start load")
    batch.at("00:01:30")
    assert batch.status("load", "report") == "RUNNING INACTIVE"
    assert batch.why("load")[0] == "items: load has done 2 of its 5 items, with 2 under way, 1 yet to begin"
    batch.at("01:00")
    assert seen == list("abcde")
    assert batch.starts("load") == ["00:00", "00:00", "00:01", "00:01", "00:02"]
    assert (batch.status("load"), batch.starts("report")) == ("SUCCESS", ["00:03"])
    assert not (batch.world.night.items or batch.world.night.runs or batch.world.locks.claims)


def test_items_stay_text_and_do_not_carry_the_list(batch):
    seen, lists = given_to(batch, "load", "REGION"), given_to(batch, "load", "REGIONS")
    batch.jobs(load=EACH)
    text = r'["a \"b\"", "$(id)", "$$X", "x\ny", 1.10, 007, {"k": 1.0}, "", "same", "same", null]'
    batch.do(f"start load --param {shlex.quote('REGIONS=' + text)}")
    batch.at("01:00")
    assert seen == ['a "b"', "$(id)", "$$X", "x\ny", "1.10", "007", '{"k": 1.0}', "", "same", "same", "null"]
    assert set(lists) == {None}


@pytest.mark.parametrize(
    ("params", "fault"),
    [
        ("{}", "the parameter REGIONS is not set"),
        ("{REGIONS: 'eu,us'}", "is not a JSON list"),
        ("{REGIONS: ''}", "is not a JSON list"),
        ("{REGIONS: '['}", "only the first line is read"),
        (f"{{REGIONS: '{json.dumps([0] * (MAX_ITEMS + 1))}'}}", "has 20,001 items, and a list may have 20,000"),
    ],
    ids=["missing", "no list", "blank", "first line", "too long"],
)
def test_what_is_no_list_fails_the_job(batch, params, fault):
    batch.jobs(load=f"{EACH}, params: {params}")
    batch.do("start load")
    assert batch.status("load") == "FAILURE"
    assert fault in batch.world.night.jobs["load"].message


def test_an_empty_list_succeeds_at_once(batch):
    batch.jobs(load=EACH + ", params: {REGIONS: []}", report="condition: s(load)")
    batch.do("start load")
    assert (batch.status("load", "report"), batch.starts("load")) == ("SUCCESS RUNNING", [])


def test_items_retry_by_themselves_and_the_job_fails_once(batch):
    seen = given_to(batch, "load", "REGION")
    batch.jobs(load=FIVE + ", retry: {tries: 2}", mend="condition: f(load)")
    batch.behave("load", "1m", "1m 3")
    batch.do("start load")
    batch.at("01:00")
    assert sorted(seen) == list("abbccddee")
    job = batch.world.night.jobs["load"]
    assert job.message.startswith("4 of 5 items failed: 'b' (exit code 3), 'c'")
    assert (job.status, job.exit_code, len(batch.starts("mend")), len(batch.notices("load"))) == ("FAILURE", 3, 1, 1)


def test_items_take_the_jobs_lock_in_turn(batch):
    batch.define("locks: {db: {}}", file="locks")
    batch.jobs(load=FIVE + ", locks: [db]")
    batch.do("start load")
    assert any(reason.startswith("lock: item 2, 'b'") for reason in batch.why("load"))
    batch.at("01:00")
    assert batch.starts("load") == ["00:00", "00:01", "00:02", "00:03", "00:04"]


def test_a_kill_ends_all_and_a_rerun_takes_what_is_left_with_the_new_command(batch):
    seen = given_to(batch, "load", "REGION")
    batch.define("locks: {db: {}}", file="locks")
    batch.jobs(load=FIVE + ", locks: [db]")
    batch.do("start load")
    batch.at("00:01:30")
    assert all("RUNNING" in batch.refusal(f"{verb} load") for verb in ("hold", "ice", "cancel", "force-start"))
    batch.do("kill load")
    assert (batch.status("load"), seen) == ("TERMINATED", list("ab"))
    batch.jobs(load=EACH + ", params: {REGIONS: [z]}")
    batch.at("1 01:00", "rerun load --failed-items")
    batch.at("1 02:00")
    assert (batch.status("load"), seen) == ("SUCCESS", list("abbcde"))
    assert str(batch.world.night.jobs["load"].date) == str(min(batch.world.runs.values(), key=lambda r: r.id).date)
    assert batch.refusal("rerun load --failed-items") == "load has no failed items to repeat"


def test_one_item_can_be_killed(batch):
    batch.jobs(load=FIVE)
    batch.do("start load", "kill load --run 3")
    batch.at("01:00")
    assert batch.world.night.jobs["load"].message.startswith("1 of 5 items failed: 'b' (killed")


def in_a_box(batch):
    batch.jobs(
        night=f"type: box, {daily('01:00')}",
        find="box: night",
        load=f"box: night, condition: s(find), {EACH}",
        report="box: night, condition: s(load)",
    )
    writes(batch, "find", {"REGIONS": '["a", "b", "c"]'})
    writes(batch, "load", {"ROWS": "1"}, 1, {"ROWS": "3"}, {"ROWS": "2"})
    return given_to(batch, "load", "REGION")


@pytest.mark.parametrize("what", ["load", "night", "night --from load"])
def test_a_member_repeats_its_failed_items_and_its_box_goes_on(batch, what):
    seen, rows = in_a_box(batch), given_to(batch, "report", "ROWS")
    batch.at("02:00", "kill night", f"rerun {what} --failed-items")
    batch.at("03:00")
    assert (seen, rows, batch.status("night")) == (list("abcb"), ['["1","2","3"]'], "SUCCESS")
    batch.at("1 03:00")
    assert seen[4:] == list("abc")


def test_a_plain_rerun_repeats_the_whole_list(batch):
    seen = in_a_box(batch)
    batch.at("02:00", "rerun night --from load")
    batch.at("03:00")
    assert seen == list("abcabc")


def test_the_failed_items_of_an_earlier_night_can_be_repeated(batch):
    seen = in_a_box(batch)
    batch.at("02:00", "kill night")
    day = batch.world.night.jobs["night"].date
    batch.at("1 02:00", f"rerun load --failed-items --date {day}")
    batch.at("1 03:00")
    assert seen == list("abcabcb")
    assert "no failed items" in batch.refusal(f"rerun load --failed-items --date {day}")


def test_so_can_those_of_a_job_alone(batch):
    seen = given_to(batch, "load", "REGION")
    batch.jobs(load=FIVE)
    batch.behave("load", "1m", "1m 1", "1m")
    batch.do("start load --date 2020-01-01")
    batch.at("01:00", "rerun load --failed-items --date 2020-01-01")
    batch.at("02:00")
    assert (seen, batch.status("load")) == (list("abcdeb"), "INACTIVE")
    assert "no failed items" in batch.refusal("rerun load --failed-items --date 2020-01-01")


def test_a_pause_keeps_back_the_job_and_further_items(batch):
    batch.jobs(load=FIVE)
    batch.do("pause", "start load", "hold load", "off-hold load")
    batch.at("00:10", "resume", "pause")
    batch.at("00:20", "resume")
    batch.at("01:00")
    assert batch.starts("load") == ["00:10", "00:10", "00:20", "00:20", "00:21"]


def test_a_silent_agent_makes_the_job_unknown_once_and_abandon_fails_its_items(batch):
    batch.jobs(load=FIVE)
    batch.do("start load")
    batch.world.tell(topics.DEPENDENCIES, AgentSilent(agent="localhost"))
    assert (batch.status("load"), len(batch.notices("load"))) == ("UNKNOWN", 1)
    batch.do("abandon load")
    batch.world.tell(topics.DEPENDENCIES, AgentBack(agent="localhost"))
    batch.at("01:00")
    assert batch.world.night.jobs["load"].message.startswith("2 of 5 items failed: 'a' (abandoned")


def test_a_step_goes_through_a_list_that_an_earlier_step_wrote(batch):
    seen = given_to(batch, "load", "REGION")
    batch.jobs(find="", load=EACH)
    batch.define("chains: {daily: {steps: {find: {job: find}, load: {job: load}}}}", file="chains")
    writes(batch, "find", {"REGIONS": '["a", "b", "c"]'})
    batch.do("order daily")
    batch.at("01:00")
    assert (seen, [order.status for order in batch.world.ended_orders]) == (list("abc"), ["SUCCESS"])


def test_a_list_too_long_for_a_variable_fails_only_a_job_that_reads_it(batch):
    batch.jobs(
        night="type: box",
        find="box: night",
        load=f"box: night, condition: s(find), {EACH}",
        other="box: night, condition: s(find)",
        reader="box: night, condition: s(find), command: echo $REGIONS",
    )
    writes(batch, "find", {"REGIONS": json.dumps(["x" * 90_000] * 10)})
    lists = given_to(batch, "other", "REGIONS")
    batch.do("start night")
    batch.at("01:00")
    assert (batch.status("load", "other", "reader"), lists) == (
        "SUCCESS SUCCESS FAILURE",
        ["LIST_TOO_LONG_FOR_A_VARIABLE"],
    )


def test_a_list_may_begin_with_a_byte_order_mark(batch):
    seen = in_a_box(batch)
    writes(batch, "find", {"REGIONS": '\ufeff["a"]'})
    batch.at("02:00")
    assert seen == ["a"]


def test_a_list_that_no_item_was_there_to_write_is_empty(batch):
    seen = given_to(batch, "post", "S")
    batch.jobs(
        night="type: box",
        find="box: night",
        load=f"box: night, condition: s(find), {EACH}",
        post="box: night, condition: s(load), for_each: {in: OUT, as: S}",
    )
    writes(batch, "find", {"REGIONS": "[]"}, {"REGIONS": '["a"]'}, {"REGIONS": "[]"}, {"REGIONS": '["a"]'})
    writes(batch, "load", {"OUT": "a"}, {})
    batch.do("start night")
    for time, command in (("01:00", "start night"), ("02:00", "rerun night --from find"), ("03:00", "start night")):
        batch.at(time)
        assert batch.status("night", "post") == "SUCCESS SUCCESS"
        batch.do(command)
    batch.at("04:00")
    assert seen == ["a"]
    assert "OUT is not set" in batch.world.night.jobs["post"].message


def test_failed_items_from_a_job_that_has_none_says_what_to_give(batch):
    in_a_box(batch)
    batch.at("02:00")
    assert "use `rerun night --failed-items`" in batch.refusal("rerun night --from find --failed-items")


@pytest.mark.parametrize("day", ["", "1 "], ids=["same date", "next date"])
def test_the_failed_items_of_an_earlier_run_are_repeated_once(batch, day):
    seen = given_to(batch, "load", "REGION")
    batch.jobs(load=EACH + ", on_event: came")
    writes(batch, "load", 1, {})
    batch.do("""raise came --param 'REGIONS=["x", "y"]'""", """raise came --param 'REGIONS=["z"]'""")
    batch.at(f"{day}01:00", """raise came --param 'REGIONS=["w"]'""")
    batch.at(f"{day}02:00")
    assert "give --run" in batch.refusal("rerun load --failed-items")
    batch.do("rerun load --failed-items --run 1")
    batch.at(f"{day}03:00")
    assert (seen, batch.status("load")) == (list("xyzwx"), "SUCCESS")
    assert "a later run has taken them over" in batch.refusal("rerun load --failed-items --run 1")
