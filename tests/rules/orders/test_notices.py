"""Orders that tell each other things, and that send each other."""

import pytest

from formats.js7 import attempt, block, run
from rules.orders.test_waiting_steps import BREAK, cycle, ticking
from rules.orders.test_workflows import load, starts, status
from rules.support import A_MONDAY


@pytest.fixture(autouse=True)
def boards(batch):
    batch.define("boards: {p: {}, q: {}, r: {lifetime: 2h}}", file="boards")


def expect(boards):
    return {"TYPE": "ExpectNotices", "noticeBoardNames": boards}


def consume(boards, *body):
    return {"TYPE": "ConsumeNotices", "noticeBoardNames": boards, "subworkflow": block(*body)}


def add_order(name, **more):
    return {"TYPE": "AddOrder", "workflowName": name, **more}


def post(board):
    return f"post-notice {board} {A_MONDAY}"


def posted(batch):
    return "".join(sorted(board for board, _ in batch.world.night.notices))


def test_an_order_waits_for_the_notice_of_its_own_date(batch):
    load(batch, run("a"), {"TYPE": "PostNotices", "noticeBoardNames": ["/folder/p"]}, name="feed")
    load(batch, expect("'/folder/p' && ('q' || 'r')"), run("a"))
    batch.at("01:00", "order w --id o", post("r"), "order feed --date 2020-01-01")
    batch.at("02:00")
    assert f"waits for notice {A_MONDAY} on p" in batch.why("w/a")[0]
    batch.do("order feed")
    batch.at("02:30")
    assert (starts(batch)[0], posted(batch)) == (["02:01"], "ppr")


def test_notices_expire_and_can_be_deleted(batch):
    batch.at("01:00", post("p"), post("q"), post("r"), f"delete-notice q {A_MONDAY}")
    batch.at("02:00", post("r"))
    batch.at("03:59")
    assert posted(batch) == "pr"
    batch.at("04:01")
    assert posted(batch) == "p"
    batch.at("+7 01:01")
    assert posted(batch) == ""
    assert "has no notice" in batch.refusal("delete-notice p x")
    assert "no board named s" in batch.refusal("post-notice s x")


def test_only_the_notices_that_let_it_pass_are_consumed_and_only_at_the_end(batch):
    load(batch, consume("'p' || 'q' && 'r'", run("a")))
    batch.at("01:00", post("p"), post("q"), "order w --id o")
    assert posted(batch) == "pq"
    batch.at("02:00", "order w --id late")
    assert (posted(batch), status(batch), status(batch, "late")) == ("q", "SUCCESS", "WAITING open")


def test_all_that_wait_see_a_notice_and_the_last_deletes_it(batch):
    load(batch, consume("'p'"), run("a"))
    batch.at("01:00", "order w", "order w", post("p"))
    assert (starts(batch)[0], posted(batch)) == (["01:00", "01:00"], "")


def test_a_notice_that_is_posted_again_outlasts_its_consumer(batch):
    load(batch, consume("'p'", run("a")))
    batch.behave("w/a", "1h")
    batch.at("01:00", post("p"), "order w --id o")
    batch.at("01:30", post("p"))
    batch.at("03:00")
    assert (status(batch), posted(batch)) == ("SUCCESS", "p")


@pytest.mark.parametrize(
    "instruction",
    [
        attempt(consume("'p'", {"TYPE": "Fail"})),
        cycle(ticking(5), consume("'p'", BREAK)),
        consume("'p'", {"TYPE": "Finish"}),
    ],
)
def test_leaving_the_block_early_leaves_the_notice_to_others(batch, instruction):
    load(batch, instruction, {"TYPE": "Sleep", "duration": 36000})
    load(batch, consume("'p'"), name="other")
    batch.at("02:00", post("p"), "order w --id o")
    assert posted(batch) == "p"
    batch.do("order other")
    assert posted(batch) == ""


