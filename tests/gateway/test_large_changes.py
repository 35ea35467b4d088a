"""The short cuts that a large change takes give what the plain way gives."""

import copy
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nightrun_dependencies.rules as dependencies
from nightrun.errors import NightrunError
from nightrun.messages.commands import parse_command
from nightrun.messages.replies import Reply
from nightrun.messages.services import Answer
from nightrun_dependencies.rules.definitions import foresight
from nightrun_dependencies.rules.state.night import Night
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.intake.known_jobs import parse_knowing, parsed_jobs
from nightrun_gateway.rules import CORE, adoption
from nightrun_gateway.rules.state import Gateway
from rules.tangle import knowledge

NOW = datetime(2027, 3, 1, tzinfo=UTC)
BODIES = [
    {"command": "work"},
    {"command": "work", "env": {"A": "1", "B": "2"}},
    {"command": "work", "env": {"B": "2", "A": "1"}},
    {"command": "work", "load": 1},
    {"command": "work", "grace": 20},
]
FAULTY = [{"command": "work", "load": -1}, {"command": "\0"}, {"command": "\ud800"}, None]


def estates(bodies):
    return st.dictionaries(st.sampled_from("abcd"), st.sampled_from(bodies), min_size=1)


def apply_of(jobs):
    origins = {name: {"file": "/a.yaml", "line": 1} for name in jobs}
    load = {"paths": ["/a.yaml"], "definitions": {"jobs": copy.deepcopy(jobs)}, "origins": {"jobs": origins}}
    return {"id": "1", "command": "apply", "prune": True, "load": load}


def propose(gateway, jobs):
    submit = Actor("ann", "admin").submits(str(gateway.counted("command")), parse_command(apply_of(jobs))[1], None)
    CORE.decide(gateway, submit, NOW)
    return next((proposal for _, proposal in gateway.take_outgoing()), None)


def accept(gateway, proposal):
    CORE.decide(gateway, Answer(reply=Reply(id=proposal.id, accepted=True, message="")), NOW)


def rows_of(foreseen):
    return {(each.table.name, each.table.key_of(each.row)): None if each.is_deleted else each.row for each in foreseen}


def changes_of(*tables):
    return {(table.name, key): table.written.get(key) for table in tables for key in (*table.written, *table.deleted)}


@given(estates(BODIES), estates(BODIES + FAULTY))
def test_jobs_that_are_known_are_parsed_as_any_others(stored, sent):
    gateway = Gateway("UTC", 1)
    accept(gateway, propose(gateway, stored))
    known = parsed_jobs(gateway)
    try:
        expected = parse_command(apply_of(sent))[1]
    except NightrunError as refusal:
        with pytest.raises(NightrunError) as raised:
            parse_knowing(known, apply_of(sent))
        assert str(raised.value) == str(refusal)
    else:
        parsed = parse_knowing(known, apply_of(sent))[1]
        assert parsed.model_dump_json() == expected.model_dump_json()
        for name, job in parsed.load.definitions.jobs.items():
            is_as_stored = name in stored and repr(sent[name]) == repr(gateway.definitions["jobs", name].body)
            assert (job is gateway.estate.jobs.get(name)) == is_as_stored


MEMBERS = st.fixed_dictionaries(
    {"command": st.just("work")},
    optional={
        "box": st.sampled_from(["outer", "inner"]),
        "condition": st.sampled_from(["s(a)", "s(b) & v(X) = 1", "s(c^PRD)"]),
        "on_event": st.just("go"),
        "initial_status": st.sampled_from(["ON_HOLD", "FAILURE"]),
        "warn": st.just({"must_start": "06:00"}),
    },
)


@given(st.lists(st.dictionaries(st.sampled_from("abcd"), MEMBERS), min_size=2, max_size=2), st.booleans())
def test_jobs_that_were_prepared_give_the_state_that_a_restart_would(versions, is_iced):
    gateway, prepared, plain = Gateway("UTC", 1), Night("UTC", 1), Night("UTC", 1)
    boxes = {
        "inner": {"type": "box", "box": "outer"},
        "outer": {"type": "box", "initial_status": "ON_ICE" if is_iced else None},
    }
    for jobs in versions:
        if proposal := propose(gateway, jobs | boxes):
            list(foresight.foreseen(prepared, (), proposal.content.put.jobs.items()))
            for night in (prepared, plain):
                dependencies.CORE.decide(night, proposal, NOW)
            accept(gateway, proposal)
    restarted = Night("UTC", 1)
    for empty, full in zip(restarted.tables(), plain.tables(), strict=True):
        empty.rows = copy.deepcopy(full.rows)
    restarted.build_indexes()
    assert knowledge(prepared) == knowledge(restarted)
    for name in versions[1].keys() - versions[0].keys():
        assert bool(prepared.jobs[name].iced) == (is_iced and "box" in versions[1][name])


@given(st.lists(estates(BODIES), min_size=2, max_size=3))
def test_the_rows_of_a_plain_change_are_foreseen_exactly(versions):
    gateway, night = Gateway("UTC", 1), Night("UTC", 1)
    for jobs in versions:
        if proposal := propose(gateway, jobs):
            for table in (*gateway.tables(), *night.tables()):
                table.mark_stored()
            removed, put = proposal.content.removed.get("jobs", ()), proposal.content.put.jobs.items()
            in_night = rows_of(foresight.foreseen(night, removed, put))
            in_gateway = rows_of(adoption.foreseen(gateway, gateway.revisions[proposal.revision]))
            dependencies.CORE.decide(night, proposal, NOW)
            accept(gateway, proposal)
            assert in_night == changes_of(night.definitions, night.jobs)
            assert in_gateway == changes_of(gateway.definitions)
