"""What an expression knows of an order's past, and when a notice ends."""

import pytest

from formats.js7 import attempt, block, fork, run, shell, when, zipped
from rules.jobs.test_dates import writes
from rules.orders.test_js7_schedules import load, running_env


def started(batch):
    batch.at("12:00")
    return "".join(each.job[-1] for each in batch.world.agents.executions)


@pytest.mark.parametrize(
    ("tries", "between", "expected"),
    [("1h", [], "ab"), ("1m 1", [], "ac"), ("1h", [run("c")], "acc"), ("1h", [attempt({"TYPE": "Fail"})], "ac")],
)
def test_timed_out_is_of_the_latest_result(batch, tries, between, expected):
    load(batch, attempt(run("a"), *between, when("timedOut", run("b"), run("c"))), a=shell(timeout=600))
    batch.behave("w/a", tries)
    batch.at("01:00", "order w")
    assert started(batch) == expected


def test_catch_count_in_each_block(batch):
    job = shell(executable={"env": {"N": "catchCount"}})
    again = when("catchCount < 2", {"TYPE": "Retry"}, run("a"))
    load(batch, attempt(run("a"), again), run("a"), a=job)
    batch.behave("w/a", "1m 1", "1m 1", "1m")
    batch.at("01:00", "order w")
    seen = []
    for minute in range(4):
        batch.at(f"01:0{minute}:30")
        seen.append(running_env(batch)["N"])
    assert seen == ["0", "1", "2", "0"]


def test_the_variable_of_a_job_or_a_label_is_that_of_its_latest_run(batch):
    formulas = {
        "FIRST": "variable('returnCode', label=first)",
        "LATEST": "variable(key='returnCode', job=a)",
        "NONE": "variable('x', job=c, default='none')",
    }
    jobs = {"a": shell(returnCodeMeaning={"success": "0..9"}), "b": shell(executable={"env": formulas})}
    load(batch, run("a", label="first"), run("a"), run("c"), fork(run("b")), **jobs)
    batch.behave("w/a", "1m 3", "1m 5")
    batch.at("01:00", "order w")
    batch.at("01:03:30")
    assert [running_env(batch)[name] for name in formulas] == ["3", "5", "none"]


def test_a_job_keeps_what_it_wrote_when_another_writes_the_same_name(batch):
    load(batch, run("a"), run("b"), run("c"), c=shell(executable={"env": {"X": "variable('x', job=a) ++ $x"}}))
    batch.at("01:00", "order w")
    writes(batch, "w/a", x="1")
    writes(batch, "w/b", x="2")
    assert running_env(batch)["X"] == "12"


def test_the_variables_of_a_fork_a_fail_and_an_instruction_without_values(batch):
    branch = {"id": "1", "workflow": block() | {"result": {"x": "'joined'"}}}
    fail = {"TYPE": "Fail", "label": "no", "namedValues": {"x": "failed", "returnCode": 7}}
    formulas = {name.upper(): f"variable('x', label={name}, default='none')" for name in ("both", "no", "other")}
    formulas["CODE"] = "variable('returnCode', label=no)"
    body = {"TYPE": "Fork", "label": "both", "branches": [branch]}, attempt(fail, label="other"), run("a")
    load(batch, *body, a=shell(executable={"env": formulas}))
    batch.at("01:00", "order w")
    batch.at("01:00:30")
    assert [running_env(batch)[name] for name in formulas] == ["joined", "failed", "none", "7"]