def test_a_halted_order_goes_back_to_wait_for_its_notice(batch):
    load(batch, consume("'p'", run("a"), run("b")))
    batch.behave("w/b", "1m 1", "1m")
    batch.at("01:00", post("p"), "order w --id o")
    batch.at("02:00", f"delete-notice p {A_MONDAY}", "resume-order w o")
    batch.at("03:00", post("p"))
    batch.at("04:00")
    assert (starts(batch)[0], status(batch), posted(batch)) == (["01:00", "03:00"], "SUCCESS", "")


def test_a_suspended_order_sees_a_notice_only_when_it_is_resumed(batch):
    load(batch, expect("'p'"), run("a"))
    batch.at("01:00", "order w --id o", "suspend-order w o", post("p"))
    batch.at("02:00", "resume-order w o")
    assert starts(batch)[0] == ["02:00"]


def test_a_change_of_its_board_reaches_a_waiting_order(batch):
    load(batch, attempt(expect("'p'")), run("a"))
    batch.at("01:00", "order w --id o --param DESK=fx", "order w --id other --param DESK=rates", "post-notice p fx")
    batch.define("boards: {p: {expect_id: $DESK}, q: {}, r: {}}", file="boards")
    batch.at("02:00")
    batch.define("boards: {p: {unsupported: [magic]}, q: {}, r: {}}", file="boards")
    assert (status(batch), status(batch, "other")) == ("SUCCESS", "FAILURE open")


def test_an_added_order_gets_its_arguments_and_keeps_between_its_positions(batch):
    load(batch, run("a"), run("b", label="middle"), run("c", label="last"))
    sending = add_order("w", arguments={"N": "$N + 1", "TEXT": "a b", "ON": True}, startPosition="middle")
    load(batch, sending | {"endPositions": ["last"]}, name="feed")
    batch.at("01:00", "order feed --param N=1 --date 2020-01-01")
    batch.at("02:00")
    [added] = [order for order in batch.world.ended_orders if order.chain == "w"]
    assert (added.params, str(added.date)) == ({"N": "2", "TEXT": "a b", "ON": "true"}, A_MONDAY)
    assert (starts(batch), added.status) == ([[], ["01:00"], []], "SUCCESS")


@pytest.mark.parametrize(
    ("new", "fault"),
    [
        ("chain: gone", "chain gone is not defined"),
        ("chain: to, step: tow", "has no step tow"),
        ("chain: to, params: {PATH: \"'/tmp'\"}", "cannot set PATH"),
        ("chain: by, id: \"'o'\"", "is in by already"),
    ],
)
def test_a_step_may_send_only_what_an_operator_could(batch, new, fault):
    batch.define(f"""
        jobs: {{a: {{command: x}}}}
        chains: {{by: {{steps: {{send: {{order: {{{new}}}}}}}}}, to: {{steps: {{two: {{job: a}}}}}}}}
    """)
    batch.do("order by --id o")
    assert status(batch) == "FAILURE" and fault in batch.world.notifications[0].message


@pytest.mark.parametrize("body", [[add_order("w")], [add_order("w")] * 3, [run("a"), add_order("w"), add_order("w")]])
def test_orders_that_multiply_are_stopped_and_told_once(batch, body, monkeypatch):
    monkeypatch.setattr("nightrun_dependencies.rules.orders.sending.MOST_DESCENDANTS", 50)
    load(batch, *body)
    batch.at("01:00", "order w")
    batch.at("09:00")
    left = list(batch.world.night.orders.values())
    assert 0 < len(left) <= 50 and all(order.suspended for order in left)
    assert [each.reason for each in batch.world.notifications] == ["suspended"]


def test_an_order_may_send_its_successor_for_ever_at_a_sound_pace(batch):
    load(batch, run("a"), add_order("w"))
    batch.at("01:00", "order w")
    batch.at("02:59")
    assert (len(starts(batch)[0]), batch.world.notifications) == (120, [])
