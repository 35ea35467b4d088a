import pytest

ESTATE = """
insert_job: box job_type: b n_retrys: 1
insert_job: first command: x box_name: box date_conditions: 1 start_times: "01:05"
insert_job: second command: x box_name: box condition: s(first)
insert_job: after command: x condition: s(box)
insert_job: rescue command: x condition: f(box)
"""


@pytest.fixture
def resting(batch):
    batch.define(ESTATE)
    batch.behave("second", "1m 1", "1m")
    batch.at("01:00", "start box")
    batch.at("01:07:05")
    return batch


def test_a_box_that_fails_runs_all_its_members_again(resting):
    assert resting.status("box") == "RESTART"
    assert resting.why("box")[0].startswith("retry: box failed in try 1, and tries again at")
    resting.at("02:00")
    assert (resting.starts("first"), resting.starts("second")) == (["01:05", "01:07:15"], ["01:06", "01:08:15"])
    assert (resting.status("box"), resting.starts("after"), resting.starts("rescue")) == ("SUCCESS", ["01:09:15"], [])


def test_only_the_last_try_of_a_box_counts_as_its_failure(batch):
    batch.define(ESTATE)
    batch.behave("second", "1m 1")
    batch.at("01:00", "start box")
    batch.at("02:00")
    assert (batch.status("box"), batch.starts("rescue")) == ("FAILURE", ["01:09:15"])


def test_a_kill_between_tries_ends_the_box(resting):
    resting.do("kill box")
    resting.at("02:00")
    assert (resting.status("box"), resting.starts("first")) == ("TERMINATED", ["01:05"])


def test_a_pause_holds_the_next_try_back(resting):
    resting.do("pause")
    resting.at("01:30", "resume")
    assert resting.starts("first") == ["01:05", "01:30"]


def test_an_outer_box_waits_for_the_tries_of_an_inner_one(batch):
    batch.jobs(outer="type: box", inner="type: box, box: outer, retry: {tries: 2, delay: 5m}", a="box: inner")
    batch.behave("a", "1m 1", "1m")
    batch.at("01:00", "start outer")
    batch.at("01:03")
    assert batch.status("outer", "inner") == "RUNNING RESTART"
    batch.at("02:00")
    assert (batch.status("outer"), batch.starts("a")) == ("SUCCESS", ["01:00", "01:06"])
