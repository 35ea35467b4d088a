"""Makes out which try a start is for, when a newer scheduler has put in it what this agent does not know."""

from pydantic import BaseModel, ValidationError

from nightrun.messages.agent import Start, TryId
from nightrun_executor.tries import Try


class _Specification(BaseModel):
    job: str
    run: int


class _Start(BaseModel):
    try_id: TryId
    specification: _Specification


def unreadable_start(line: str, error: ValueError) -> tuple[Try, list[str]] | None:
    """With the names of the fields at fault. Their values may be private."""
    kind, _, fields = line.partition(" ")
    if kind != Start.__name__ or not isinstance(error, ValidationError):
        return None
    try:
        start = _Start.model_validate_json(fields)
    except ValidationError:
        return None
    paths = (".".join(map(str, fault["loc"])).removeprefix("specification.") for fault in error.errors())
    return Try(start.try_id, start.specification.job, start.specification.run), sorted(set(paths))
