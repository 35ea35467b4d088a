"""What the gateway refuses, it neither forwards nor stores whole."""

from datetime import UTC, datetime

import pytest

from nightrun.messages.commands import Complete, Delete, MarkJobs, Resume, StartJob
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.state import Gateway

JOB = Actor("load (run 3)", run=3, job="load", grants=frozenset({"hold"}))
HUGE = ("x" * 1000,) * 2000


def submitted(actor, command):
    state = Gateway("UTC", 1)
    CORE.decide(state, actor.submits("x", command, None), datetime(2027, 3, 1, tzinfo=UTC))
    [audited] = state.commands.written.values()
    return audited, state.take_outgoing()


@pytest.mark.parametrize(
    ("actor", "command", "cause"),
    [
        (JOB, Resume(skip=HUGE), "load is not granted resume"),
        (JOB, MarkJobs(command="ice", job="*"), "load is not granted ice"),
        (JOB, Complete(job="other"), "load is not granted complete"),
        (JOB, StartJob(job="child", resources={f"r{number}": 1 for number in range(150_000)}), "at most 1,048,576"),
        (JOB, Delete(jobs=HUGE), "only an admin"),
        (Actor("ann"), Resume(skip=HUGE), "at most 1,048,576 bytes"),
        (Actor("ann", "viewer"), Resume(skip=HUGE), "a viewer's token"),
    ],
)
def test_a_refused_command_goes_no_further(actor, command, cause):
    audited, sent = submitted(actor, command)
    assert cause in audited.reply.message
    assert not audited.reply.accepted and not sent
    assert audited.command["command"] == command.command
    assert len(str(audited.command)) < 200


@pytest.mark.parametrize("command", [Complete(), StartJob(job="child"), MarkJobs(command="hold", job="*")])
def test_what_a_job_may_do_is_forwarded(command):
    audited, [(_, request)] = submitted(JOB, command)
    assert (audited.reply, request.action, request.as_run) == (None, command, 3)
