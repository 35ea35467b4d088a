"""What a step's formulas ask of the steps around it."""

from collections.abc import Iterator
from typing import Any

from nightrun.model.chain import GIVE_VALUES
from nightrun.model.formulas.parser import parse, substituted

_Step = dict[str, Any]
_ONE = ("when", "fail", "prompt")
_SEVERAL = ("arguments", "env", "result")


def count_catches(step: _Step, formula: str) -> None:
    """Puts the formula in place of `catchCount`, which depends on where the step stands."""
    for holder, key in _places(step):
        if "catchCount" in holder[key]:
            holder[key] = substituted(holder[key], lambda found: formula if found.name == "js7CatchCount" else None)


def remember_values(steps: dict[str, _Step], labeled: set[str], reasons: list[str]) -> None:
    """Marks the steps whose values `variable()` recalls. `labeled` are the steps that have their label as name."""
    formulas = (holder[key] for step in steps.values() for holder, key in _places(step))
    recalls = {each for formula in formulas if "variable" in formula for each in parse(formula).recalls}
    for name, step in steps.items() if recalls else ():
        wanted = {("job", step.get("job", "").rpartition("/")[2]), *[("label", name)] * (name in labeled)}
        if step.keys() & GIVE_VALUES and wanted & recalls:
            step["remember"] = True
    for kind, name in sorted(recalls):
        if kind == "label" and name not in labeled:
            reasons.append(f"variable() with the label {name[:255]}, which is not its step's name, is not supported")


def _places(step: _Step) -> Iterator[tuple[dict[str, str], str]]:
    yield from ((step, key) for key in (*_ONE, "sleep") if key in step)
    yield from (
        (step["for_each"], key) for key in ("in", "params", "id") if "(" in step.get("for_each", {}).get(key, "")
    )
    for holder in (*(step[key] for key in _SEVERAL if key in step), step.get("order", {}).get("params", {})):
        yield from ((holder, key) for key in holder)
