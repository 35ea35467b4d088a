"""Whether somebody may make a change of definitions."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

from nightrun.changes.plans import Plan, applied, changed_keys, plan_change
from nightrun.changes.rollbacks import Past
from nightrun.errors import Forbidden
from nightrun.messages.commands import Apply, Change
from nightrun.model.channels import JOBS_MAIL, Rules, jobs_mail_channel
from nightrun.model.estate import KINDS, Definitions, Load, Origin, Revision
from nightrun.model.nesting import members_by_box, with_contents
from nightrun.model.rights import Rights
from nightrun.rights.ownership import Ownership, Scope
from nightrun.rights.reach import beyond_reach, of_machines

Key = tuple[str, str]
"""A definition's kind and name."""
Fault = tuple[Key, str]
_NAMED = 20


def plan_for(
    rights: Rights,
    estate: Definitions,
    origins: Mapping[Key, Origin],
    command: Change,
    gone: Mapping[str, Iterable[str]] | None = None,
    *,
    now: datetime,
    zone: str,
    past: Past | None = None,
) -> Plan:
    """As `plan_change`, but raises Forbidden for what the rights do not cover. A team prunes only what is its own."""
    scope = scope_in(estate, rights)
    said = _origins_in(command.load) if isinstance(command, Apply) else {}
    if not scope.is_everything:
        origins = {key: at for key, at in origins.items() if _is_own(scope, key, estate.of_kind(key[0]).get(key[1]))}
        if isinstance(command, Apply):
            _refuse(_not_to_be_edited(scope, estate, command.load), said)
            command = command.model_copy(update={"load": _without_shared(scope, estate, command.load)})
    if past and not rights.everywhere("admin"):
        past = _own_part(scope, estate, past)
    plan = plan_change(estate, origins, command, gone, now=now, zone=zone, past=past)
    # A chain's folders are relative to its file, so one that has only moved is judged too.
    moved = {name: estate.chains[name] for name in plan.origins.get("chains", ()) if name in estate.chains}
    put = plan.revision.put.model_copy(update={"chains": moved | plan.revision.put.chains})
    _refuse(faults_in(rights, estate, plan.revision.model_copy(update={"put": put}), ChainMap(said, origins)), said)  # type: ignore[arg-type]
    return plan


def scope_in(estate: Definitions, rights: Rights) -> Scope:
    return Scope.of(rights, "editor", Ownership(estate.teams, estate.jobs))


def faults_in(
    rights: Rights, estate: Definitions, revision: Revision, origins: Mapping[Key, Origin]
) -> Iterator[Fault]:
    """Each definition that the rights do not allow to be put or removed, with the reason."""
    if not rights.everywhere("admin"):
        for name in (*revision.put.teams, *revision.removed.get("teams", ())):
            yield ("teams", name), f"only an admin's token may change team {name}"
    if rights.everywhere("editor"):
        return
    after = applied(estate, revision)
    old = scope_in(estate, rights)
    new = Scope(Ownership(estate.teams, after.jobs), old.teams)
    for kind in (kind for kind in KINDS if kind != "teams"):
        for name in (*revision.put.of_kind(kind), *revision.removed.get(kind, ())):
            key, was, will_be = (kind, name), estate.of_kind(kind).get(name), after.of_kind(kind).get(name)
            if was is not None and not _is_own(old, key, was):
                renamed = next(iter(revision.renamed), name)
                why = f"the new name of {renamed} would have to be written into {_named(key)} too, and "
                yield key, why * (name not in revision.renamed and renamed != name) + _not_own(old, key, was)
            elif will_be is not None and not _is_own(new, key, will_be):
                yield key, _not_own(new, key, will_be)
            elif will_be is not None:
                file = origins[key].file if key in origins else ""
                yield from ((key, f"{_named(key)}: {each}") for each in beyond_reach(new, after, will_be, file))
    yield from _through_boxes(new, estate, after, revision)
    yield from _through_queues(old, estate, revision)
    yield from _through_mail(estate, after, revision)


def may_repeat(scope: Scope, estate: Definitions, key: Key, definition: Any) -> bool:
    """Whether it is not the scope's own, but is as it stands. Many a team's JIL repeats the machines that it shares."""
    was = estate.of_kind(key[0]).get(key[1])
    if was is None or definition is None or _is_own(scope, key, was):
        return False
    return (key[0] == "statements" or scope.may_read(*key)) and not changed_keys(definition, was)


def _is_own(scope: Scope, key: Key, definition: Any) -> bool:
    """A list of `notify` rules goes with the channels that it names."""
    if isinstance(definition, Rules):
        return all(scope.has_alone("channels", name) for rule in definition.rules for name in rule.to)
    return scope.has_alone(*key)


def _not_own(scope: Scope, key: Key, definition: Any) -> str:
    if isinstance(definition, Rules):
        names = (name for rule in definition.rules for name in rule.to if not scope.has_alone("channels", name))
        return f"the notify rules of {key[1]} are not the team's own: {scope.lacks('channels', next(names))}"
    if key[0] == "installation":
        return f"the installation's {key[1]} applies to every team, so no team may change it"
    return scope.lacks(*key)