@pytest.mark.parametrize(("label", "code"), [("a", "5"), ("end", "5"), ("other", "none")])
def test_a_label_is_not_the_name_of_a_step(batch, label, code):
    formulas = {"CODE": f"variable('returnCode', label={'end' if label == 'end' else 'a'}, default='none')"}
    formulas["ALSO"] = "variable('returnCode', job=a)"
    jobs = {name: shell(returnCodeMeaning={"success": "0..9"}) for name in "ab"}
    load(batch, run("a"), run("b", label=label), run("c"), c=shell(executable={"env": formulas}), **jobs)
    batch.behave("w/a", "1m 3")
    batch.behave("w/b", "1m 5")
    batch.at("01:00", "order w")
    batch.at("01:01:30")
    assert running_env(batch)["JS7_LABEL"] == label
    batch.at("01:02:30")
    assert [running_env(batch)[name] for name in formulas] == [code, "3"]


def test_a_label_that_nothing_has_fails_only_the_step_that_reads_it(batch):
    load(batch, run("a"), attempt(when("variable('x', label=nowhere) == ''", run("a"), run("b")), run("c")))
    batch.at("01:00", "order w")
    assert started(batch) == "ac"


def test_a_board_counts_the_catches_of_the_step_that_uses_it(batch):
    board = {"postOrderToNoticeId": "$js7Label ++ catchCount"}
    (file := batch.folder / "board.zip").write_bytes(zipped({"done.noticeboard.json": board}))
    batch.do(f"apply {file}")
    trying, caught, after = ({"TYPE": "PostNotices", "noticeBoardNames": ["done"], "label": each} for each in "tcz")
    load(batch, attempt(trying, caught, {"TYPE": "Retry"}) | {"try": block(trying, run("a"))}, after)
    batch.behave("w/a", "1m 1", "1m")
    batch.at("01:00", "order w")
    batch.at("02:00")
    assert [notice for _, notice in batch.world.night.notices] == ["t0", "c1", "t1", "z0"]


def test_a_board_reads_the_variable_of_a_job(batch):
    board = {"postOrderToNoticeId": "variable('x', job=a) ++ variable('x', label=second)"}
    (file := batch.folder / "board.zip").write_bytes(zipped({"done.noticeboard.json": board}))
    batch.do(f"apply {file}")
    load(batch, run("a"), run("b", label="second"), {"TYPE": "PostNotices", "noticeBoardNames": ["done"]})
    batch.at("01:00", "order w")
    writes(batch, "w/a", x="1")
    writes(batch, "w/b", x="2")
    assert list(batch.world.night.notices) == [("done", "12")]


def test_the_agent_is_asked_for_a_file(batch):
    load(batch, run("a"), a=shell(executable={"env": {"F": "'@' ++ toFile(\"n=$n\", '*.ini')"}}))
    batch.at("01:00", "order w --param n=3")
    [claim] = batch.world.locks.claims.values()
    assert claim.specification.agent_env == {"F": "'@' ++ toFile('n=3', '*.ini')"}


@pytest.mark.parametrize(
    ("end", "hours"),
    [("$js7EpochMilli + 2 * 3600 * 1000", 2), ("$js7EpochMilli + $hours * 3600000", 5), ("1841367600000", 2)],
)
def test_the_end_of_a_notices_life(batch, end, hours):
    (file := batch.folder / "board.zip").write_bytes(zipped({"done.noticeboard.json": {"endOfLife": end}}))
    batch.do(f"apply {file}")
    load(batch, {"TYPE": "PostNotices", "noticeBoardNames": ["done"]})
    batch.at("01:00", "order w --param hours=5")
    batch.at(f"0{hours}:59")
    assert batch.world.night.notices
    batch.at(f"0{hours + 1}:01")
    assert not batch.world.night.notices
    if "hours" in end:
        assert "has no value without an order" in batch.refusal("post-notice done x")


def test_the_agent_gets_what_is_left_of_a_formula(batch):
    env = {"DB": "if $stage == 'live' then $db else 'test'"}
    load(batch, run("a"), a=shell(executable={"env": env}, defaultArguments={"stage": "env('STAGE')"}))
    batch.at("01:00", "order w --param db=main")
    [claim] = batch.world.locks.claims.values()
    assert claim.specification.agent_env["DB"] == "if env('STAGE') == 'live' then 'main' else 'test'"
