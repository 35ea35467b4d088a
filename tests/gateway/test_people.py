from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from nightrun.messages.commands import ForceStart
from nightrun.messages.services import DeferredIsDue, Perform, Sender
from nightrun.model.group_roles import in_common, parse_group_roles, rights_of_groups, united
from nightrun.model.job import Job
from nightrun.model.rights import Rights
from nightrun.model.teams import Team
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.access import CreateToken, RedeemApproval, RedeemLink, RevokeToken
from nightrun_gateway.rules.people import Identity, Regroup, SignOn
from nightrun_gateway.rules.state import Gateway

NOW = datetime(2027, 3, 1, tzinfo=UTC)
ISSUER = "https://login.example.org"
ROLES = parse_group_roles("pay=operator:pay; hr=operator:hr; all=viewer")

lesser = st.sampled_from(["viewer", "operator", "editor"])
rights = st.builds(Rights, role=st.none() | lesser, teams=st.dictionaries(st.sampled_from(["a", "b"]), lesser))


def powers(held):
    return {
        (team, role)
        for team in ("a", "b", "c")
        for role in ("viewer", "operator", "editor")
        if held.everywhere(role) or team in held.teams_with(role)
    }


@given(rights, rights)
def test_groups_together_give_just_what_they_give_apart(one, other):
    assert powers(united([one, other])) == powers(one) | powers(other)
    assert powers(in_common(one, other)) == powers(one) & powers(other)


def test_groups_are_read_as_people_write_them():
    assert parse_group_roles(" /pay ops = Operator: pay, hr ;\r\nCN=Batch,DC=example=admin\npay ops=editor:pay;") == {
        "pay ops": Rights(teams={"hr": "operator", "pay": "editor"}),
        "CN=Batch,DC=example": Rights(role="admin"),
    }


@pytest.mark.parametrize("rule", ["pay", "=viewer", "a=oprator", "a=operator:", "a=admin:pay", "a=viewer,b=admin:"])
def test_a_faulty_rule_is_named(rule):
    with pytest.raises(ValueError, match=rule):
        parse_group_roles(f"good=viewer;{rule}")


@given(st.text() | st.sampled_from(["admin", "load (run 3)", "folder:/live", "ann#1", "a\nb\u202e"]))
def test_no_person_can_be_taken_for_another_kind_of_actor(chosen):
    name = Identity.of(ISSUER, "1", chosen, []).name
    assert name.startswith("user:") and name.isprintable() and not {" ", "#", "("} & set(name)
    with pytest.raises(ValidationError):
        CreateToken(name=name, role="viewer")


def sign_on(state, digest, *groups, subject="1", name="ann", issued="session", now=NOW):
    who = Identity.of(ISSUER, subject, name, groups)
    CORE.decide(state, SignOn(who=who, rights=rights_of_groups(groups, ROLES), digest=digest, issued=issued), now)


@pytest.fixture
def state():
    state = Gateway("UTC", 1)
    for team in ("pay", "hr"):
        state.estate.teams[team], state.estate.jobs[team] = Team(jobs=(team,)), Job(command="true")
    sign_on(state, "first", "pay")
    return state


def acts(state, job):
    """Whether a command that ann deferred as pay's operator goes on, now that it is due."""
    sender = Sender(teams={"pay": "operator"}, at=NOW)
    CORE.decide(state, DeferredIsDue(number=1, by="user:ann", sender=sender, action=ForceStart(job=job)), NOW)
    return any(isinstance(message, Perform) for _, message in state.take_outgoing())


def test_a_namesake_gets_a_name_and_rights_of_their_own(state):
    sign_on(state, "second", "hr", subject="2", name="Ann")
    assert state.passes["second"].token.startswith("user:Ann#")
    assert state.people[state.passes["first"].token].rights == ROLES["pay"]


def test_a_deferred_command_outlives_the_session_but_gains_no_rights(state):
    CORE.decide(state, state.take_timer(NOW + timedelta(days=1)), NOW)
    assert not state.passes and acts(state, "pay")
    sign_on(state, "second", "pay", "hr")
    assert not acts(state, "hr")


@pytest.mark.parametrize(
    ("loss", "keeps_sessions"),
    [
        (lambda state: sign_on(state, "second"), False),
        (lambda state: sign_on(state, "second", "all", name="renamed"), True),
        (lambda state: CORE.decide(state, Regroup(issuer=ISSUER, roles={}), NOW), False),
        (lambda state: CORE.decide(state, Regroup(issuer=None, roles=ROLES), NOW), False),
    ],
)
def test_rights_that_are_lost_are_lost_for_deferred_commands_too(state, loss, keeps_sessions):
    loss(state)
    assert not acts(state, "pay")
    assert bool(state.passes) == keeps_sessions


def test_revoking_a_person_is_not_undone_by_their_next_sign_in(state):
    CORE.decide(state, Actor("admin", "admin").submits("x", RevokeToken(name="user:ann"), None), NOW)
    assert not state.passes
    sign_on(state, "second", "pay", now=NOW + timedelta(seconds=1))
    assert not acts(state, "pay")


def test_an_approval_makes_one_login_and_no_session(state):
    sign_on(state, "code", "pay", issued="approval")
    CORE.decide(state, RedeemLink(link="code", session="stolen"), NOW)
    for login in ("one", "two"):
        CORE.decide(state, RedeemApproval(approval="code", login=login), NOW)
    assert {digest: held.kind for digest, held in state.passes.items()} == {"first": "session", "one": "login"}
