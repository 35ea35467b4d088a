"""Works out what an `apply` or a `delete` would change in an estate, and whether it may."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress
from operator import is_not
from typing import Any

from nightrun.changes.calendar_uses import USED_KINDS, USER_KINDS, times_used
from nightrun.changes.rollbacks import Past, restoration
from nightrun.changes.sources import Sources
from nightrun.checks.estate import check_estate
from nightrun.errors import Refused
from nightrun.formats.jil.edits.updates import Updated, updated
from nightrun.messages.commands import Apply, Change, Delete, Rollback
from nightrun.messages.replies import Changed
from nightrun.model.conditions import JobTest
from nightrun.model.estate import KINDS, Definitions, Origin, Problem, Revision
from nightrun.model.job import Job
from nightrun.model.nesting import members_by_box, with_contents
from nightrun.model.patterns import no_such_job
from nightrun.model.values import Frozen


@dataclass
class Plan:
    revision: Revision = field(default_factory=Revision)
    origins: dict[str, dict[str, Origin]] = field(default_factory=dict)
    changes: list[Changed] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    refusal: str | None = None
    remark: str = ""
    """What the reply adds to the summary of the changes."""


def plan_change(
    estate: Definitions,
    origins: Mapping[tuple[str, str], Origin],
    command: Change,
    gone: Mapping[str, Iterable[str]] | None = None,
    *,
    now: datetime,
    zone: str,
    past: Past | None = None,
) -> Plan:
    """`gone` has names, by kind, that an `apply` removes as if it had pruned them. `past` is for a rollback."""
    if isinstance(command, Rollback):
        return _roll_back(estate, origins, command, past, now, zone)
    if isinstance(command, Delete):
        return _delete(estate, command)
    return _apply(estate, origins, command, gone or {}, now, zone)


def summary_of(changes: Iterable[Changed]) -> str:
    counts = Counter(change.change for change in changes)
    return ", ".join(f"{count} {change}" for change, count in sorted(counts.items())) or "nothing to change"


def differences(before: Definitions, after: Definitions) -> list[Changed]:
    return _changes(before, after, {kind: set(before.of_kind(kind)) for kind in KINDS}).changes


def _roll_back(
    estate: Definitions,
    origins: Mapping[tuple[str, str], Origin],
    command: Rollback,
    past: Past | None,
    now: datetime,
    zone: str,
) -> Plan:
    if past is None:
        return Plan(refusal="a simulation keeps no revisions: apply the earlier files instead")
    try:
        back = restoration(origins, command, past)
    except Refused as refusal:
        return Plan(refusal=str(refusal))
    plan = _apply(estate, origins, Apply(load=back.load, force=command.force), back.gone, now, zone)
    plan.problems += back.problems if plan.changes else ()
    plan.remark = back.remark
    return plan


def _delete(estate: Definitions, command: Delete) -> Plan:
    if missing := [name for name in command.jobs if name not in estate.jobs]:
        return Plan(refusal=str(no_such_job(missing[0], estate.jobs)))
    return _plan(
        estate, Definitions(), {"jobs": set(command.jobs)}, guarded=set() if command.force else set(command.jobs)
    )


def _apply(
    estate: Definitions,
    origins: Mapping[tuple[str, str], Origin],
    command: Apply,
    gone: Mapping[str, Iterable[str]],
    now: datetime,
    zone: str,
) -> Plan:
    load = command.load
    removed: defaultdict[str, set[str]] = defaultdict(set)
    for kind, names in gone.items():
        removed[kind] = estate.of_kind(kind).keys() & names
    sources = Sources(load, command.source, origins)
    update = updated(applied(estate, Revision(put=load.definitions)), load.updates) if load.updates else Updated()
    if command.prune:
        if refusal := sources.refusal_to_prune() or _updates_its_own(sources, origins, update):
            return Plan(refusal=refusal)
        for kind, name in sources.owned():
            removed[kind].add(name)
    pruned = removed["jobs"] - load.definitions.jobs.keys()
    problems = update.problems
    changed = Definitions.of(update.definitions)
    jobs = estate.jobs | changed.jobs if changed.jobs else estate.jobs
    loaded_before = (each for each in load.withdrawn if ("jobs", each.job) in origins)
    deletions = [*load.deletions, *(each for each in loaded_before if sources.owns(origins["jobs", each.job]))]
    members = members_by_box(jobs) if deletions else {}
    for deletion in deletions:
        if deletion.job not in jobs:
            problems.append(_problem(deletion.origin, "unknown-job", f"there is no job named {deletion.job} to delete"))
        elif deletion.with_members:
            removed["jobs"] |= with_contents(members, deletion.job)
        else:
            removed["jobs"].add(deletion.job)
            for name in (each for each in members.get(deletion.job, ()) if each not in load.definitions.jobs):
                changed.jobs[name] = jobs[name].model_copy(update={"box": None})
    for name in removed["jobs"] & changed.jobs.keys():
        del changed.jobs[name]
    loaded = applied(load.definitions, Revision(put=changed))
    plan = _plan(estate, loaded, removed, guarded=set() if command.force else pruned)
    if load.renamed:
        plan.revision = plan.revision.model_copy(update={"renamed": _renames(estate, plan.revision, load.renamed)})
    if not command.force:
        plan.refusal = plan.refusal or _times_in_use(estate, plan.revision)
    plan.origins, plan.remark = sources.origins, sources.remark()
    checked = {kind: dict(load.origins.get(kind, {})) for kind in KINDS}
    for (kind, name), at in update.origins.items():
        checked[kind][name] = at
        # What is only updated stays with its file and its source.
        if name not in estate.of_kind(kind):
            plan.origins.setdefault(kind, {})[name] = sources.claim((kind, name), at)
    after = applied(estate, plan.revision)
    named_by = _named_by(after.jobs, {deletion.job for deletion in deletions} - after.jobs.keys())
    for deletion in deletions:
        if deletion.job in named_by:
            message = f"{deletion.job} is deleted, but named by {', '.join(named_by[deletion.job][:10])}"
            problems.append(_problem(deletion.origin, "deleted-but-named", message))
    plan.problems = problems + check_estate(after, checked, whole=True, now=now, zone=zone)
    if any(problem.severity == "error" for problem in plan.problems):
        plan.refusal = "nothing was loaded, because of the errors"
    return plan


def _updates_its_own(sources: Sources, origins: Mapping[tuple[str, str], Origin], update: Updated) -> str | None:
    if own := next((key for key in update.origins if key in origins and sources.owns(origins[key])), None):
        return (
            f"nothing was loaded: these files only update {own[1]}, so they are not the whole of its source, "
            "and --prune would remove the rest. Apply them without --prune"
        )
    return None


def _plan(estate: Definitions, loaded: Definitions, gone: Mapping[str, set[str]], guarded: set[str]) -> Plan:
    """`guarded` are the jobs that may not go while a condition names them."""
    plan = _changes(estate, loaded, gone)
    plan.refusal = _in_use(estate, plan.revision, guarded)
    return plan


def _changes(estate: Definitions, loaded: Definitions, gone: Mapping[str, set[str]]) -> Plan:
    put: dict[str, Any] = {kind: {} for kind in KINDS}
    changes = []
    for kind in KINDS:
        for name, new in loaded.of_kind(kind).items():
            if (old := estate.of_kind(kind).get(name)) is None:
                changes.append(Changed(kind=kind, name=name, change="added"))
            elif new is not old and (keys := changed_keys(new, old)):
                changes.append(Changed(kind=kind, name=name, change="changed", keys=keys))
            else:
                continue
            put[kind][name] = new
    removed = {kind: tuple(sorted(names - loaded.of_kind(kind).keys())) for kind, names in gone.items()}
    changes += [Changed(kind=kind, name=name, change="removed") for kind, names in removed.items() for name in names]
    revision = Revision(put=Definitions.model_construct(**put), removed=removed)
    return Plan(revision, changes=changes)


def _renames(estate: Definitions, revision: Revision, asked: Mapping[str, str]) -> dict[str, str]:
    gone, added = set(revision.removed.get("jobs", ())), revision.put.jobs.keys() - estate.jobs.keys()
    old_names = {new: old for old, new in asked.items() if old in gone and new in added}
    return {old: new for new, old in old_names.items() if estate.jobs[old].type == revision.put.jobs[new].type}


def changed_keys(new: Frozen, old: Frozen) -> tuple[str, ...]:
    """The order of a chain's steps matters, and `==` ignores it."""
    before, after = vars(old), vars(new)
    # Most keys have the very same default in both.
    others = compress(after.items(), map(is_not, after.values(), map(before.__getitem__, after)))
    return tuple(
        key
        for key, value in others
        if value != before[key] or (value and isinstance(value, dict) and list(value) != list(before[key]))
    )


