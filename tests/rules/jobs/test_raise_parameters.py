from nightrun.messages.commands import RaiseEvent
from nightrun.messages.services import Perform
from nightrun.topics import DEPENDENCIES


def given(batch, job):
    return [run.params for run in batch.world.runs.values() if run.job == job]


def test_each_stored_raise_keeps_its_own_parameters(batch):
    batch.jobs(load="on_event: feed")
    batch.do("hold load", "raise feed", "raise feed --param F='$(a) b'", "raise feed", "raise feed --param F=007")
    batch.do("defer 00:30 raise feed --param F=later", "off-hold load")
    batch.at("01:00")
    assert given(batch, "load") == [{}, {"F": "$(a) b"}, {}, {"F": "007"}, {"F": "later"}]


def test_they_reach_a_boxs_members_and_a_member_that_waits_and_is_rerun(batch):
    batch.jobs(a="type: box, on_event: feed", inside="box: a", b="type: box", load="box: b, on_event: feed")
    batch.do("raise feed --param F=1", "raise feed --param F=2", "start b")
    batch.at("01:00", "rerun b --from load")
    batch.at("02:00", "start b")
    assert given(batch, "inside") == [{"F": "1"}, {"F": "2"}]
    assert given(batch, "load") == [{"F": "1"}, {"F": "1"}, {"F": "2"}]


def test_ice_discards_them(batch):
    batch.jobs(load="on_event: feed")
    batch.do("hold load", "raise feed --param F=old", "ice load", "off-ice load", "raise feed")
    assert given(batch, "load") == [{}]


def test_a_protected_name_or_too_much_is_refused_whole(batch):
    batch.jobs(free="on_event: feed", held="on_event: feed")
    assert "cannot set LD_PRELOAD" in batch.refusal("raise feed --param LD_PRELOAD=x")
    large = RaiseEvent(event="feed", params={"F": "x" * 99_000})
    batch.do("hold held")
    assert [batch.world.perform(large).accepted for _ in range(11)] == [True] * 10 + [False]
    batch.at("01:00")
    assert len(given(batch, "free")) == 10


def test_another_teams_job_gets_only_the_names_that_it_lists(batch):
    batch.jobs(ours="on_event: feed", theirs="on_event: feed, params: {FILE: ''}")
    action = RaiseEvent(event="feed", params={"FILE": "a", "DB_HOST": "b"})
    batch.world.tell(DEPENDENCIES, Perform(id="x", by="pay", action=action, own_listeners=("ours",)))
    assert (given(batch, "ours"), given(batch, "theirs")) == ([action.params], [{"FILE": "a"}])