def _not_to_be_edited(scope: Scope, estate: Definitions, load: Load) -> Iterator[Fault]:
    """Even where nothing would change, as the answer would tell what the definition is."""
    keys = [(kind, name) for kind in KINDS for name in (*load.definitions.of_kind(kind), *load.origins.get(kind, ()))]
    keys += [(kind, update.name) for update in load.updates for kind in update.kinds]
    keys += [("jobs", deletion.job) for deletion in load.deletions]
    for key in dict.fromkeys(keys):
        was, said = estate.of_kind(key[0]).get(key[1]), load.definitions.of_kind(key[0]).get(key[1])
        if was is not None and not _is_own(scope, key, was) and not may_repeat(scope, estate, key, said):
            yield key, _not_own(scope, key, was)


def _own_part(scope: Scope, estate: Definitions, past: Past) -> Past:
    """A rollback restores only what is the scope's own, both as it is and as it was."""
    then = Scope(Ownership(estate.teams, estate.jobs | past.definitions.jobs), scope.teams)

    def is_own(kind: str, name: str) -> bool:
        sides = ((scope, estate.of_kind(kind)), (then, past.definitions.of_kind(kind)))
        return kind != "teams" and all(_is_own(by, (kind, name), each[name]) for by, each in sides if name in each)

    put = {(kind, name): each for kind, named in past.definitions for name, each in named.items() if is_own(kind, name)}
    absent = tuple(key for key in past.absent if is_own(*key))
    is_partial = len(put) + len(absent) < sum(len(named) for _, named in past.definitions) + len(past.absent)
    moves = tuple(move for move in past.moves if is_own(move.kind, move.name))
    return past.model_copy(
        update={"definitions": Definitions.of(put), "absent": absent, "moves": moves, "is_partial": is_partial}
    )


def _without_shared(scope: Scope, estate: Definitions, load: Load) -> Load:
    """So that what it only repeats stays with its source."""
    origins = {
        kind: {
            name: at
            for name, at in places.items()
            if not may_repeat(scope, estate, (kind, name), load.definitions.of_kind(kind).get(name))
        }
        for kind, places in load.origins.items()
        if kind in KINDS
    }
    return load.model_copy(update={"origins": origins})


def _through_boxes(scope: Scope, before: Definitions, after: Definitions, revision: Revision) -> Iterator[Fault]:
    """A box decides when its members run, and hands its parameters and its queue down to them."""
    boxes = [name for name, job in revision.put.jobs.items() if job.is_box and name in before.jobs]
    members = members_by_box(after.jobs) if boxes else {}
    for box in boxes:
        is_requeued = (before.jobs[box].queue, before.jobs[box].box) != (after.jobs[box].queue, after.jobs[box].box)
        for name in sorted(with_contents(members, box) - revision.put.jobs.keys()):
            if not scope.has_alone("jobs", name):
                yield ("jobs", box), f"box {box} holds {name}, and {scope.lacks('jobs', name)}"
            elif is_requeued and not after.jobs[name].is_box:
                faults = of_machines(scope, after, after.jobs[name])
                yield from ((("jobs", box), f"box {box} holds {name}: {each}") for each in faults)


def _through_queues(scope: Scope, estate: Definitions, revision: Revision) -> Iterator[Fault]:
    """Whoever defines a queue or a resource says on which agents its jobs run, with their secrets and tokens."""
    keys = {(kind, name) for kind in ("queues", "resources") for name in revision.put.of_kind(kind)}
    keys |= {(kind, name) for kind in ("queues", "resources") for name in revision.removed.get(kind, ())}
    for name, job in estate.jobs.items() if keys else ():
        used = [("queues", each) for each in (job.queue, job.agent, *job.agents) if each]
        for key in keys.intersection([*used, *(("resources", each) for each in job.resources)]):
            if not scope.has_alone("jobs", name):
                yield key, f"{_named(key)} says where {name} runs, and {scope.lacks('jobs', name)}"
    for name, chain in estate.chains.items() if keys else ():
        if (key := ("queues", chain.queue or "")) in keys and not scope.has_alone("chains", name):
            yield key, f"{_named(key)} says where chain {name} runs, and {scope.lacks('chains', name)}"


def _through_mail(before: Definitions, after: Definitions, revision: Revision) -> Iterator[Fault]:
    old, new = jobs_mail_channel(before.channels), jobs_mail_channel(after.channels)
    for name in (*revision.put.channels, *revision.removed.get("channels", ())):
        is_mail = any(name in each.channels and each.channels[name].email for each in (before, after))
        if is_mail and (old != new or name == new):
            message = f"it would change how every team's jobs send mail: an admin must define the channel {JOBS_MAIL}"
            yield ("channels", name), f"channel {name}: {message}"


def _origins_in(load: Load) -> dict[Key, Origin]:
    found = {("jobs", deletion.job): deletion.origin for deletion in load.deletions}
    found |= {(kind, update.name): update.origin for update in load.updates for kind in update.kinds}
    return found | {(kind, name): at for kind, places in load.origins.items() for name, at in places.items()}


def _refuse(faults: Iterable[Fault], origins: Mapping[Key, Origin]) -> None:
    lines = [
        f"{origins[key].file}:{origins[key].line}: {reason}" if key in origins else reason
        for key, reason in islice(faults, _NAMED + 1)
    ]
    if lines:
        raise Forbidden("\n".join([*dict.fromkeys(lines[:_NAMED]), *["and more"] * (len(lines) > _NAMED)]))


def _named(key: Key) -> str:
    return f"{key[0].removesuffix('s')} {key[1]}"
