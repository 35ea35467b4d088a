"""A command that names its preview does what that said, or nothing."""

from copy import deepcopy
from random import Random
from typing import get_args

import pytest

from faults.wild import NAMES, a_command
from nightrun.messages.commands import Action, Each
from nightrun.messages.services import Perform
from nightrun.model.selection import VerbForEach
from nightrun_dependencies.rules.commands import dispatch, previews
from nightrun_dependencies.rules.settling import settle
from nightrun_dependencies.rules.state.drafts import draft_of
from rules.simulator.foresight import Foresight
from rules.support import parse
from rules.tangle import knowledge
from rules.test_allowed import a_night


def previewed(batch, line):
    answer = Foresight(batch).what_if(line, hours=0)
    return answer, parse(line).model_copy(update={"expect": answer.expect})


def test_nothing_would_start_is_not_followed_by_a_start(batch):
    batch.jobs(a="", b="", after="condition: s(a) & s(b)")
    answer, command = previewed(batch, "set-status a SUCCESS")
    assert answer.starts == ()
    batch.do("set-status b SUCCESS")
    reply = batch.world.perform(command)
    assert not reply.accepted
    assert "Now: it starts after" in reply.message
    assert batch.status("a", "after") == "INACTIVE INACTIVE"


def test_a_kill_takes_neither_the_next_run_nor_a_new_consequence(batch):
    batch.jobs(a="", b="", cleanup="condition: t(a) & s(b)")
    batch.at("01:00", "start a")
    first = previewed(batch, "kill a")[1]
    batch.at("02:00", "start a")
    assert "No longer true: a is in run 1" in batch.world.perform(first).message
    second = previewed(batch, "kill a")[1]
    batch.do("set-status b SUCCESS")
    assert "it starts cleanup" in batch.world.perform(second).message
    assert batch.world.perform(previewed(batch, "kill a")[1]).accepted


def test_other_work_refuses_nothing_even_in_the_same_box(batch):
    batch.jobs(box="type: box", a="box: box, condition: v(GO) = 1", b="box: box", c="box: box, condition: s(b)", d="")
    batch.at("01:00", "start box")
    command = previewed(batch, "force-start a")[1]
    batch.at("02:00", "start d")
    assert batch.world.perform(command).accepted


def test_a_start_that_must_wait_is_previewed_as_queued_and_a_waiting_run_can_be_canceled(batch):
    batch.define("{locks: {db: {}}, jobs: {a: {command: x, locks: [db]}, b: {command: x, locks: [db]}}}")
    batch.at("01:00", "start a")
    answer, command = previewed(batch, "start b")
    assert (answer.starts, answer.queued) == ((), ("b",))
    assert batch.world.perform(command).accepted
    assert batch.world.perform(previewed(batch, "each cancel a b")[1]).accepted
    assert batch.status("a", "b") == "RUNNING CANCELED"


@pytest.mark.parametrize("line", ["start a", "force-start a", "hold a", "ice a", "noexec a", "set-status a FAILURE"])
def test_run_names_the_latest_run(batch, line):
    batch.jobs(a="")
    batch.at("01:00", "start a")
    batch.at("02:00", "start a")
    batch.at("03:00")
    assert "its latest run is 2" in batch.refusal(f"{line} --run 1")
    batch.do(f"{line} --run 2")


def test_several_jobs_change_together_and_the_refused_are_named(batch):
    batch.jobs(box="type: box", a="box: box", b="box: box, condition: s(a)", c="box: box, condition: s(b)")
    batch.at("01:00", "start box")
    answer, command = previewed(batch, "each ice a b c")
    assert answer.starts == ()
    lines = batch.world.perform(command).message.splitlines()
    assert lines == ["ice: 2 of 3 accepted", "Refused for a: a is RUNNING", "b is on ice", "c is on ice"]
    assert batch.starts("c") == []


def test_a_time_can_have_a_zone_of_its_own(batch):
    batch.jobs(a="")
    batch.at("01:00", "start a --at 12:00 --at-zone Asia/Tokyo")
    batch.at("04:00")
    assert batch.starts("a") == ["03:00"]


def test_a_cancel_that_waits_for_the_step_can_be_undone(batch):
    batch.define("""
        jobs: {a: {command: x}, b: {command: x}}
        chains: {line: {steps: {one: {job: a, next: two}, two: {job: b}}}}
    """)
    batch.at("01:00", "order line --id one", "cancel-order line one", "resume-order line one")
    batch.at("02:00")
    assert batch.status("a", "b") == "SUCCESS SUCCESS"


@pytest.mark.parametrize("seed", range(25))
def test_a_draft_goes_as_the_state_would_and_leaves_it_alone(seed):
    night, random = a_night(seed).night, Random(seed)
    before = deepcopy(knowledge(night))
    verbs = [verb for verb in get_args(VerbForEach) if verb != "set-status"]
    several = [Each(verb=random.choice(verbs), jobs=random.sample(NAMES, 3)) for _ in range(4)]
    for action in (*several, *(a_command(random) for _ in range(10))):
        if not isinstance(action, Action):
            continue
        request = Perform(id="test", by="test", action=action)
        if previews.preview(night, request):
            draft, whole = draft_of(night), deepcopy(night)
            for state in (draft, whole):
                dispatch.perform(state, request)
                settle(state)
            assert [dict(table) for table in draft.tables()] == [dict(table) for table in whole.tables()]
            assert draft.outgoing == whole.outgoing
    assert knowledge(night) == before
    assert not night.outgoing
