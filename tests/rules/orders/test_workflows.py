"""Orders that fork, choose, try again and hold locks."""

from random import Random

import pytest

from formats.js7 import attempt, fork, lock, run, shell, when, workflow
from nightrun.errors import NightrunError
from nightrun_queries.graphs.selection import of_chain

RETRY = {"TYPE": "Retry"}


def load(batch, *instructions, limit=1, name="w", **jobs):
    (batch.folder / f"{name}.workflow.json").write_text(workflow(*instructions, **jobs))
    for each in "xy":
        (batch.folder / f"{each}.lock.json").write_text(f'{{"limit": {limit}}}')
    batch.do(f"apply {batch.folder}")


def starts(batch):
    return [batch.starts(f"w/{job}") for job in "abc"]


def status(batch, order="o"):
    orders = [*batch.world.ended_orders, *batch.world.night.orders.values()]
    return next(each.status + ("" if each.ended_at else " open") for each in orders if each.id == order)


def fail_and_resume(batch):
    batch.behave("w/a", "1m 1", "1m")
    batch.at("01:00", "order w --id o")
    batch.at("02:00")
    assert status(batch) == "FAILURE open"
    batch.do("resume-order w o")
    batch.at("03:00")


def test_a_failed_order_is_resumed(batch):
    load(batch, run("a"), run("b"))
    fail_and_resume(batch)
    assert (starts(batch), status(batch)) == ([["01:00", "02:00"], ["02:01"], []], "SUCCESS")


def test_a_failed_branch_halts_and_only_it_is_resumed(batch):
    load(batch, fork(run("a"), run("b")), run("c"))
    fail_and_resume(batch)
    assert (starts(batch), status(batch)) == ([["01:00", "02:00"], ["01:00"], ["02:01"]], "SUCCESS")


def test_join_if_failed_fails_the_fork_which_can_be_caught(batch):
    load(batch, attempt(fork(run("a"), run("b"), joinIfFailed=True), run("c")))
    batch.behave("w/a", "1m 1")
    batch.behave("w/b", "5m")
    batch.at("01:00", "order w --id o")
    batch.at("02:00")
    assert (batch.starts("w/c"), status(batch)) == (["01:05"], "SUCCESS")


def test_the_last_try_fails_the_order_and_resuming_counts_anew(batch):
    load(batch, attempt(run("a"), RETRY, maxTries=2, retryDelays=[60]))
    batch.behave("w/a", "1m 1")
    batch.at("01:00", "order w --id o")
    batch.at("02:00", "resume-order w o")
    batch.at("03:00")
    assert (batch.starts("w/a"), status(batch)) == (["01:00", "01:02", "02:00", "02:02"], "FAILURE open")


def test_a_retry_that_runs_nothing_is_stopped(batch):
    load(batch, attempt({"TYPE": "Fail"}, RETRY))
    batch.do("order w --id o")
    assert status(batch) == "SUSPENDED open"


@pytest.mark.parametrize(("code", "result"), [(3, "SUCCESS"), (4, "FAILURE")])
def test_a_choice_by_return_code(batch, code, result):
    choice = when("$returnCode == 3", {"TYPE": "Finish"}, {"TYPE": "Finish", "unsuccessful": True})
    load(batch, attempt(run("a"), choice), run("b"))
    batch.behave("w/a", f"1m {code}")
    batch.at("01:00", "order w --id o")
    batch.at("02:00")
    assert (batch.starts("w/b"), status(batch)) == ([], result)


def test_arguments_reach_the_environment(batch):
    job = shell(executable={"env": {"ALL": "$p ++ $q ++ $r"}}, defaultArguments=dict.fromkeys("pqr", "'job'"))
    load(batch, run("a", defaultArguments=dict.fromkeys("qr", "'Step'")), a=job)
    batch.do("order w --param r=Order")
    assert [claim.specification.env["ALL"] for claim in batch.world.locks.claims.values()] == ["jobStepOrder"]


def test_a_job_waits_for_its_admission_time(batch):
    period = {"TYPE": "WeekdayPeriod", "secondOfWeek": 86400 + 7200, "duration": 600}
    load(batch, run("a"), a=shell(admissionTimeScheme={"periods": [period]}))
    batch.at("01:00", "order w")
    batch.at("+1 03:00")
    assert batch.starts("w/a") == ["+1 02:00"]


@pytest.mark.parametrize(("count", "third"), [(None, "01:04"), (2, "01:02"), (1, "01:00")])
def test_a_lock_is_held_across_its_block(batch, count, third):
    load(batch, lock("x", run("a"), run("b"), count=count), limit=4)
    batch.at("01:00", "order w", "order w", "order w")
    batch.at("02:00")
    assert batch.starts("w/a")[2] == third


