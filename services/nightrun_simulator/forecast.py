"""Plays the live state forward, with every try succeeding after its job's mean duration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nightrun.errors import NightrunError
from nightrun.messages.agent import Kill
from nightrun.messages.base import Message
from nightrun.messages.past_runs import PastRun
from nightrun.model.job import Job
from nightrun.model.status import Status
from nightrun.reports.forecast import ForecastRun
from nightrun_dependencies.rules.state.rows import Run, Stage
from nightrun_notifier.rules.state import Notifier
from nightrun_queries.snapshot import Snapshot
from nightrun_simulator.agents import Agents, Behaviour
from nightrun_simulator.world import World

MAX_RUNS = 250_000
_SOON = timedelta(seconds=1)
"""When a try that has had its mean time ends. It is running now, and an action must find it so."""
_STRIDE = timedelta(minutes=10)


@dataclass
class Outlook:
    """All that it takes to play on from one instant."""

    snapshot: Snapshot
    in_flight: list[tuple[str, Message]] = field(default_factory=list)
    means: dict[str, timedelta] = field(default_factory=dict)
    notifier: Notifier | None = None
    past_runs: dict[int, PastRun] = field(default_factory=dict)


def resume(outlook: Outlook) -> World:
    night = outlook.snapshot.night
    agents = Agents({name: [_behaviour(night.job(name), outlook.means.get(name))] for name in night.jobs})
    world = World(night.zone, night.now, agents, outlook.snapshot, outlook.notifier)
    world.past_runs = outlook.past_runs
    for peer, message in (*outlook.in_flight, *_adopt_tries(outlook.snapshot, agents)):
        world.post(peer, message)
    world.advance_to(world.now)
    return world


def play_until(world: World, until: datetime) -> None:
    while world.now < until:
        world.advance_to(min(world.now + _STRIDE, until))
        if len(world.runs) > MAX_RUNS:
            raise NightrunError(f"a forecast has at most {MAX_RUNS:,} runs, which takes it to {world.now:%F %H:%M} UTC")


def forecast(outlook: Outlook, until: datetime) -> list[ForecastRun]:
    """It uses the outlook up. Runs are in the order of their starts; those that will not have started come last."""
    world, night, means = resume(outlook), outlook.snapshot.night, outlook.means
    play_until(world, until)
    rows = [
        _row(run, night.jobs[run.job].status if run.ended_at is None else run.status, means)
        for run in world.runs.values()
    ]
    return sorted(rows, key=lambda row: (row.start is None, row.start or until))


def _behaviour(job: Job, mean: timedelta | None) -> Behaviour:
    code = next((code for code in range(256) if job.succeeds_with(code)), 0)
    return Behaviour(exit=code) if mean is None else Behaviour(takes=mean, exit=code)


def _adopt_tries(snapshot: Snapshot, agents: Agents) -> list[tuple[str, Message]]:
    """Nothing is known of when a silent agent's tries will end, so they do not."""
    night, reports = snapshot.night, []
    for claim in snapshot.locks.claims.values():
        run = night.runs.of_try(claim.try_id)
        has_process = run and run.stage in (Stage.IN_LINE, Stage.GRANTED) and run.status is not Status.UNKNOWN
        if run and has_process and claim.agent and claim.specification:
            began = run.try_started_at or night.now
            reports += agents.begin(claim.agent, claim.try_id, claim.specification, began, not_before=night.now + _SOON)
            if run.stopping or run.unit_down:
                reports += agents.obey(claim.agent, Kill(try_id=claim.try_id), night.now)
    return reports


def _row(run: Run, status: Status, means: Mapping[str, timedelta]) -> ForecastRun:
    return ForecastRun(
        job=run.job,
        type=run.definition.type,
        box=run.definition.box,
        agent=run.agent,
        start=run.started_at,
        end=run.ended_at,
        status=status,
        guessed=not run.definition.is_box and run.job not in means,
    )
