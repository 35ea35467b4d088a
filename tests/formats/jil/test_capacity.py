import pytest

from formats.support import jil, jil_job
from nightrun.model.capacity import Agent, Resource


def test_priorities_keep_their_order_and_small_ones_stay_apart():
    converted = [jil_job(f"priority: {number}").jobs["a"].priority for number in (1, 2, 89, 90, 99, 100, 999_999_999)]
    assert converted == [100, 99, 12, 11, 9, 8, 1]


@pytest.mark.parametrize(("priority", "checked"), [("", False), ("priority: 0", False), ("priority: 10", True)])
def test_the_load_is_checked_only_with_a_priority(priority, checked):
    job = jil_job(f"job_load: 5  {priority}").jobs["a"]
    assert (job.load, job.load_check) == (5, checked)


def test_a_box_has_a_priority():
    assert jil("insert_job: b  job_type: BOX  priority: 1").jobs["b"].priority == 100


def test_a_job_may_list_machines():
    assert jil_job("machine: m1, m2").jobs["a"].agents == ("m1", "m2")


def test_free_says_what_a_job_keeps():
    job = jil_job("resources: (x, QUANTITY=2) and (y,quantity=all,free=n) AND (z, QUANTITY=1, FREE=A)").jobs["a"]
    assert (job.resources, job.keep_resources) == ({"x": 2, "y": "all", "z": 1}, {"x": "on_failure", "y": "always"})


@pytest.mark.parametrize("text", ["x", "(x, QUANTITY=0)", "(x, FREE=Q)", "(x, SIZE=1)", "(x) OR (y)", "(x) AND (x)"])
def test_a_bad_request_is_an_error(text):
    assert jil_job(f"resources: {text}").errors == [(2, "bad-value")]


def test_a_pool_is_a_queue():
    result = jil("""
        insert_machine: m1  max_load: 5
        insert_machine: gone
        insert_machine: farm  type: v  machine: m1  machine: m2  max_load: 7  machine: gone  machine: m3
        update_machine: m1  max_load: 6
        update_machine: farm  machine: m4
        delete_machine: farm  machine: m3
        delete_machine: gone
    """)
    assert not result.problems
    assert list(result.load.definitions.queues["farm"].providers) == ["m1", "m2", "m4"]
    assert result.load.definitions.agents == {"m1": Agent(max_load=6), "m2": Agent(max_load=7)}


def test_resources_are_inserted_updated_and_deleted():
    result = jil("""
        insert_resource: ink  res_type: D  amount: 5
        update_resource: ink  amount: -2
        insert_resource: disk  res_type: R  machine: m1  amount: 1
        insert_resource: disk  res_type: R  machine: m2  amount: 2
        delete_resource: disk  machine: m1
        insert_resource: gone  res_type: T  amount: 1
        delete_resource: gone
    """)
    expected = {"ink": Resource(amount=3, kind="depletable"), "disk": Resource(per_agent={"m2": 2})}
    assert (result.load.definitions.resources, result.problems) == (expected, [])


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("insert_resource: r  amount: 2", "duplicate"),
        ("insert_resource: r  amount: 2  machine: m", "conflict"),
        ("update_resource: r  res_type: D", "conflict"),
        ("update_resource: r  amount: -2", "bad-value"),
        ("update_resource: r  amount: 2  machine: m", "not-in-files"),
        ("insert_resource: s  res_type: R", "missing"),
        ("update_machine: m  max_laod: 1", "unknown-key"),
    ],
)
def test_a_faulty_statement_is_an_error(statement, code):
    assert jil(f"insert_resource: r  amount: 1\n{statement}").errors == [(2, code)]
