"""The verbs that the API lists for a job or an order are those that the rules accept."""

from collections import Counter
from copy import deepcopy
from random import Random

import pytest

from faults.wild import NAMES, an_estate
from nightrun import topics
from nightrun.messages.commands import parse_command
from nightrun.messages.services import Answer
from nightrun.model.estate import Definitions, Revision
from nightrun_dependencies.rules.commands import allowed
from rules.tangle import Tangle, knowledge
from rules.test_any_order import stir

ORDER_VERBS = ("suspend-order", "resume-order", "cancel-order")


def a_night(seed):
    random = Random(seed)
    boxes = NAMES[: random.randint(0, 3)]
    tangle = Tangle(random, slots=random.choice([1, 2, 3]))
    tangle.ask(Revision(put=an_estate(random, boxes)))
    tangle.deliver_all()
    for _ in range(random.randint(30, 200)):
        stir(tangle, random, boxes)
    tangle.deliver_all()
    return tangle


def statuses(night):
    return (
        {name: (job.status, bool(job.held), bool(job.iced), bool(job.noexec)) for name, job in night.jobs.items()},
        {number: (order.status, bool(order.suspended)) for number, order in night.orders.items()},
    )


def tried(tangle, fields):
    """The reply to a command on a copy, and that copy."""
    copy = deepcopy(tangle, {id(service.core): service.core for service in tangle.services.values()})
    copy.ask(parse_command({"id": "test", **fields})[1])
    answers = copy.links[topics.DEPENDENCIES, topics.GATEWAY]
    while not (answer := next((sent for sent in answers if isinstance(sent, Answer)), None)):
        assert copy.deliver_one()
    return answer.reply, copy.night


def fields_for(night, job, verb):
    if verb == "rerun":
        started = [box for box in night.boxes.around(job.name) if night.jobs[box].started_at]
        return {"job": started[-1] if started else job.name, "from": job.name}
    if verb == "cancel" and night.bookings.of_job(job.name):
        return {"job": job.name, "run": job.run or 10**9}
    return {"job": job.name} | ({"status": "SUCCESS"} if verb == "set-status" else {})


@pytest.mark.parametrize("seed", range(12))
def test_a_job_lists_the_verbs_that_are_accepted_and_do_something(seed):
    tangle = a_night(seed)
    night, before = tangle.night, deepcopy(knowledge(tangle.night))
    for job in Random(seed).sample(list(night.jobs.values()), 2):
        listed = allowed.for_job(night, job)
        for verb in allowed.job_checks(night, job):
            reply, after = tried(tangle, {"command": verb, **fields_for(night, job, verb)})
            if verb in listed:
                assert reply.accepted, (verb, reply.message)
            elif reply.accepted:
                assert statuses(after)[0][job.name] == statuses(night)[0][job.name], (verb, reply.message)
                assert verb in ("hold", "ice", "noexec")
    assert knowledge(night) == before
    assert not night.outgoing


def test_an_order_lists_the_verbs_that_are_accepted_and_do_something():
    seen = Counter()
    for seed in range(30):
        tangle = a_night(seed)
        for order in list(tangle.night.orders.values())[:2]:
            listed = allowed.for_order(tangle.night, order)
            for verb in ORDER_VERBS:
                seen[verb, verb in listed] += 1
                fields = {"command": verb, "chain": order.chain, "order": order.id}
                reply, after = tried(tangle, fields)
                if "give --step" in reply.message:
                    reply, after = tried(tangle, fields | {"step": order.step})
                if verb in listed:
                    assert reply.accepted, (verb, reply.message)
                else:
                    assert not reply.accepted or statuses(after)[1] == statuses(tangle.night)[1], (verb, reply.message)
    assert len(seen) == 5


def test_a_run_that_awaits_its_result_lists_complete():
    tangle = Tangle(Random(0), slots=1)
    tangle.ask(Revision(put=Definitions(jobs={"call": {"command": "true", "completion": "external"}})))
    tangle.deliver_all()
    assert "complete" not in allowed.for_job(tangle.night, tangle.night.jobs["call"])
    tangle.ask(parse_command({"id": "test", "command": "start", "job": "call"})[1])
    tangle.deliver_all()
    assert allowed.for_job(tangle.night, tangle.night.jobs["call"]) == ["complete", "kill"]
    assert tried(tangle, {"command": "complete", "job": "call"})[0].accepted
