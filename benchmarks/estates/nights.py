"""Seeded nights: a small estate, its past durations, and what goes wrong tonight. Times are minutes from midnight."""

import json
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from math import log
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from nightrun.formats.load import load_or_refuse
from nightrun.messages.commands import Apply
from nightrun_queries.durations import History, history_of, month_end_of
from nightrun_simulator.agents import Agents, Behaviour
from nightrun_simulator.world import World

BOXES, SLOTS, DEADLINES_IN_A_BOX, PAST_NIGHTS = 4, 4, 3, 100
SLOW_NIGHTS, MONTH_ENDS = 0.1, 0.1
HANGS, FAILURES, HOLDS = 0.015, 0.02, 0.01
"""The chance of each, for one job on one night."""
SLACK = (0.05, 0.6)
"""As a share of the time from the batch's start to the job's end, on a night when each job takes its median."""
FIRST_START = 30


@dataclass
class Work:
    median: float
    noise: float
    at_month_end: float


@dataclass
class Night:
    day: date
    jobs: dict[str, dict[str, Any]] = field(default_factory=dict)
    upstream: dict[str, set[str]] = field(default_factory=dict)
    """Of each job: itself, and all that it waits for through boxes and conditions."""
    deadlines: dict[str, datetime] = field(default_factory=dict)
    histories: dict[str, History] = field(default_factory=dict)
    behaviour: dict[str, list[Behaviour]] = field(default_factory=dict)
    is_slow: bool = False
    hangs: set[str] = field(default_factory=set)
    failures: dict[str, timedelta] = field(default_factory=dict)
    """With the time that the operator takes to mend each."""
    holds: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)

    def at(self, minutes: float) -> datetime:
        return datetime.combine(self.day, time(), UTC) + timedelta(minutes=round(minutes))

    def world(self) -> World:
        site = {"locks": {"ledger": {}}, "agents": {"batch": {"slots": SLOTS}}, "jobs": self.jobs}
        with TemporaryDirectory() as folder:
            (path := Path(folder) / "jobs.yaml").write_text(json.dumps(site))
            load = load_or_refuse([path])
        world = World("UTC", self.at(0), Agents(self.behaviour))
        reply = world.perform(Apply(load=load))
        assert reply.accepted, reply.message
        return world


def night_of(seed: int) -> Night:
    random = Random(seed)
    first = date(2028, random.randint(1, 12), 1)
    is_month_end = random.random() < MONTH_ENDS
    night = Night(first + timedelta(days=-1 if is_month_end else random.randrange(25)))
    work = _add_jobs(night, random)
    night.behaviour = {name: [_lasting(each.median)] for name, each in work.items()}
    (usual := night.world()).advance_to(night.at(24 * 60))
    _add_deadlines(night, usual, random)
    _add_histories(night, work, random)
    _add_troubles(night, work, usual, random)
    return night


def _lasting(minutes: float, code: int = 0) -> Behaviour:
    return Behaviour(takes=timedelta(seconds=max(round(minutes * 60), 1)), exit=code)


def _add_jobs(night: Night, random: Random) -> dict[str, Work]:
    work: dict[str, Work] = {}
    for number in range(BOXES):
        box, start = f"box{number}", night.at(FIRST_START + number * random.uniform(10, 30))
        night.jobs[box] = {"type": "box", "schedule": {"cron": f"{start:%M %H %d %m} *"}}
        feeds = [f"box{random.randrange(number)}"] if number and random.random() < 0.5 else []
        members: list[str] = []
        for place in range(random.randint(5, 8)):
            name = f"{box}_{place}"
            after = random.sample(members[-3:], min(len(members), random.randint(1, 2))) if place > 1 else feeds
            night.jobs[name] = {"command": "work", "box": box, "agent": "batch"}
            night.jobs[name] |= {"condition": " & ".join(f"s({each})" for each in after)} if after else {}
            night.jobs[name] |= {"locks": ["ledger"]} if random.random() < 0.2 else {}
            night.upstream[name] = {name}.union(*(night.upstream[each] for each in after))
            median = min(random.lognormvariate(log(15), 0.7), 60)
            work[name] = Work(median, random.uniform(0.05, 0.3), random.uniform(1.5, 3) if random.random() < 0.3 else 1)
            members.append(name)
        night.upstream[box] = set().union(*(night.upstream[each] for each in members))
    return work


def _add_deadlines(night: Night, usual: World, random: Random) -> None:
    for box in (f"box{number}" for number in range(BOXES)):
        for name in (box, *random.sample(list(usual.night.boxes.members_of(box))[2:], DEADLINES_IN_A_BOX - 1)):
            ended = usual.night.jobs[name].ended_at
            assert ended
            elapsed = (ended - night.at(FIRST_START)) / timedelta(minutes=1)
            at = night.deadlines[name] = night.at(FIRST_START + elapsed * (1 + random.uniform(*SLACK)))
            night.jobs[name]["warn"] = {"must_complete": f"{at:%H:%M}"}


def _minutes_on(day: date, work: dict[str, Work], random: Random) -> tuple[dict[str, float], bool, set[str]]:
    """With whether the night is slow, and the jobs that hang."""
    is_slow = random.random() < SLOW_NIGHTS
    slowness = random.uniform(1.2, 1.8) if is_slow else 1
    hangs = {name for name in work if random.random() < HANGS}
    minutes = {
        name: random.lognormvariate(log(each.median), each.noise)
        * (each.at_month_end if month_end_of(day) else 1)
        * (slowness if random.random() < 0.7 else 1)
        * (min(2 * random.paretovariate(1.2), 20) if name in hangs else 1)
        for name, each in work.items()
    }
    return minutes, is_slow, hangs


def _add_histories(night: Night, work: dict[str, Work], random: Random) -> None:
    days = [night.day - timedelta(days=back) for back in range(PAST_NIGHTS, 0, -1)]
    past = {day: _minutes_on(day, work, random)[0] for day in days}
    night.histories = {name: history_of((day, past[day][name] * 60) for day in days) for name in work}


def _add_troubles(night: Night, work: dict[str, Work], usual: World, random: Random) -> None:
    minutes, night.is_slow, night.hangs = _minutes_on(night.day, work, random)
    for execution in usual.agents.executions:
        name = execution.job
        night.behaviour[name] = [_lasting(minutes[name])]
        if random.random() < FAILURES:
            night.behaviour[name].insert(0, _lasting(minutes[name] * random.random(), 1))
            night.failures[name] = timedelta(minutes=random.lognormvariate(log(30), 0.8))
        if random.random() < HOLDS:
            due = (execution.start - night.at(0)) / timedelta(minutes=1)
            night.holds[name] = night.at(random.uniform(1, due)), night.at(due + random.lognormvariate(log(30), 0.8))
