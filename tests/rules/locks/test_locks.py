"""Locks, queues, resources and agents, as an operator meets them."""

import pytest

from nightrun import topics
from nightrun.messages.agent import Hello
from nightrun_queries import capacity
from rules.support import Batch

ESTATE = """
agents: {north: {slots: 1}, south: {slots: 2, max_load: 10}}
locks: {books: {}, rates: {max_shared: 2}}
queues: {narrow: {limit: 1}, farm: {providers: {south: {limit: 1}, north: {}}}}
resources: {seats: {amount: 3}, tape: {units: [t1, t2]}, gpu: {agents: [south]}}
"""


@pytest.fixture(autouse=True)
def estate(batch: Batch) -> None:
    batch.define(ESTATE, file="estate")
    batch.behave("hog", "1h")


def start(batch: Batch, **jobs: str) -> str:
    """Defines jobs and starts them in order. Returns their statuses."""
    batch.jobs(**jobs)
    batch.do(*(f"start {name}" for name in jobs))
    return batch.status(*jobs)


def test_a_waiter_for_a_lock_leaves_slots_to_others_and_then_gets_the_next(batch: Batch) -> None:
    batch.behave("filler", "2h")
    jobs = {"post": "locks: [books], agent: north", "filler": "agent: north", "later": "agent: north"}
    assert start(batch, hog="locks: [books]", **jobs) == "RUNNING LOCK_WAIT RUNNING QUE_WAIT"
    batch.at("01:30")
    assert batch.status("post") == "QUE_WAIT"
    batch.at("03:00")
    assert (batch.starts("post"), batch.starts("later")) == (["02:00"], ["02:01"])


def test_why_names_the_holder_and_the_place_and_follows_the_holder(batch: Batch) -> None:
    start(batch, hog="shared_locks: [books]", writer="locks: [books]", reader="shared_locks: [books]")
    assert batch.why("writer")[0] == "lock: writer waits, as lock books is shared by hog; it is number 1 in line"
    assert batch.why("writer")[1].startswith("running: hog")
    assert "writer is ahead of it for lock books; it is number 2" in batch.why("reader")[0]
    books = next(capacity.locks(batch.world.locks, {}))
    assert [user.job for user in (*books.holders, *books.waiters)] == ["hog", "writer", "reader"]


@pytest.mark.parametrize(
    ("missing", "status"),
    [("shared_locks: [nil]", "LOCK_WAIT"), ("queue: nil", "QUE_WAIT"), ("resources: {nil: 1}", "RESWAIT")],
)
def test_a_run_that_needs_something_undefined_reserves_nothing(batch: Batch, missing: str, status: str) -> None:
    assert start(batch, stuck=f"locks: [books], {missing}", other="locks: [books]") == f"{status} RUNNING"
    assert "nil is not defined" in batch.why("stuck")[0]


def test_a_run_reserves_nothing_while_its_agent_is_offline(batch: Batch) -> None:
    batch.do("agent offline NORTH")
    assert start(batch, stuck="locks: [books], agent: north", other="locks: [books]") == "PEND_MACH RUNNING"
    batch.at("00:10", "agent online north")
    assert batch.starts("stuck") == ["00:10"]


def test_members_pass_those_whom_their_box_blocks_even_at_one_remove(batch: Batch) -> None:
    batch.jobs(
        eod="type: box, locks: [books]",
        hog="box: eod",
        last="box: eod, condition: s(hog), resources: {seats: 3}",
        first="locks: [books, rates]",
        second="locks: [rates], resources: {seats: 3}",
    )
    batch.do("start eod", "start first", "start second")
    batch.at("02:00")
    assert [batch.starts(job) for job in ("last", "first", "second")] == [["01:00"], ["01:01"], ["01:02"]]


def test_members_do_not_pass_a_writer_whom_their_box_does_not_block(batch: Batch) -> None:
    start(batch, hog="shared_locks: [rates]", writer="locks: [rates]")
    batch.jobs(eod="type: box, locks: [books]", reader="box: eod, shared_locks: [rates]")
    batch.do("start eod")
    assert batch.status("reader") == "LOCK_WAIT"


@pytest.mark.parametrize("limited", ["queue: narrow", "agent: south, load: 6", "agent: south, queue: farm"])
def test_forcing_lifts_the_limits_of_queues_and_loads(batch: Batch, limited: str) -> None:
    assert start(batch, hog=limited, late=limited) == "RUNNING QUE_WAIT"
    batch.do("force-start late")
    assert batch.status("late") == "RUNNING"


