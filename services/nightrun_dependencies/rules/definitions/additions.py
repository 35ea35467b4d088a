"""New jobs, with their rows and indexes made beside the live state, which then takes them in one step."""

from collections.abc import Mapping
from functools import cache
from operator import is_

from nightrun.core import Counter
from nightrun.model.job import Job
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Definition, JobState
from nightrun_dependencies.rules.state.triggers import foreign_in


class Additions:
    def __init__(self, state: Night) -> None:
        self._beside = Night(state.zone, state.generation)
        self._before = state.counted("position")
        self._jobs: dict[str, Job] = {}
        self._box_of: dict[str, str | None] = {}
        self.unusual: set[str] = set()
        """Those whose own definition gives them something other than a blank state."""

    def add(self, name: str, job: Job) -> int:
        """Gives its position."""
        self._jobs[name], self._box_of[name] = job, job.box
        position = self._before + len(self._jobs)
        self._beside.definitions.rows[name] = Definition(name, position, job)
        self._beside.jobs.rows[name] = JobState(name)
        self._beside.index(name)
        if job.initial_status or foreign_in(job.condition):
            self.unusual.add(name)
        return position

    def are(self, state: Night, jobs: Mapping[str, Job]) -> bool:
        """Whether adding these jobs now would give the same."""
        is_alike = self._before == state.counted("position") and list(jobs) == list(self._jobs)
        return is_alike and all(map(is_, jobs.values(), self._jobs.values()))

    def join(self, state: Night) -> list[tuple[str, str | None]]:
        """It is used up. Gives each job with its box, those of outer boxes first."""
        state.counters.put(Counter("position", self._before + len(self._jobs)))
        state.absorb(self._beside)
        depth_in = cache(lambda box: 1 + sum(1 for _ in state.boxes.around(box)) if box else 0)
        return sorted(self._box_of.items(), key=lambda placed: depth_in(placed[1]))
