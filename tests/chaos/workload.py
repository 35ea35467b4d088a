"""The jobs, and what they are due to write. They come in groups, each set off by one `raise`."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from chaos.site import AGENTS

LOCKS = ("books", "rates", "tapes")


@dataclass
class Job:
    name: str
    after: list[str] = field(default_factory=list)
    """The jobs that must have ended for good before it begins."""
    tries: int = 1
    """It fails all but the last."""
    exclusive: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)


def command(ledger: Path, seconds: float, name: str = "$NIGHTRUN_JOB", tries: int = 1) -> str:
    def note(word: str) -> str:
        return f'echo "{word} {name} $NIGHTRUN_RUN $NIGHTRUN_TRY $(date +%s.%N)" >>{ledger}'

    return f"{note('begin')}; echo some output; sleep {seconds}; {note('end')}; test $NIGHTRUN_TRY -ge {tries}"


def clock_name(first: float) -> str:
    """Of the job that is due every second from then on."""
    return f"clock{first:.0f}"


def clock(ledger: Path, first: datetime) -> dict[str, Any]:
    begin, end = (f"{moment:%H:%M:%S}" for moment in (first, first - timedelta(seconds=1)))
    times = {"dates": f"{first:%Y-%m-%d}", "every": "1s", "begin": begin, "end": end}
    job = {"command": command(ledger, 0), "schedule": {"times": [times], "missed": "all"}}
    return {"jobs": {clock_name(first.timestamp()): job}}


class Workload:
    def __init__(self, ledger: Path, jobs: int, chance: random.Random) -> None:
        self._ledger, self._chance = ledger, chance
        self.jobs: dict[str, Job] = {}
        self.groups: list[str] = []
        self.definitions: dict[str, Any] = {"jobs": {}, "chains": {}, "locks": {name: {} for name in LOCKS}}
        for agent in AGENTS:
            # An errand is an order that writes the id of the command that sent it.
            errand = {"command": command(ledger, 0, name="$COMMAND"), "agent": agent, "tasks": 4}
            self.definitions["jobs"][f"errand_{agent}"] = errand
            self.definitions["chains"][agent] = {"steps": {"only": {"job": f"errand_{agent}"}}}
        shapes = (self._chain, self._fan_in, self._box, self._retries, self._contenders)
        while len(self.jobs) < jobs:
            shape = shapes[len(self.groups) % len(shapes)]
            self.groups.append(group := f"{shape.__name__[1:]}{len(self.groups)}")
            shape(group)

    def _chain(self, group: str) -> None:
        last = self._add(Job(f"{group}_0"), on_event=group)
        for number in range(1, self._chance.randint(5, 12)):
            last = self._add(Job(f"{group}_{number}", [last]))

    def _fan_in(self, group: str) -> None:
        head = self._add(Job(f"{group}_head"), on_event=group)
        branches = [self._add(Job(f"{group}_{number}", [head])) for number in range(self._chance.randint(3, 10))]
        self._add(Job(f"{group}_join", branches))

    def _box(self, group: str) -> None:
        self.definitions["jobs"][group] = {"type": "box", "on_event": group}
        members: list[str] = []
        for number in range(self._chance.randint(4, 9)):
            after = self._chance.sample(members, min(len(members), self._chance.randint(0, 2)))
            members.append(self._add(Job(f"{group}_{number}", after), box=group))
        self._add(Job(f"{group}_after", members), condition=f"s({group})")

    def _retries(self, group: str) -> None:
        last = self._add(Job(f"{group}_head"), on_event=group)
        for number in range(3):
            job = Job(f"{group}_{number}", [last], tries=self._chance.randint(2, 3))
            job.exclusive = self._chance.sample(LOCKS, self._chance.randint(0, 1))
            retry = {"tries": job.tries, "delay": "200ms", "requeue": self._chance.random() < 0.5}
            last = self._add(job, retry=retry)

    def _contenders(self, group: str) -> None:
        head = self._add(Job(f"{group}_head"), on_event=group)
        for number in range(self._chance.randint(5, 10)):
            job = Job(f"{group}_{number}", [head])
            for lock in self._chance.sample(LOCKS, self._chance.randint(1, 2)):
                self._chance.choice((job.exclusive, job.shared)).append(lock)
            self._add(job)

    def _add(self, job: Job, **keys: object) -> str:
        is_long = not (job.exclusive or job.shared) and self._chance.random() < 0.03
        seconds = round(self._chance.uniform(2, 6) if is_long else self._chance.uniform(0.02, 0.25), 2)
        definition = {
            "command": command(self._ledger, seconds, tries=job.tries),
            "agent": self._chance.choice(AGENTS),
            "condition": " & ".join(f"s({name})" for name in job.after),
            "locks": job.exclusive,
            "shared_locks": job.shared,
        }
        self.jobs[job.name] = job
        self.definitions["jobs"][job.name] = {key: value for key, value in (definition | keys).items() if value}
        return job.name
