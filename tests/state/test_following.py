"""Whenever a standby has looked, it takes over with what a fresh load gives."""

import pytest
from structlog.testing import capture_logs

from nightrun.model.estate import Definitions, Revision
from nightrun.runtime.postgres import standby
from nightrun.runtime.postgres.standby import Standby
from nightrun_dependencies.rules.state.night import Night
from rules.support import parse
from state.stored import StoredTangle, assert_same


@pytest.fixture(autouse=True)
def _looks_whenever_asked(monkeypatch):
    monkeypatch.setattr(standby, "_LOOK_EVERY", 0)


def following(session, state_type=Night):
    follower = Standby(state_type, "UTC")
    session.run(follower.follow(session.connection))
    return follower


def taken_over(session, follower):
    state = session.run(follower.take_state(session.connection))
    assert_same(state, session.load(type(state)), in_order=True)
    return state


@pytest.mark.parametrize(("seed", "most_unindexed"), [(0, 0), (1, 10), (2, 30), (3, 2000)])
def test_a_standby_takes_over_with_what_is_committed(sessions, monkeypatch, seed, most_unindexed):
    monkeypatch.setattr(standby, "_MOST_UNINDEXED", most_unindexed)
    active, own = sessions
    tangle = StoredTangle(active, seed)
    followers = {each.core.state_type: following(own, each.core.state_type) for each in tangle.services.values()}
    for _ in range(200):
        tangle.step()
        for state_type, follower in followers.items():
            if (lot := tangle.random.random()) < 0.15:
                own.run(follower.follow(own.connection))
            elif lot < 0.2:
                taken_over(own, follower)
                followers[state_type] = following(own, state_type)


def test_a_commit_that_is_under_way_during_a_look_is_not_missed(sessions):
    active, own = sessions
    StoredTangle(active, seed=0)
    follower = following(own)
    active.run(active.connection.execute("BEGIN; UPDATE dependencies.jobs SET message = 'slow' WHERE name = 'j0'"))
    own.run(own.connection.execute("UPDATE dependencies.jobs SET message = 'quick' WHERE name = 'j1'"))
    own.run(follower.follow(own.connection))
    active.run(active.connection.execute("COMMIT"))
    jobs = taken_over(own, follower).jobs
    assert (jobs["j0"].message, jobs["j1"].message) == ("slow", "quick")


def test_a_standby_begins_afresh_after_a_restore(sessions):
    active, own = sessions
    StoredTangle(active, seed=0)
    follower, before = following(own), own.load(Night).generation
    active.run(active.connection.execute("UPDATE nightrun.installation SET generation = generation + 1"))
    assert taken_over(own, follower).generation == before + 1


def test_a_standby_that_cannot_read_a_row_stands_by_without_a_copy(sessions):
    active, own = sessions
    StoredTangle(active, seed=0)
    follower = following(own)
    active.run(active.connection.execute("UPDATE dependencies.jobs SET phase = 'OF_A_LATER_VERSION'"))
    with capture_logs() as logs:
        for _ in range(2):
            own.run(follower.follow(own.connection))
    assert [line["event"] for line in logs] == ["standby_cannot_follow"]
    active.run(active.connection.execute("UPDATE dependencies.jobs SET phase = 'SUCCESS'"))
    assert taken_over(own, follower).jobs["j0"].phase == "SUCCESS"


def test_a_run_that_ends_leaves_its_box_although_its_jobs_row_is_the_same(sessions):
    active, own = sessions
    tangle = StoredTangle(active, seed=0)
    tangle.ask(Revision(put=Definitions(jobs={"eod": {"type": "box"}, "load": {"command": "work", "box": "eod"}})))
    tangle.ask(parse("force-start load"))
    tangle.deliver_all()
    assert tangle.night.boxes.members["eod"].open == {"load"}
    follower = following(own)
    active.run(active.connection.execute("UPDATE dependencies.runs SET ended_at = now() WHERE job = 'load'"))
    assert not taken_over(own, follower).boxes.members["eod"].open
