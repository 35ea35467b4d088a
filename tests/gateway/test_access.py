from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from nightrun.messages.commands import Acknowledge, Delete, ForceStart, Pause, Subscribe, Unsubscribe
from nightrun.model.job import Job
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.access import LIFE, MAX_PASSES, CreateToken, IssuePass, RedeemLink, RevokeToken
from nightrun_gateway.rules.ids import given_id
from nightrun_gateway.rules.state import Gateway

NOW = datetime(2027, 3, 1, tzinfo=UTC)
ON_TOKENS = [CreateToken(name="bob", role="admin"), RevokeToken(name="ann")]


def ask(state, command, role="admin"):
    submit = Actor("someone", role).submits("x", command, None)
    CORE.decide(state, submit.model_copy(update={"digest": "of-ann"}), NOW)
    return state.commands.written[submit.id].reply


@pytest.fixture
def state():
    state = Gateway("UTC", 1)
    assert ask(state, CreateToken(name="ann", role="operator")).accepted
    return state


@pytest.mark.parametrize(
    "command",
    [
        ForceStart(job="a"),
        Pause(),
        Acknowledge(all=True),
        Subscribe(name="s"),
        Unsubscribe(name="s"),
        Delete(jobs=("a",)),
        *ON_TOKENS,
    ],
)
def test_a_viewer_is_refused_and_audited(state, command):
    assert "viewer" in ask(state, command, "viewer").message
    assert (state.outgoing, list(state.tokens), list(state.subscriptions)) == ([], ["ann"], [])


@pytest.mark.parametrize("command", [Delete(jobs=("a",)), *ON_TOKENS])
def test_an_operator_changes_neither_definitions_nor_tokens(state, command):
    assert "only an admin" in ask(state, command, "operator").message
    assert list(state.tokens) == ["ann"]


def test_a_viewer_cannot_use_up_an_id():
    viewers = Actor("v", "viewer").submits("x", Pause(), None).id
    assert given_id(viewers) == "x"
    assert viewers not in [Actor("o").submits(given, Pause(), None).id for given in ("x", viewers)]


@pytest.mark.parametrize("name", ["admin", "Admin", "KAFKA", "load", "ANN"])
def test_a_name_that_is_someone_elses_is_refused(state, name):
    state.estate.jobs["load"] = Job(command="true")
    assert not ask(state, CreateToken(name=name, role="viewer")).accepted


@pytest.mark.parametrize("name", ["", "load (run 3)", "folder:/live", "\u0430dmin", "admin\n", "nr_pasted", "x" * 65])
def test_a_name_that_could_mislead_is_invalid(name):
    with pytest.raises(ValidationError):
        CreateToken(name=name, role="viewer")


def test_a_link_makes_one_session_which_makes_no_other(state):
    CORE.decide(state, IssuePass(digest="link", issued="link", token="of-ann"), NOW)
    for link, session in [("link", "first"), ("link", "second"), ("first", "third")]:
        CORE.decide(state, RedeemLink(link=link, session=session), NOW)
    assert list(state.passes) == ["first"]

    assert state.take_timer(NOW + LIFE["session"] - timedelta(seconds=1)) is None
    CORE.decide(state, state.take_timer(NOW + LIFE["session"]), NOW + LIFE["session"])
    assert not state.passes


def test_a_late_link_makes_no_session(state):
    CORE.decide(state, IssuePass(digest="link", issued="link", token="of-ann"), NOW)
    CORE.decide(state, RedeemLink(link="link", session="late"), NOW + LIFE["link"])
    assert "late" not in state.passes


def test_sessions_are_bounded_and_end_with_their_token(state):
    CORE.decide(state, IssuePass(digest="others", issued="session", token="of-bob"), NOW)
    for number in range(MAX_PASSES + 1):
        CORE.decide(state, IssuePass(digest=str(number), issued="session", token="of-ann"), NOW)
    assert set(state.passes) == {"others", *map(str, range(1, MAX_PASSES + 1))}
    assert ask(state, RevokeToken(name="ann")).accepted
    assert (list(state.passes), len(state.timers)) == (["others"], 1)
