"""What a definition would let a team reach. Defining a job is running code, so all of that must be the team's."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

from nightrun.model.capacity import Queue, Resource
from nightrun.model.chain import Chain
from nightrun.model.channels import SECRET, Channel
from nightrun.model.conditions import GlobalTest
from nightrun.model.estate import Definitions
from nightrun.model.job import DEFAULT_AGENT, Job
from nightrun.model.placement import machines_of
from nightrun.rights.ownership import Scope


def beyond_reach(scope: Scope, estate: Definitions, definition: Any, file: str) -> Iterator[str]:
    """Says what it names that is not the scope's. `file` is where it is defined."""
    match definition:
        case Job():
            yield from of_job(scope, estate, definition)
        case Chain():
            yield from _of_chain(scope, estate, definition, file)
        case Queue():
            yield from lacking(scope, "agents", definition.providers)
            if not definition.providers and not scope.has("agents", DEFAULT_AGENT):
                yield f"it needs providers, or its jobs could run on {DEFAULT_AGENT}, which is not the team's"
        case Resource():
            yield from lacking(scope, "agents", definition.offered_by)
        case Channel():
            yield from _of_channel(scope, definition)


def lacking(scope: Scope, kind: str, names: Iterable[str | None]) -> Iterator[str]:
    return (scope.lacks(kind, name) for name in names if name and not scope.has(kind, name))


def of_job(scope: Scope, estate: Definitions, job: Job) -> Iterator[str]:
    if job.box and job.box in estate.jobs and not scope.has_alone("jobs", job.box):
        yield f"its box is not the team's own: {scope.lacks('jobs', job.box)}"
    yield from lacking(scope, "queues", [job.queue])
    yield from lacking(scope, "locks", (*job.locks, *job.shared_locks))
    yield from lacking(scope, "resources", job.resources)
    yield from lacking(scope, "events", [job.overdue_event])
    yield from lacking(scope, "chains", (new.chain for new in job.on_exit))
    read = (*job.globals_used(), *(test.name for test in job.all_tests() if isinstance(test, GlobalTest)))
    yield from (scope.lacks("globals", name) for name in read if not scope.may_read("globals", name))
    if not job.is_box:
        yield from of_machines(scope, estate, job)
        yield from _of_owner(scope, job)
        yield from lacking(scope, "secrets", (secret.env for secret in job.secrets.values()))
        # A file is read as the job's owner, who could read it in the command as well.
        files = (posixpath.normpath(secret.file) for secret in job.secrets.values() if secret.file)
        yield from (scope.lacks("secrets", file) for file in files if not scope.may_read("secrets", file))


def of_machines(scope: Scope, estate: Definitions, job: Job) -> Iterator[str]:
    named = (job.agent, *job.agents)
    # A resource can stop saying where its jobs run, even while one of them waits.
    for machine in dict.fromkeys(
        machines_of(job, estate) + machines_of(job.model_copy(update={"resources": {}}), estate)
    ):
        if not scope.has("agents", machine):
            how = "" if machine in named else f"it would run on {machine}, and "
            yield how + scope.lacks("agents", machine)


def _of_owner(scope: Scope, job: Job) -> Iterator[str]:
    yield from lacking(scope, "owners", [job.owner])
    teams = [team for name, team in scope.ownership.teams.items() if name in (scope.teams or ())]
    if not job.owner and all(team.owners for team in teams) and not scope.has("owners", ""):
        owners = ", ".join([owner for team in teams for owner in team.owners][:5])
        yield f"it names no owner, so it would run as the agent's default account: give it one of {owners}"


def _of_chain(scope: Scope, estate: Definitions, chain: Chain, file: str) -> Iterator[str]:
    yield from lacking(scope, "queues", [chain.queue])
    yield from lacking(scope, "locks", (lock for step in chain.steps.values() for lock in step.locks))
    yield from lacking(scope, "boards", (board for step in chain.steps.values() for board in step.boards))
    yield from lacking(scope, "chains", (name for step in chain.steps.values() for name in step.sends_to))
    folders = (posixpath.normpath(posixpath.join(posixpath.dirname(file), each.folder)) for each in chain.files)
    yield from lacking(scope, "folders", folders)
    for name in dict.fromkeys(step.job for step in chain.steps.values() if step.job):
        if not scope.has_alone("jobs", name):
            yield scope.lacks("jobs", name)
        elif chain.queue and (job := estate.jobs.get(name)) and not (job.queue or job.agent or job.agents):
            yield from of_machines(scope, estate, job.model_copy(update={"queue": chain.queue}))


def _of_channel(scope: Scope, channel: Channel) -> Iterator[str]:
    if channel.command or channel.log:
        yield f"a {channel.kind} channel acts on the scheduler's own host, so no team may define one"
    yield from lacking(scope, "secrets", dict.fromkeys(SECRET.findall(channel.target.model_dump_json())))
