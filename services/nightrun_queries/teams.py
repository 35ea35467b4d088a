"""Reads the teams, and what a command names by number."""

from pydantic import TypeAdapter
from pydantic_core import from_json

from nightrun.messages.commands import CancelDeferred, Command, Complete, Defer, Deferrable, SwitchAgent, SwitchUnit
from nightrun.model.teams import Team
from nightrun.rights.commands import EVERYONES, MISSING, Subject, subjects_of
from nightrun.rights.ownership import Ownership
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.graphs.outline import Entry

_DEFERRABLE = TypeAdapter[Deferrable](Deferrable)
_ANSWERING = "SELECT agent FROM locks.aliases_view WHERE lower(alias) = lower($1)"
_AROUND = """
    WITH RECURSIVE around AS (
        SELECT * FROM gateway.placed_view WHERE name = $1
        UNION SELECT next.* FROM gateway.placed_view next JOIN around ON next.name = around.box
    )
    SELECT * FROM around
"""


async def read_teams(pool: Pool) -> dict[str, Team]:
    rows = await pool.fetch("SELECT name, body::text FROM gateway.definitions WHERE kind = 'teams' ORDER BY name")
    return {name: Team.model_validate(from_json(body)) for name, body in rows}


async def read_ownership_of(pool: Pool, job: str) -> Ownership:
    """It knows this job and its boxes, and no others, so it is quick in any estate."""
    teams = await read_teams(pool)
    return Ownership(teams, {row["name"]: Entry(**row) for row in await pool.fetch(_AROUND, job)} if teams else {})


def subjects_of_deferred(action: object) -> list[Subject]:
    """Of a command as it is stored."""
    return subjects_of(_DEFERRABLE.validate_python(action)) or [EVERYONES]


async def look_up(pool: Pool, command: Command) -> list[Subject]:
    """The subjects that `subjects_of` cannot know. A number that is not yet in use could be anybody's later."""
    if isinstance(command, Defer):
        return await look_up(pool, command.action)
    if isinstance(command, Complete) and command.run:
        job = await pool.fetchval("SELECT job FROM dependencies.all_runs_view WHERE run = $1", command.run)
        return [("jobs", job) if job else (MISSING, f"there is no run {command.run}")]
    if isinstance(command, CancelDeferred):
        query = "SELECT action FROM dependencies.deferred_view WHERE number = $1"
        if action := await pool.fetchval(query, command.number):
            return subjects_of_deferred(action)
        return [(MISSING, f"no deferred command has the number {command.number}: see `nightrun deferred`")]
    if isinstance(command, SwitchAgent):
        return [("agents", name) for (name,) in await pool.fetch(_ANSWERING, command.name)]
    return []


async def read_subjects(pool: Pool, command: Command) -> list[Subject]:
    """All that it acts on, for a caller that does not have the definitions at hand."""
    if isinstance(command, Defer):
        return await read_subjects(pool, command.action)
    if not isinstance(command, SwitchUnit):
        return [*subjects_of(command), *await look_up(pool, command)]
    query = """
        SELECT name FROM gateway.definitions, json_array_elements_text(body -> 'units') unit
        WHERE kind = 'resources' AND $1 IN (unit, name || '/' || unit)
    """
    return [("resources", row["name"]) for row in await pool.fetch(query, command.unit)]
