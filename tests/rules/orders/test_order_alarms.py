"""What people and programs hear of orders."""

from random import Random

import pytest

from formats.js7 import attempt, fork, run, shell, when
from nightrun import topics
from nightrun.messages.events import Event
from nightrun.messages.services import FilesFound
from nightrun.model.chain import FileSource
from rules.orders.test_orders import STRAIGHT, chain
from rules.orders.test_workflows import RETRY, an_instruction, load, status

FAIL = {"TYPE": "Fail", "message": "'books differ'"}
PAGER = "channels: {pager: {log: {path: x}, remind: 1h}}\nnotify: [{to: [pager]}]"


def told(batch):
    return [f"{each.type} {each.reason} {each.job} {each.chain} {each.order}" for each in batch.world.notifications]


def messages(batch):
    return [each.message for each in batch.world.notifications]


@pytest.fixture
def written(batch, monkeypatch):
    """Every event and delivery, as the world forgets them."""
    rows = []
    for table in (batch.world.night.events, batch.world.notifier.deliveries):
        monkeypatch.setattr(table, "archive", lambda row, archive=table.archive: (rows.append(row), archive(row)))
    return rows


def test_each_change_of_an_order_is_an_event(batch, written):
    chain(batch, STRAIGHT)
    batch.at("01:00", "order flow --id o", "suspend-order flow o")
    batch.at("02:00", "resume-order flow o")
    batch.at("03:00")
    own = [event for event in written if event.type == "order"]
    assert [f"{event.status} {event.step} {event.cause}" for event in own] == [
        *("WAITING one order", "RUNNING one order", "SUSPENDED two suspend-order"),
        *("WAITING two resume-order", "RUNNING two order", "SUCCESS two order"),
    ]
    assert {(event.job, event.chain, event.order) for event in own} == {("flow,o", "flow", "o")}
    assert {(event.chain, event.order, event.step) for event in written if event.job == "b" and event.run} == {
        ("flow", "o", "two")
    }
    assert all(Event.model_validate_json(event.model_dump_json()) == event for event in own)
    assert told(batch) == []


@pytest.mark.parametrize(
    ("instruction", "reason", "words"),
    [
        (FAIL, "halted", "books differ"),
        ({"TYPE": "Finish", "unsuccessful": True, "message": "'books differ'"}, "failed", "books differ"),
        (when("$missing == 1", run("a"), run("b")), "halted", "missing is not set"),
        (run("a", defaultArguments={"x": "$missing"}), "halted", "missing is not set"),
        ({"TYPE": "Teleport"}, "failed", "Teleport"),
        (attempt(FAIL, RETRY), "suspended", "goes round"),
        (attempt(FAIL, RETRY, maxTries=2), "halted", "books differ"),
        (fork(FAIL, run("a"), joinIfFailed=True), "halted", "books differ"),
    ],
)
def test_a_failure_without_a_run_is_one_error(batch, instruction, reason, words):
    load(batch, instruction)
    batch.at("01:00", "order w --id o")
    batch.at("02:00")
    assert told(batch) == [f"ERROR {reason} w,o w o"]
    assert words in messages(batch)[0]


def test_a_branch_that_halts_is_told_at_once_and_not_again(batch):
    load(batch, fork(FAIL, run("a")))
    batch.at("01:00", "order w --id o")
    assert told(batch) == ["ERROR halted w,o w o"]
    batch.at("02:00")
    assert (status(batch), len(told(batch))) == ("FAILURE open", 1)


def test_a_fail_that_is_caught_tells_nobody(batch):
    load(batch, attempt(FAIL, run("a")))
    batch.at("01:00", "order w --id o")
    batch.at("02:00")
    assert (status(batch), told(batch)) == ("SUCCESS", [])


@pytest.mark.parametrize("on_error", ["continue", "suspend", "halt"])
@pytest.mark.parametrize(("alarm", "source"), [("true", "a"), ("false", "flow,o")])
def test_a_failed_step_is_told_once_by_its_job_or_else_by_its_order(batch, on_error, alarm, source):
    chain(batch, f"{{one: {{job: a, on_error: {on_error}}}}}", a=f"alarm_if_fail: {alarm}")
    batch.behave("a", "1m 7")
    batch.at("01:00", "order flow --id o")
    batch.at("02:00")
    [error] = batch.world.notifications
    assert (error.type, error.job, error.chain, error.order) == ("ERROR", source, "flow", "o")
    assert "exit code 7" in error.message and "rder o of flow" in error.message


