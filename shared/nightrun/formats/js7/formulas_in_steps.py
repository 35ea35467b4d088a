"""What a step's formulas ask of the steps around it."""

from collections.abc import Iterator
from typing import Any

from nightrun.model.chain import GIVE_VALUES
from nightrun.model.formulas.parser import parse

_Step = dict[str, Any]
_ONE = ("when", "fail", "prompt")
_SEVERAL = ("arguments", "env", "result")


def remember_values(steps: dict[str, _Step]) -> None:
    """Marks the steps whose values `variable()` recalls."""
    formulas = (holder[key] for step in steps.values() for holder, key in _places(step))
    recalls = {each for formula in formulas if "variable" in formula for each in parse(formula).recalls}
    for step in steps.values() if recalls else ():
        wanted = {("job", step.get("job", "").rpartition("/")[2]), ("label", step.get("label"))}
        if step.keys() & GIVE_VALUES and wanted & recalls:
            step["remember"] = True


def _places(step: _Step) -> Iterator[tuple[dict[str, str], str]]:
    yield from ((step, key) for key in (*_ONE, "sleep") if key in step)
    yield from (
        (step["for_each"], key) for key in ("in", "params", "id") if "(" in step.get("for_each", {}).get(key, "")
    )
    for holder in (*(step[key] for key in _SEVERAL if key in step), step.get("order", {}).get("params", {})):
        yield from ((holder, key) for key in holder)