def test_a_scarce_agent_is_used_last_unless_it_is_needed(batch: Batch) -> None:
    start(batch, one="queue: farm", two="queue: farm", three="resources: {gpu: 1}")
    assert [batch.executions(job)[0].agent for job in ("one", "two", "three")] == ["north", "south", "south"]


def test_equal_agents_take_turns(batch: Batch) -> None:
    batch.jobs(roam="agents: [east, west]")
    for clock in ("01:00", "02:00", "03:00"):
        batch.at(clock, "start roam")
    assert [each.agent for each in batch.executions("roam")] == ["east", "west", "east"]


def test_an_agent_that_answers_to_a_provider_serves_its_queue(batch: Batch) -> None:
    batch.world.agents._connected.add("VAULT")
    batch.define("queues: {far: {providers: {VAULT: {}}}}", file="far")
    assert start(batch, load="queue: far") == "PEND_MACH"
    batch.world.tell(topics.LOCKS, Hello(agent="north", generation=1, slots=1, answers_to=("vault",)))
    assert batch.executions("load")[0].agent == "north"


def test_every_try_learns_its_units(batch: Batch) -> None:
    batch.behave("save", "1m 1", "1m")
    start(batch, save="resources: {tape: all}, retry: {tries: 2}")
    batch.at("01:00")
    assert [each.units for each in batch.executions("save")] == [["t1", "t2"]] * 2


def test_what_a_job_keeps_serves_its_next_run_until_it_is_released(batch: Batch) -> None:
    start(batch, keeper="resources: {seats: 2}, keep_resources: {seats: always}", big="resources: {seats: 2}")
    batch.at("00:10", "start keeper")
    batch.at("00:15")
    assert "nightrun release keeper" in batch.why("big")[0]
    batch.at("00:20", "release keeper")
    assert (batch.starts("keeper"), batch.starts("big")) == (["00:00", "00:10"], ["00:20"])


def test_a_depletable_resource_is_used_up_and_a_threshold_is_not_taken(batch: Batch) -> None:
    batch.define("resources: {ink: {amount: 3, kind: depletable}, level: {amount: 1, kind: threshold}}", file="stock")
    both = "resources: {ink: 2, level: 1}"
    assert start(batch, one=both, two=both, three="resources: {level: 1}") == "RUNNING RESWAIT RUNNING"
    batch.at("01:00")
    batch.define("resources: {ink: {amount: 2, kind: depletable}}", file="stock")
    assert batch.starts("two") == ["01:00"]


def test_a_pool_is_found_from_another_load(batch: Batch) -> None:
    batch.define("insert_job: a  command: work  machine: farm")
    batch.do("start a")
    assert batch.executions("a")[0].agent == "north"


def test_unknown_and_ambiguous_names_are_refused(batch: Batch) -> None:
    batch.define("resources: {spare: {units: [t1]}}", file="spare")
    assert "spare/t1 or tape/t1" in batch.refusal("resource down t1")
    assert "t1, t2" in batch.refusal("resource down tape")
    assert "north" in batch.refusal("agent offline nort")
    assert "has kept" in batch.refusal("release hog")
    batch.do("resource down spare/t1")


@pytest.mark.parametrize(
    ("jobs", "said"),
    [
        ("a: {command: x, resources: {seats: 4}}", "needs 4 of resource seats"),
        ("a: {command: x, resources: {tape: 3}}", "needs 3 of resource tape"),
        ("a: {command: x, agent: SOUTH, load: 11}", "above the max_load"),
        ("a: {command: x, agent: north, resources: {gpu: 1}}", "does not offer"),
        ("a: {command: x, agent: west, queue: farm}", "no provider"),
        ("b: {type: box, shared_locks: [books]}, a: {command: x, box: b, locks: [books]}", "its own box b"),
        ("b: {type: box, resources: {seats: 2}}, a: {command: x, box: b, resources: {seats: 2}}", "its own box b"),
        (
            "b: {type: box, locks: [books]}, a: {command: x, box: b, locks: [rates]}, "
            "d: {type: box, shared_locks: [rates]}, c: {command: x, box: d, shared_locks: [books]}",
            "[deadlock]",
        ),
    ],
)
def test_a_request_that_can_never_fit_is_refused(batch: Batch, jobs: str, said: str) -> None:
    assert said in batch.refusal(f"apply {batch.write(f'jobs: {{{jobs}}}')}")


def test_a_limit_cannot_be_lowered_below_what_a_job_asks(batch: Batch) -> None:
    batch.jobs(big="resources: {seats: 3}")
    lowered = batch.write("resources: {seats: {amount: 2}}", "lowered")
    assert "lowered.yaml:1: error: job big" in batch.refusal(f"apply {lowered}")
