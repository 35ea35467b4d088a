from random import Random

import pytest

from nightrun import topics
from nightrun.messages.agent import FIRST_VERSION, Hello
from nightrun.messages.replies import Reply
from rules.support import Batch, daily, parse


def test_a_deferred_command_is_judged_when_its_time_comes(batch):
    batch.jobs(load=daily("01:00"))
    batch.do("defer 03:00 off-hold load", "hold load", "defer 05:00 kill load", "defer 06:00 force-start load")
    assert sum(reason.startswith("deferred:") for reason in batch.why("load")) == 3
    batch.do("cancel-deferred 3")
    batch.at("07:00")
    assert batch.starts("load") == ["03:00"]
    assert batch.notices("load") == ["05:00 WARNING deferred"]


def test_a_deferred_command_acts_after_an_outage(batch):
    batch.jobs(load='condition: v(GO) = "1"')
    batch.do("defer 02:00 set GO=1")
    batch.world.go_down()
    batch.at("03:00")
    batch.world.come_up()
    assert batch.starts("load") == ["03:00"]


def test_a_deferred_command_goes_with_its_job(batch):
    batch.jobs(load="")
    batch.do("defer 02:00 force-start load", "defer 01:00 delete load")
    batch.at("01:30")
    batch.jobs(load="")
    batch.at("03:00")
    assert (batch.starts("load"), batch.notices("load")) == ([], ["01:00 WARNING deferred"])


@pytest.mark.parametrize("seed", range(10))
def test_deferring_commands_does_what_giving_them_then_would(tmp_path, seed):
    random = Random(seed)
    verbs = ["hold", "off-hold", "ice", "off-ice", "force-start", "kill", "noexec"]
    steps = sorted(
        ((f"0{random.randrange(1, 4)}:07", f"{random.choice(verbs)} {random.choice('ab')}") for _ in range(14)),
        key=lambda step: step[0],
    )
    by_hand, deferred = Batch(tmp_path), Batch(tmp_path)
    for batch in (by_hand, deferred):
        batch.jobs(a="schedule: {cron: '0 * * * *'}", b="condition: s(a)")
    # A second apart, as commands for one instant do not wait for what the one before has started.
    for second, (time, line) in enumerate(steps):
        deferred.do(f"defer {time}:{second:02} {line}")
        by_hand.at(f"{time}:{second:02}")
        by_hand.world.perform(parse(line))
    for batch in (by_hand, deferred):
        batch.at("05:30")
    assert [(by_hand.starts(job), by_hand.status(job)) for job in "ab"] == [
        (deferred.starts(job), deferred.status(job)) for job in "ab"
    ]


def test_commands_for_one_instant_keep_their_order(batch):
    batch.do(*(f"defer 01:00 set G={number}" for number in range(12)))
    batch.at("01:00")
    assert batch.world.night.globals["G"].value == "11"


def test_a_new_priority_moves_a_waiting_run_up_the_line(batch):
    batch.define("locks: {db: {}}", file="locks")
    batch.jobs(a="locks: [db]", b="locks: [db]", c="locks: [db]")
    batch.do("start a", "start b", "start c", "set-priority c 90")
    assert "waits in no line" in batch.refusal("set-priority a 90")
    batch.at("00:10", "start a", "start b", "start c")
    batch.at("00:20")
    assert batch.starts("c") == ["00:01", "00:12"]


def test_an_alarm_is_an_error_and_a_comment_is_not(batch):
    batch.jobs(load="")
    batch.do("comment seen --job load", "alarm 'feed is late' --job load", "alarm general")
    assert batch.notices("load") == batch.notices("") == ["00:00 ERROR alarm"]


def test_a_signal_needs_a_process_and_an_agent_that_can_send_it(batch):
    batch.jobs(load="")
    assert "no unfinished run" in batch.refusal("signal load HUP")
    batch.do("start load", "signal load 1")
    assert "not a signal" in batch.refusal("signal load HUPP")
    batch.world.tell(topics.LOCKS, Hello(agent="localhost", generation=1, slots=9, version=FIRST_VERSION))
    reply = batch.world.perform(parse("signal load HUP"))
    assert reply.code == "unable" and "upgrade the agent" in reply.message


@pytest.mark.parametrize(("status", "released"), [("SUCCESS", ["00:05"]), ("INACTIVE", [])])
def test_a_box_that_is_stuck_open_can_be_given_a_status(batch, status, released):
    batch.jobs(
        box="type: box",
        inner="type: box, box: box",
        a="box: inner",
        never="box: inner, condition: f(a)",
        after="condition: d(box)",
        after_inner="condition: d(inner)",
    )
    batch.do("start box")
    assert "its member a" in batch.refusal(f"set-status box {status}")
    batch.at("00:05", f"set-status box {status}")
    assert batch.status("box", "inner", "never") == f"{status} INACTIVE INACTIVE"
    batch.at("00:10", "start box")
    assert (batch.starts("a"), batch.starts("after"), batch.starts("after_inner")) == (["00:00", "00:10"], released, [])


def test_a_reply_has_a_code_also_if_it_was_stored_without_one(batch):
    batch.jobs(load="")
    codes = [batch.world.perform(parse(line)).code for line in ("hold load", "kill load", "kill nobody")]
    assert codes == ["ok", "refused", "not_found"]
    assert Reply.model_validate_json('{"id": "1", "accepted": false, "message": "no"}').code == "refused"


def test_closing_a_stuck_box_for_an_earlier_date_releases_nothing_tonight(batch):
    batch.jobs(box="type: box", a="box: box", never="box: box, condition: f(a)", after="condition: s(box)")
    batch.do("start box --date 2028-05-01")
    batch.at("00:05", "set-status box SUCCESS")
    assert batch.status("box", "a", "after") == "INACTIVE INACTIVE INACTIVE"
