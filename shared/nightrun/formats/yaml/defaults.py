"""Lays a file's `defaults` beneath each of its jobs."""

from nightrun.formats.yaml.tree import Mapping
from nightrun.model.job import BOX_ONLY, NO_BOX_DEFAULT, keys_with
from nightrun.model.times.schedule import TRIGGERS

_NOT_FOR_BOXES = frozenset(keys_with(NO_BOX_DEFAULT))
_ONLY_FOR_BOXES = frozenset(keys_with(BOX_ONLY))


def with_defaults(name: str, job: Mapping, defaults: Mapping) -> Mapping:
    left_out = _NOT_FOR_BOXES if str(job.get("type", defaults.get("type"))).lower() == "box" else _ONLY_FOR_BOXES
    if defaults.get("box") == name:
        left_out |= {"box"}
    if job.get("watch"):
        left_out |= {"command"}
    if job.get("agent") or job.get("agents"):
        left_out |= {"agent", "agents"}
    return _merged(job, defaults, left_out)


def _merged(own: Mapping, defaults: Mapping, left_out: frozenset[str] = frozenset()) -> Mapping:
    merged = Mapping()
    for key in own:
        merged.take(own, key)
    for key, default in defaults.items():
        if key in left_out:
            continue
        if key not in own:
            if not _only_completes(key, default):
                merged.take(defaults, key)
        elif isinstance(own[key], Mapping) and isinstance(default, Mapping):
            merged[key] = _merged(own[key], default, _displaced(key, own[key]))
    return merged


def _only_completes(key: str, default: object) -> bool:
    """A default such as `schedule: {zone: ...}` completes the schedules that there are, and makes none."""
    return key == "schedule" and isinstance(default, Mapping) and default.keys().isdisjoint(TRIGGERS)


def _displaced(key: str, own: Mapping) -> frozenset[str]:
    """A job that says when it is due is not also due at the default's times."""
    return frozenset(TRIGGERS if key == "schedule" and not own.keys().isdisjoint(TRIGGERS) else ())
