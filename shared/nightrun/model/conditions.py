"""The condition language: its tree and its canonical text."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}


@dataclass(frozen=True, slots=True)
class JobTest:
    kind: str
    """One of `s f t d n e`."""
    job: str
    look_back: timedelta | None = None
    """None is unlimited. Zero means: since the dependant last ended."""
    comparison: str = "="
    code: int = 0
    """With `comparison`, for `e` alone."""
    instance: str | None = None
    """Another AutoSys installation, as in `job^PRD`."""

    @property
    def subject(self) -> str:
        """The job's name, with its instance. No job here can have a name with `^`."""
        return foreign_name(self.job, self.instance) if self.instance else self.job


@dataclass(frozen=True, slots=True)
class GlobalTest:
    name: str
    comparison: str
    value: str


@dataclass(frozen=True, slots=True)
class Join:
    operator: Literal["&", "|"]
    parts: tuple["Condition", ...]


Test = JobTest | GlobalTest
Condition = Test | Join


def foreign_name(job: str, instance: str) -> str:
    return f"{job}^{instance}"


def tests(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, Join):
        for part in condition.parts:
            yield from tests(part)
    else:
        yield condition


def with_tests(condition: Condition, new: Callable[[Test], Test]) -> Condition:
    if isinstance(condition, Join):
        return Join(condition.operator, tuple(with_tests(part, new) for part in condition.parts))
    return new(condition)


def as_text(condition: Condition) -> str:
    """Text that parses back to the same tree, with brackets wherever `&` and `|` meet."""
    match condition:
        case Join(joiner, parts):
            return f" {joiner} ".join(f"({as_text(p)})" if isinstance(p, Join) else as_text(p) for p in parts)
        case GlobalTest(name, comparison, value):
            return f'v({name}) {comparison} "{value}"'
        case JobTest(kind, job, look_back, comparison, code, instance):
            inside = job.replace(",", "\\,").replace(":", "\\:") + (f"^{instance}" if instance else "")
            if look_back is not None:
                hours, minutes = divmod(look_back // timedelta(minutes=1), 60)
                inside += f",{hours:02}.{minutes:02}" if look_back else ",0"
            return f"{kind}({inside})" + (f" {comparison} {code}" if kind == "e" else "")
