"""Whether somebody may give a command."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from nightrun.errors import Forbidden, NotFound
from nightrun.messages.commands import (
    Acknowledge,
    Apply,
    CancelDeferred,
    Command,
    Complete,
    Defer,
    Delete,
    Each,
    ImportState,
    InstanceStatus,
    OnChain,
    OnGlobal,
    OnJob,
    OnNotice,
    OnSubscription,
    Override,
    Pause,
    RaiseEvent,
    Remark,
    Rerun,
    Resume,
    Rollback,
    SetPriority,
    StartJob,
    SwitchAgent,
    SwitchUnit,
    Verb,
)
from nightrun.model.capacity import Resource
from nightrun.model.estate import Definitions
from nightrun.model.nesting import boxes_around, members_by_box, with_contents
from nightrun.model.patterns import is_pattern, matching, no_such_job
from nightrun.model.rights import Rights
from nightrun.model.roles import holders_of
from nightrun.rights import reach
from nightrun.rights.ownership import Ownership, Scope

Subject = tuple[str, str]
"""A kind, and a name or, for jobs, a pattern."""
EVERYONES: Subject = ("installation", "")
MISSING = "missing"
"""In place of a kind, for a number that names nothing. In place of the name is the refusal."""


def check_role(rights: Rights, command: Verb) -> None:
    verb = command.action if isinstance(command, Defer) else command
    if not rights.somewhere("operator"):
        raise Forbidden(f"a viewer's token changes nothing, so it may not {command.deed()}")
    if not rights.somewhere(verb.needs_role):
        raise Forbidden(f"only {holders_of(verb.needs_role)} token may {verb.deed()}")


def check_command(rights: Rights, estate: Definitions, command: Command, looked_up: Iterable[Subject] = ()) -> None:
    """Raises Refused. `looked_up` is what the command names by number. `plan_for` judges changes of definitions."""
    check_role(rights, command)
    verb = command.action if isinstance(command, Defer) else command
    scope = Scope.of(rights, verb.needs_role, Ownership(estate.teams, estate.jobs))
    if not scope.is_everything:
        for fault in (
            *_of_subjects(scope, estate, verb, [*subjects_of(verb), *looked_up, *_reopened_by(verb, estate)]),
            *_of_keys(scope, estate, verb),
        ):
            raise Forbidden(fault)


def own_listeners(rights: Rights, estate: Definitions, command: Command) -> tuple[str, ...] | None:
    """The jobs to which a team's `raise` may give any parameter, as `start` could. None where that is all of them."""
    if not (isinstance(command, RaiseEvent) and command.params) or rights.everywhere("operator"):
        return None
    scope = Scope.of(rights, "operator", Ownership(estate.teams, estate.jobs))
    listeners = (name for name, job in estate.jobs.items() if job.on_event == command.event)
    return tuple(name for name in listeners if not any(_of_jobs(scope, estate, command, [name])))


def subjects_of(command: Command) -> list[Subject]:
    """What it acts on, as far as it says so itself."""
    match command:
        case StartJob():
            return [("jobs", name) for name in (command.job, command.parent) if name]
        case OnJob() | Complete():
            return [("jobs", command.job)] if command.job else []
        case Remark():
            return [("jobs", command.job)] if command.job else [EVERYONES] * (command.command == "alarm")
        case Each() | Delete():
            return [("jobs", name) for name in command.jobs]
        case OnChain():
            return [("chains", command.chain)]
        case OnNotice():
            return [("boards", command.board)]
        case OnGlobal():
            return [("globals", command.name)]
        case RaiseEvent():
            return [("events", command.event)]
        case SwitchAgent():
            return [("agents", command.name)]
        case SwitchUnit():
            return [("units", command.unit)]
        case Defer():
            return subjects_of(command.action)
        case Pause() | Resume() | ImportState() | InstanceStatus() | OnSubscription():
            return [EVERYONES]
        case Apply() | Rollback() | Acknowledge() | CancelDeferred():
            return []
        case _:
            assert_never(command)  # If mypy stops here, say above what the verb that it names acts on.


