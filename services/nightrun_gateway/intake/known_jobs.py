"""Parses an `apply` without validating again the jobs that it sends just as they are stored."""

from typing import Any

from pydantic_core import to_json

from nightrun.messages.commands import Apply, Command, Envelope, parse_command
from nightrun.model.job import Job
from nightrun_gateway.rules.state import Gateway

KnownJobs = dict[str, tuple[object, Job]]
"""Each job as it is stored, and what that validates to. It may grow old, as a body always means the same job."""


def parsed_jobs(state: Gateway) -> KnownJobs:
    """A copy, which a thread may work on."""
    return {name: (state.definitions.rows["jobs", name].body, job) for name, job in state.estate.jobs.items()}


def parse_knowing(known: KnownJobs, fields: dict[str, Any]) -> tuple[Envelope, Command]:
    """Gives what `parse_command` gives."""
    match fields:
        case {"command": "apply", "load": {"definitions": {"jobs": dict(bodies)} as definitions} as load} if known:
            new = {name: body for name, body in bodies.items() if not (name in known and _is(body, known[name][0]))}
        case _:
            return parse_command(fields)
    envelope, command = parse_command(fields | {"load": load | {"definitions": definitions | {"jobs": new}}})
    assert isinstance(command, Apply)
    jobs = command.load.definitions.jobs
    jobs.update({name: jobs.pop(name) if name in new else known[name][1] for name in bodies})
    return envelope, command


def _is(body: object, stored: object) -> bool:
    """As text too, since `==` takes 1 for true, and ignores the order of variables."""
    return body == stored and to_json(body) == to_json(stored)
