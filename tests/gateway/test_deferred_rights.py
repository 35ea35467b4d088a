from datetime import UTC, datetime, timedelta

import pytest

from nightrun import topics
from nightrun.messages.commands import Defer, Delete, EndRun
from nightrun.messages.services import DeferredIsDue, DeferredRefused, Perform, Sender
from nightrun.model.job import Job
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.commands import Submit
from nightrun_gateway.rules.state import Gateway, Token

THEN = datetime(2030, 3, 1, tzinfo=UTC)
KILL = EndRun(command="kill", job="load")


def sent(state, message):
    CORE.decide(state, message, THEN + timedelta(days=1))
    return [type(each) for peer, each in state.take_outgoing() if peer == topics.DEPENDENCIES]


@pytest.mark.parametrize(
    ("by", "job", "outcome"),
    [
        ("admin", None, Perform),
        ("desk", None, Perform),
        ("revoked", None, DeferredRefused),
        ("made_anew", None, DeferredRefused),
        ("granted (run 1)", "granted", Perform),
        ("plain (run 1)", "plain", DeferredRefused),
    ],
)
def test_a_deferred_command_needs_its_senders_rights_when_it_is_due(by, job, outcome):
    state = Gateway("UTC", 1)
    for name, hours in (("desk", -1), ("made_anew", 1)):
        state.tokens.put(Token(name, name, "operator", THEN + timedelta(hours=hours), "admin", None))
    state.estate.jobs.update(granted=Job(command="work", grants=("kill",)), plain=Job(command="work"))
    due = DeferredIsDue(number=1, by=by, sender=Sender(role="operator", job=job, at=THEN), action=KILL)
    assert sent(state, due) == [outcome]


@pytest.mark.parametrize(("action", "job"), [(Delete(jobs=("load",)), None), (KILL, "plain")])
def test_nobody_defers_what_they_may_not_give(action, job):
    state = Gateway("UTC", 1)
    assert not sent(
        state, Submit(id="1", by="desk", role="operator", as_job=job, command=Defer(at="06:00", action=action))
    )
    assert state.commands.written["1"].reply.code == "forbidden"