def test_an_order_whose_step_is_gone_is_an_error(batch):
    chain(batch, STRAIGHT)
    batch.at("01:00", "hold a", "order flow --id o")
    chain(batch, "{two: {job: b}}")
    assert messages(batch) == ["Order o of flow failed: chain flow has no step one"]


def test_a_file_that_vanishes_unprocessed_is_a_warning(batch):
    chain(batch, STRAIGHT, keys="files: [{folder: /in}]")
    batch.do("hold a")
    for files in ({"/in/x": "1"}, {}):
        batch.world.tell(topics.DEPENDENCIES, FilesFound(chain="flow", source=FileSource(folder="/in"), files=files))
    assert told(batch) == ["WARNING skipped flow,/in/x flow /in/x"]


def test_a_standing_order_without_its_chain_warns_and_is_sent_when_that_comes(batch):
    batch.define("orders: {'flow,o': {schedule: {cron: '0 1 * * *'}}}", file="orders")
    batch.at("02:00")
    assert told(batch) == ["WARNING skipped flow,o flow o"]
    chain(batch, STRAIGHT)
    assert batch.starts("a") == ["02:00"]


def test_only_the_same_order_recovers(batch):
    load(batch, run("a"), run("b"))
    batch.behave("w/a", "1m 1", "1m")
    batch.at("01:00", "order w --id o", "order w --id other")
    batch.at("02:00")
    assert told(batch) == ["ERROR failed w/a w o"]
    batch.do("resume-order w o")
    batch.at("03:00")
    assert told(batch)[1:] == ["RECOVERED recovered w/a w o"]


def test_an_order_that_is_resumed_past_its_fail_recovers_at_its_end(batch):
    load(batch, FAIL, run("a"))
    batch.at("01:00", "order w --id o", "resume-order w o --step a")
    batch.at("02:00")
    assert told(batch) == ["ERROR halted w,o w o", "RECOVERED recovered w,o w o"]


def test_orders_errors_fold_and_one_recovery_swallows_none_of_them(batch, written):
    chain(batch, "{one: {fail: \"'no'\", on_error: halt}, two: {job: a}}", more=PAGER)
    batch.at("01:00", "order flow --id x", "order flow --id y", "order flow --id z", "resume-order flow x --step two")
    batch.at("01:10")
    notices = [row.notice for row in written if not isinstance(row, Event)]
    assert [(each.notification.type, each.notification.order, each.folded) for each in notices] == [
        *(("ERROR", "x", 0), ("ERROR", "z", 2), ("RECOVERED", "x", 0))
    ]


def test_an_unsupported_job_cannot_be_caught(batch):
    load(batch, attempt(run("a"), run("b")), a=shell("##!include ledger"))
    batch.at("01:00", "order w --id o")
    batch.at("02:00")
    assert (status(batch), batch.starts("w/b"), told(batch)) == ("FAILURE open", [], ["ERROR failed w/a w o"])


@pytest.mark.parametrize("seed", range(40))
def test_no_order_fails_in_silence_and_none_that_succeeds_keeps_an_error(batch, seed):
    random = Random(seed)
    load(batch, an_instruction(random, 3), an_instruction(random, 3))
    for job in "abc":
        batch.behave(f"w/{job}", *(random.choice(["1m", "1m", "2m 1"]) for _ in range(20)))
    batch.at("01:00", *(f"order w --id {name}" for name in "opq"))
    batch.at("20:00")
    for name in "opq":
        own = [each for each in batch.world.notifications if each.order == name]
        if status(batch, name).startswith(("FAILURE", "SUSPENDED")):
            assert any(each.type == "ERROR" for each in own)
        elif status(batch, name) == "SUCCESS":
            assert not own or own[-1].type == "RECOVERED"
