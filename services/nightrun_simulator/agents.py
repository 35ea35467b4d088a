"""Agents that start no process: each try takes as long, and ends as, the scenario says."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import Field
from pydantic.dataclasses import dataclass

from nightrun import topics
from nightrun.messages.agent import Ended, Hello, Kill, Outcome, Signal, Specification, Start, Started, ending_by
from nightrun.messages.base import Message
from nightrun.model.estate import Definitions
from nightrun.model.job import DEFAULT_AGENT, Job
from nightrun.model.parameters import Parameters
from nightrun.model.values import Duration, Frozen
from nightrun.version import VERSION
from nightrun_queries.durations import UNKNOWN, estimate

PLENTY = 1_000_000
_ENDED_BY_TERM = 143

Reports = list[tuple[str, Message]]


class Behaviour(Frozen):
    takes: Duration | None = None
    """Without it, as long as the job is expected to take."""
    exit: int = Field(default=0, ge=-(2**31), lt=2**31)
    writes: Parameters = Field(default_factory=dict)
    """What it leaves in `$NIGHTRUN_OUTPUT`."""


@dataclass
class Execution:
    job: str
    run: str
    try_number: Annotated[int, Field(serialization_alias="try")]
    agent: str
    start: datetime
    units: list[str] = field(default_factory=list)
    end: datetime | None = None
    exit_code: int | None = None


class Agents:
    def __init__(self, behaviour: Mapping[str, Sequence[Behaviour]]) -> None:
        self.executions: list[Execution] = []
        self._behaviour = behaviour
        self._jobs: dict[str, Job] = {}
        self._times_run: Counter[str] = Counter()
        self._connected: set[str] = set()
        self._pools: set[str] = set()
        self._running: dict[str, Execution] = {}
        self._writes: dict[int, dict[str, str]] = {}
        """By run."""
        self._ends: list[tuple[datetime, Any, str, Outcome, int]] = []

    def connect_those_named(self, definitions: Definitions) -> Reports:
        self._jobs |= definitions.jobs
        self._pools |= {name for name, queue in definitions.queues.items() if queue.providers}
        named = {name for job in definitions.jobs.values() for name in (job.agent, *job.agents) if name} - self._pools
        named |= {DEFAULT_AGENT, *definitions.agents}
        named.update(*(queue.providers for queue in definitions.queues.values()))
        named.update(*(resource.offered_by for resource in definitions.resources.values()))
        new, self._connected = sorted(named - self._connected), self._connected | named
        return [(topics.LOCKS, Hello(agent=name, generation=1, slots=PLENTY, version=VERSION)) for name in new]

    def obey(self, agent: str, message: Message, now: datetime) -> Reports:
        if isinstance(message, Kill):
            return self._end(message.try_id, now, Outcome.KILLED, _ENDED_BY_TERM)
        if isinstance(message, Signal):
            return []  # What a signal does is up to the job's program.
        assert isinstance(message, Start)
        return self.begin(agent, message.try_id, ending_by(message.specification, message.kill_at, now), now)

    def begin(self, agent: str, try_id: str, spec: Specification, began: datetime) -> Reports:
        execution = Execution(spec.job, str(spec.run), spec.try_number, agent, began, list(spec.units))
        self._running[try_id] = execution
        self.executions.append(execution)
        (takes, code), outcome = self._course_of(spec, began), Outcome.EXITED
        if spec.timeout is not None and spec.timeout < takes:
            takes, outcome, code = spec.timeout, Outcome.TIMED_OUT, _ENDED_BY_TERM
        heapq.heappush(self._ends, (*self._place_of_end(execution, began + takes), try_id, outcome, code))
        return [(topics.DEPENDENCIES, Started(agent=agent, try_id=try_id, at=began))]

    def _course_of(self, spec: Specification, began: datetime) -> tuple[timedelta, int]:
        """How long the try takes, and its exit code."""
        script = self._behaviour.get(spec.job) or [Behaviour()]
        behaviour = script[min(self._times_run[spec.job], len(script) - 1)]
        self._times_run[spec.job] += 1
        if behaviour.writes:
            self._writes[spec.run] = behaviour.writes
        if (takes := behaviour.takes) is None:
            takes = estimate(job, None, None).usual if (job := self._jobs.get(spec.job)) else UNKNOWN
        return takes, behaviour.exit

    def _place_of_end(self, execution: Execution, at: datetime) -> tuple[datetime, Any]:
        """With its rank among the ends of that instant."""
        return at, len(self.executions)

    def next_end(self) -> datetime | None:
        return self._ends[0][0] if self._ends else None

    def end_next(self) -> Reports:
        at, _, try_id, outcome, code = heapq.heappop(self._ends)
        return self._end(try_id, at, outcome, code)

    def _end(self, try_id: str, at: datetime, outcome: Outcome, code: int) -> Reports:
        if (execution := self._running.pop(try_id, None)) is None:
            return []
        execution.end, execution.exit_code = at, code
        ended = Ended(
            agent=execution.agent, try_id=try_id, outcome=outcome, started_at=execution.start, at=at, exit_code=code
        )
        if (values := self._writes.pop(int(execution.run), None)) and outcome is Outcome.EXITED:
            ended = ended.model_copy(update={"values": values})
        return [(topics.DEPENDENCIES, ended)]
