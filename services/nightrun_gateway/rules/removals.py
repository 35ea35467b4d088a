"""Which of the definitions that have left a hot folder cannot go yet."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from nightrun.changes.calendar_uses import USER_KINDS, times_used
from nightrun.model.conditions import JobTest
from nightrun.model.estate import Definitions

Key = tuple[str, str]
"""A definition's kind and name."""


def by_kind(keys: Iterable[Key]) -> dict[str, tuple[str, ...]]:
    names: dict[str, list[str]] = {}
    for kind, name in keys:
        names.setdefault(kind, []).append(name)
    return {kind: tuple(some) for kind, some in names.items()}


def still_needed(estate: Definitions, gone: Collection[Key], busy: Mapping[Key, str]) -> dict[Key, str]:
    """Each with the reason."""
    if not (leaving := set(gone)):
        return {}
    kept = {key: busy[key] for key in gone if key in busy}
    pending = [(kind, name) for kind in USER_KINDS for name in estate.of_kind(kind) if (kind, name) not in leaving]
    pending += kept
    while pending:
        user = pending.pop()
        for key, reason in _needs(estate, user, is_kept=user in kept):
            if key in leaving and key not in kept:
                kept[key] = reason
                pending.append(key)
    return kept


def _needs(estate: Definitions, user: Key, is_kept: bool) -> Iterator[tuple[Key, str]]:
    """What is kept for the sake of a run or an order also keeps all without which that could not end."""
    kind, name = user
    yield from ((used, f"{kind.removesuffix('s')} {name} uses it") for used in times_used(estate, kind, name))
    if kind == "chains" and is_kept:
        chain = estate.chains[name]
        yield from ((("jobs", step.job), f"chain {name} needs it") for step in chain.steps.values() if step.job)
        yield from ((("locks", lock), f"chain {name} needs it") for step in chain.steps.values() for lock in step.locks)
        yield from (
            (("boards", each), f"chain {name} needs it") for step in chain.steps.values() for each in step.boards
        )
        yield ("queues", chain.queue or ""), f"chain {name} needs it"
    elif kind == "jobs":
        job = estate.jobs[name]
        yield ("jobs", job.box or ""), f"{name} is in it"
        for test in job.all_tests():
            if isinstance(test, JobTest):
                yield ("jobs", test.subject), f"a condition of {name} names it"
        if is_kept:
            uses = {"locks": (*job.locks, *job.shared_locks), "resources": job.resources, "queues": (job.queue or "",)}
            yield from (((of, used), f"job {name} needs it") for of, names in uses.items() for used in names)