def _reopened_by(verb: Command, estate: Definitions) -> list[Subject]:
    """`rerun MEMBER --failed-items` reopens the boxes around it."""
    job = estate.jobs.get(verb.job) if isinstance(verb, Rerun) else None
    return [("jobs", box) for box in boxes_around(job, estate.jobs.get)] if job and not job.is_box else []


def _of_subjects(scope: Scope, estate: Definitions, verb: Command, subjects: list[Subject]) -> Iterator[str]:
    for kind, name in dict.fromkeys(subjects):
        if kind == MISSING:
            raise NotFound(name)
        if (kind, name) == EVERYONES:
            about = " with no job" if isinstance(verb, Remark) else ""
            yield f"a team's token may not {verb.deed()}{about}, as that concerns the whole installation"
        elif kind == "units":
            resources = [each for each, resource in estate.resources.items() if _has_unit(each, resource, name)]
            yield from (scope.lacks("resources", each) for each in resources if not scope.has_alone("resources", each))
        elif kind != "jobs" and not (scope.has_alone(kind, name) if kind == "agents" else scope.has(kind, name)):
            alias = verb.name if isinstance(verb, SwitchAgent) else name
            yield f"{name} answers to {alias}, and " * (alias != name) + scope.lacks(kind, name)
    yield from _of_jobs(scope, estate, verb, [name for kind, name in subjects if kind == "jobs"])


def _has_unit(name: str, resource: Resource, meant: str) -> bool:
    return any(meant in (unit, f"{name}/{unit}") for unit in resource.units)


def _of_jobs(scope: Scope, estate: Definitions, verb: Command, references: list[str]) -> Iterator[str]:
    """What is done to a box is done to the jobs in it."""
    has = scope.has_alone if verb.needs_role == "editor" else scope.has
    boxes = []
    for reference in references:
        if not is_pattern(reference) and reference not in estate.jobs and not has("jobs", reference):
            raise no_such_job(reference, estate.jobs)
        for name in matching(reference, estate.jobs):
            if not has("jobs", name):
                yield f"{reference} also matches {name}, and " * is_pattern(reference) + scope.lacks("jobs", name)
                return
            boxes += [name] * estate.jobs[name].is_box
    if boxes and not isinstance(verb, Remark | SetPriority | Acknowledge):
        members = members_by_box(estate.jobs)
        for box in boxes:
            if other := min((name for name in with_contents(members, box) if not has("jobs", name)), default=None):
                yield f"box {box} holds {other}, and {scope.lacks('jobs', other)}"
                return


def _of_keys(scope: Scope, estate: Definitions, verb: Command) -> Iterator[str]:
    """A command that replaces keys of a job reaches no further than a definition could."""
    if not (isinstance(verb, StartJob | Override) and (job := estate.jobs.get(verb.job))):
        return
    if isinstance(verb, Override):
        changed = job.with_keys({str(key): value for key, value in verb.keys.items()})
        # The job's queue may change before the override is used.
        alone: dict[str, object] = {"queue": None, "box": None, "resources": {}}
        moves = bool(verb.keys.keys() & {"agent", "agents"})
        yield from reach.of_job(scope, estate, changed.model_copy(update=alone if moves else {})) if verb.keys else ()
    elif verb.queue or verb.resources is not None:
        yield from reach.lacking(scope, "queues", [verb.queue])
        yield from reach.lacking(scope, "resources", verb.resources or ())
        given = {
            "queue": verb.queue or job.queue,
            "resources": job.resources if verb.resources is None else verb.resources,
        }
        moved = estate.model_copy(update={"jobs": estate.jobs | {verb.job: job.model_copy(update=given)}})
        for name in with_contents(members_by_box(moved.jobs) if job.is_box else {}, verb.job):
            yield from () if moved.jobs[name].is_box else reach.of_machines(scope, moved, moved.jobs[name])
