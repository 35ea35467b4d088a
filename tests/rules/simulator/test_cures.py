"""`why` puts the root cause first, and offers only cures that are safe."""

from random import Random

import pytest

from nightrun.model.status import Status
from nightrun_queries import why
from rules.simulator.foresight import Foresight
from rules.support import daily, parse


def test_the_root_cause_is_found_beyond_the_reasons_that_are_listed(batch, monkeypatch):
    monkeypatch.setattr(why, "MAX_REASONS", 10)
    row = {f"j{n}": f"box: eod, condition: s(j{n - 1})" for n in range(1, 30)}
    batch.jobs(eod="type: box", j0="box: eod", **row)
    batch.behave("j0", "1m 1")
    batch.at("01:00", "start eod")
    batch.at("02:00")
    answer = why.explain(batch.world.snapshot(), "j29")
    assert (answer.root.job, answer.root.cure, len(answer.reasons)) == ("j0", "nightrun rerun eod --from j0", 10)


@pytest.mark.parametrize("seed", range(25))
def test_every_cure_is_accepted_and_no_start_repeats_work_or_ends_an_ice(batch, seed):
    random, members = Random(seed), ["a", "b", "c", "d"]
    jobs = {"eod": f"type: box, {daily('01:00')}", "report": "condition: s(eod)", "alone": daily("01:30")}
    for place, name in enumerate(members):
        condition = f", condition: s({random.choice(members[:place])})" if place and random.random() < 0.6 else ""
        jobs[name] = f"box: eod{condition}"
    batch.jobs(**jobs)
    for name in (*members, "alone"):
        batch.behave(name, random.choice(["10m", "10m", "10m 1", "2h"]))
    for hour in range(1, 4):
        batch.at(f"0{hour}:15")
        batch.world.perform(parse(f"{random.choice(['hold', 'ice', 'kill'])} {random.choice(list(jobs))}"))
        night, foresight = batch.world.night, Foresight(batch)
        answers = [why.explain(batch.world.snapshot(), name) for name in jobs]
        assert all(answer.root in answer.reasons for answer in answers if answer.reasons)
        for cure in {reason.cure for answer in answers for reason in answer.reasons if reason.cure}:
            command = parse(cure.removeprefix("nightrun "))
            assert foresight.what_if(command, hours=0).accepted, cure
            if command.command in ("start", "force-start"):
                started = [night.jobs[name] for name in (command.job, *night.boxes.contents(command.job))]
                assert not started[0].iced, cure
                assert all(job.phase is not Status.SUCCESS for job in started), cure
