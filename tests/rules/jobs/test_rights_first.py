"""A job's command that will be refused reaches no other service."""

from nightrun import topics
from nightrun.messages.services import Perform
from nightrun_dependencies.rules import CORE
from rules.support import Batch, parse


def test_no_run_leaves_the_line_for_it(batch: Batch) -> None:
    batch.jobs(caller="", waiter="")
    batch.do("start caller", "pause", "start waiter")
    night = batch.world.night
    request = Perform(id="x", by="caller", action=parse("hold waiter"), as_run=night.jobs["caller"].run)
    CORE.decide(night, request, batch.world.now)
    [(peer, answer)] = night.take_outgoing()
    assert (peer, answer.reply.accepted) == (topics.GATEWAY, False)
    assert "not granted hold" in answer.reply.message