def _in_use(estate: Definitions, revision: Revision, guarded: set[str]) -> str | None:
    if not (removed := set(revision.removed.get("jobs", ()))):
        return None
    remaining = applied(estate, revision).jobs
    loses_a_box = any(estate.jobs[name].is_box for name in removed)
    for name, job in (remaining if loses_a_box else revision.put.jobs).items():
        if job.box in removed:
            return f"box {job.box} cannot be deleted while {name} is in it"
    for name, dependants in _named_by(remaining, guarded).items():
        return f"{name} is named in the conditions of {', '.join(dependants[:10])}: change them, or use --force"
    return None


def _times_in_use(estate: Definitions, revision: Revision) -> str | None:
    if not (removed := {(kind, name) for kind in USED_KINDS for name in revision.removed.get(kind, ())}):
        return None
    edited, remaining = applied(estate, Revision(put=revision.put)), applied(estate, revision)
    users: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for kind in USER_KINDS:
        for name in remaining.of_kind(kind):
            for used in removed.intersection(times_used(edited, kind, name)):
                users[used].append(f"{kind.removesuffix('s')} {name}")
    if not users:
        return None
    kind, name = used = min(users)
    return f"{kind.removesuffix('s')} {name} is used by {', '.join(users[used][:10])}: change them, or use --force"


def applied(estate: Definitions, revision: Revision) -> Definitions:
    kinds: dict[str, Any] = {kind: estate.of_kind(kind) | revision.put.of_kind(kind) for kind in KINDS}
    for kind, names in revision.removed.items():
        for name in names:
            del kinds[kind][name]
    return Definitions.model_construct(**kinds)


def _named_by(jobs: Mapping[str, Job], names: set[str]) -> dict[str, list[str]]:
    found: defaultdict[str, list[str]] = defaultdict(list)
    for dependant, job in jobs.items() if names else ():
        for name in {test.subject for test in job.all_tests() if isinstance(test, JobTest)} & names:
            found[name].append(dependant)
    return found


def _problem(origin: Origin, code: str, message: str) -> Problem:
    return Problem(file=origin.file, line=origin.line, severity="warning", code=code, message=message)
