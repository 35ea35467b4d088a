"""Guesses the rows that the acceptance of a revision will store, so that they can be written beforehand."""

from collections.abc import Iterable, Iterator
from itertools import count

from nightrun.model.job import Job
from nightrun.tables import Foreseen
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Definition, JobState


def foreseen(state: Night, removed: Iterable[str], put: Iterable[tuple[str, Job]]) -> Iterator[Foreseen]:
    """It changes nothing, and the state may change between any two rows. A wrong guess only costs time."""
    definitions, positions = state.definitions, count(state.counted("position") + 1)
    for name in removed:
        for table in (definitions, state.jobs):
            if row := table.rows.get(name):
                yield Foreseen(table, row, is_deleted=True)
    for name, job in put:
        if old := definitions.rows.get(name):
            yield Foreseen(definitions, Definition(name, old.position, job))
        else:
            yield Foreseen(definitions, Definition(name, next(positions), job))
            yield Foreseen(state.jobs, JobState(name))