def test_a_failure_gives_the_lock_up_and_goes_back_to_it(batch):
    load(batch, lock("x", run("a"), run("b")))
    batch.behave("w/b", "1m 1", "1m")
    batch.at("01:00", "order w --id o", "order w")
    batch.at("02:00", "resume-order w o")
    batch.at("03:00")
    assert (batch.starts("w/a"), status(batch)) == (["01:00", "01:02", "02:00"], "SUCCESS")


def test_locks_taken_in_opposite_orders_do_not_deadlock(batch):
    load(batch, lock("y", run("a"), lock("x", run("b"))), name="v")
    load(batch, lock("x", run("a"), lock("y", run("b"))))
    batch.at("01:00", "order v", "order w --id o")
    batch.at("02:00")
    assert status(batch) == "SUCCESS"


def test_why_names_the_workflow_that_holds_a_lock(batch):
    batch.jobs(other="locks: [x]")
    load(batch, lock("x", run("a")))
    batch.do("order w", "start other")
    assert "by w" in batch.why("other")[0]


def an_instruction(random, depth, free="xy"):
    def inner(free=free):
        return an_instruction(random, depth - 1, free)

    match random.randrange(6) if depth else 0:
        case 1 | 2:
            return fork(inner(), inner(), joinIfFailed=random.random() < 0.5)
        case 3:
            return attempt(inner(), inner(), RETRY, maxTries=2, retryDelays=[random.choice([0, 30])])
        case 4 if free:
            name = random.choice(free)
            return lock(name, inner(free.replace(name, "")), inner(free.replace(name, "")))
        case 5:
            return when("$returnCode == 0", inner(), {"TYPE": random.choice(["Fail", "Finish"])})
    return run(random.choice("abc"))


def competing_branches(random):
    branches = (lock("y", an_instruction(random, 2, "")) for _ in range(3))
    return lock("x", lock("y", run("a")), fork(*branches))


@pytest.mark.parametrize("seed", range(35))
def test_whatever_an_operator_does_nothing_is_left_behind(batch, seed):
    random, night = Random(seed), batch.world.night
    first = an_instruction(random, 3) if seed < 25 else competing_branches(random)
    load(batch, first, an_instruction(random, 3))
    batch.behave("w/a", *(random.choice(["1m", "2m 1"]) for _ in range(20)))
    assert of_chain(night.chain("w"))
    for minute in range(30):
        verb = random.choice(["order w --id", "suspend-order w", "resume-order w", "resume-order w", "cancel-order w"])
        order = random.choice(["o", "p", *(each.id for each in night.orders.values())])
        batch.at(f"01:{minute:02}")
        try:
            batch.do(f"{verb} '{order}'")
        except NightrunError:
            continue
    batch.at("09:00")
    for order in list(night.orders.values()):
        assert order.suspended or order.number in night.orders.branches or (order.hold and not order.hold.granted)
    for order in [each.id for each in night.orders.values() if not each.parent]:
        batch.do(f"cancel-order w {order}")
    batch.at("20:00")
    assert not (night.orders or night.orders.by_claim or night.orders.branches or batch.world.locks.claims)


def test_an_order_is_suspended_when_its_workflow_becomes_unsupported(batch):
    load(batch, run("a"), run("b"))
    batch.behave("w/a", "30m")
    batch.at("01:00", "order w --id o")
    load(batch, run("a"), run("b", defaultArguments={"d": "unknown('X')"}))
    batch.at("02:00")
    assert not batch.starts("w/b")
    load(batch, run("a"), run("b"))
    batch.do("resume-order w o")
    assert batch.starts("w/b") == ["02:00"]


def test_an_order_under_way_takes_the_new_locks_of_its_step(batch):
    load(batch, lock("x", run("a"), run("b")))
    load(batch, lock("y", run("a")), name="v")
    batch.behave("w/a", "30m")
    batch.behave("v/a", "2h")
    batch.at("01:00", "order w --id o", "order v")
    load(batch, lock("y", run("a"), run("b")))
    batch.at("04:00")
    assert batch.starts("w/b") == ["03:00"]


def test_resuming_a_failed_fork_does_not_repeat_its_branches_unasked(batch):
    load(batch, fork(run("a"), run("b")), run("c"))
    batch.behave("w/a", "1m 1")
    batch.at("01:00", "order w --id o")
    batch.at("02:00", "cancel-order w '#2'")
    assert "--step fork" in batch.refusal("resume-order w o")
    batch.do("resume-order w o --step c")
    assert (batch.starts("w/b"), batch.starts("w/c")) == (["01:00"], ["02:00"])


def test_an_order_that_is_being_canceled_cannot_be_suspended(batch):
    load(batch, run("a"), run("b"))
    batch.at("01:00", "order w --id o", "cancel-order w o")
    assert "is being canceled" in batch.refusal("suspend-order w o")
