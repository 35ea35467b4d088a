"""How many missed deadlines the at_risk warning foretells, how early, and how often it is wrong."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import quantiles

from estates.nights import Night, night_of
from nightrun.messages.commands import MarkJobs, OffHold
from nightrun.model.status import Status
from nightrun_notifier.rules.risks import Foreseen
from nightrun_notifier.rules.rows import AT_RISK, SAVED
from nightrun_queries.durations import month_end_of
from nightrun_simulator.forecast.blockers import failure
from nightrun_simulator.foresight import Foresight
from nightrun_simulator.world import World

GRAIN = timedelta(minutes=1)
IN_GOOD_TIME = 15
"""Minutes. A warning in the last minute is easy, and of little use."""
CAUSES = ("A failure", "A hold", "A hang", "A slow night", "A month end", "None of these")


@dataclass
class Outcome:
    cause: str
    deadline: datetime
    is_missed: bool
    warnings: list[datetime]
    recoveries: list[datetime]


def play(night: Night) -> World:
    """Until each deadline has been met or has passed. Nobody reacts to a warning."""
    world = night.world()
    foresight, seen = Foresight(world, night.histories), None
    while any(
        at >= world.now and world.night.jobs[job].status != Status.SUCCESS for job, at in night.deadlines.items()
    ):
        if seen != (seen := world.night.counted("event")):
            foresight.look()
        foresight.play()
        world.tell(world.notifier.service, Foreseen(deadlines=tuple(foresight.standing.deadlines(world.now))))
        world.advance_to(world.now + GRAIN)
        _operate(night, world)
    return world


def _operate(night: Night, world: World) -> None:
    """A hold is refused if the job has started early, and then so is its release."""
    for name, (since, until) in night.holds.items():
        if world.now in (since, until):
            world.perform(MarkJobs(command="hold", job=name) if world.now == since else OffHold(job=name))
    for name, delay in night.failures.items():
        job = world.night.jobs[name]
        if job.phase is Status.FAILURE and job.ended_at and job.ended_at + delay <= world.now:
            cure = failure(world.night, name).cure
            assert cure
            reply = world.perform(cure)
            assert reply.accepted, reply.message


def outcomes(night: Night, world: World) -> Iterator[Outcome]:
    for job, deadline in night.deadlines.items():
        told = [each for each in world.notifications if each.job == job]
        yield Outcome(
            _cause(night, job),
            deadline,
            is_missed=any(each.reason == "must_complete" and each.type == "WARNING" for each in told),
            warnings=[each.time for each in told if each.reason == AT_RISK],
            recoveries=[each.time for each in told if each.reason == SAVED],
        )


def _cause(night: Night, job: str) -> str:
    """The first that applies."""
    on_the_way = (night.upstream[job].intersection(jobs) for jobs in (night.failures, night.holds, night.hangs))
    applies = (*on_the_way, night.is_slow, month_end_of(night.day), True)
    return next(cause for cause, does in zip(CAUSES, applies, strict=True) if does)


def _share(part: int, whole: int) -> str:
    return f"{part / whole * 100:.0f} %" if whole else "-"


def _row(title: str, found: Sequence[Outcome]) -> str:
    missed = [each for each in found if each.is_missed]
    leads = [(each.deadline - each.warnings[0]) / timedelta(minutes=1) for each in missed if each.warnings]
    false = sum(bool(each.warnings) for each in found if not each.is_missed)
    deciles = quantiles(leads, n=10, method="inclusive") if len(leads) > 1 else None
    cells = (
        *(title, len(found), len(missed), _share(len(leads), len(missed))),
        _share(sum(lead >= IN_GOOD_TIME for lead in leads), len(missed)),
        f"{deciles[4]:.0f} min, {deciles[0]:.0f} min" if deciles else "-",
        *(false, _share(false, false + len(leads)), _share(false, len(found))),
    )
    return f"| {' | '.join(map(str, cells))} |"


def report(found: Sequence[Outcome]) -> None:
    print(
        f"| Trouble | Deadlines | Missed | Warned of | {IN_GOOD_TIME} min ahead or more "
        "| Lead: median, 10th percentile | False alarms | Of warnings | Of deadlines |\n"
        "|---|---|---|---|---|---|---|---|---|"
    )
    for cause in CAUSES:
        print(_row(cause, [each for each in found if each.cause == cause]))
    print(_row("**All**", found))
    recovered = [each for each in found if each.recoveries]
    print(f"\nRECOVEREDs: {len(recovered)}, and then missed: {sum(each.is_missed for each in recovered)}")
    print(f"Repeats and flaps: {sum(len(each.warnings) > 1 or len(each.recoveries) > 1 for each in found)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=150)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    nights = map(night_of, range(options.first_seed, options.first_seed + options.nights))
    report([outcome for night in nights for outcome in outcomes(night, play(night))])


if __name__ == "__main__":
    main()
