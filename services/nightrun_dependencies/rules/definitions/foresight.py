"""Guesses the rows that the acceptance of a revision will store, so that they can be written beforehand."""

from collections.abc import Iterable, Iterator

from nightrun.model.job import Job
from nightrun.tables import Foreseen
from nightrun_dependencies.rules.definitions.additions import Additions
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Definition, JobState


def foreseen(state: Night, removed: Iterable[str], put: Iterable[tuple[str, Job]]) -> Iterator[Foreseen]:
    """It also prepares the new jobs. The state may change between any two rows, and a wrong guess only costs time."""
    definitions = state.definitions
    state.prepared = additions = Additions(state)
    for name in removed:
        for table in (definitions, state.jobs):
            if row := table.rows.get(name):
                yield Foreseen(table, row, is_deleted=True)
    for name, job in put:
        if old := definitions.rows.get(name):
            yield Foreseen(definitions, Definition(name, old.position, job))
        else:
            yield Foreseen(definitions, Definition(name, additions.add(name, job), job))
            yield Foreseen(state.jobs, JobState(name))
