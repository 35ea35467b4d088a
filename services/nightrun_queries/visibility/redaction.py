"""Takes out of a report what its reader may not see. Of what is not the reader's own, only the listed fields stay."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import AwareDatetime, BaseModel, TypeAdapter
from pydantic_core import from_json, to_json, to_jsonable_python

from nightrun.errors import Forbidden
from nightrun.rights.quotes import without_quotes
from nightrun_queries.visibility.sight import Sight

Test = Callable[[Any, Sight], bool]
Changes = dict[str, Any]

_SENTENCES = frozenset({"message", "cause", "late", "waits_for"})
_PLAIN: Any = (str, int, float, NoneType, date, AwareDatetime)
_LEFT_OUT: Any = object()


@dataclass(frozen=True)
class View:
    """How one class of report is shown."""

    is_own: Test | None = None
    """With None, it goes with the report around it."""
    public: str | None = ""
    """The fields that anybody sees, between spaces. With None, one that is not the reader's is left out of its list."""
    mend: Callable[[Any, Sight, bool], Changes] | None = None
    """Is given the report as it was, and whether it is the reader's. Gives new values for some fields."""
    may_act: Test | None = None
    """Sets `read_only`."""


class Redactor:
    def __init__(self, views: Mapping[type, View], sight: Sight) -> None:
        self._views, self._sight = views, sight

    def shown(self, answer: Any, *, is_own: bool = False) -> Any:
        """`is_own` is for a report that does not say itself what it is about."""
        if (found := self._value(answer, is_own)) is _LEFT_OUT:
            teams = ", ".join(self._sight.rights.teams)
            raise Forbidden(f"that does not belong to team {teams}, so this token may not read it")
        return found

    def shown_json(self, body: bytes, kind: Any, *, is_own: bool = False) -> bytes:
        """As `shown`, for the JSON of an answer of this type. Rows that anybody may see whole stay as they are."""
        row: Any = get_args(kind)[0] if get_origin(kind) is list else None
        if (harmless := _harmless(row, self._views[row]) if row in self._views else None) is None:
            adapter = _adapter(kind)
            return adapter.dump_json(self.shown(adapter.validate_json(body), is_own=is_own), by_alias=True)
        rows, adapter = from_json(body) if harmless else [], _adapter(row)
        telling = [place for place, each in enumerate(rows) if not each.items() >= harmless.items()]
        for place in telling:
            rows[place] = self.shown(adapter.validate_json(to_json(rows[place])), is_own=is_own)
        return to_json(rows, by_alias=True) if telling else body

    def _value(self, value: Any, is_own: bool) -> Any:
        if isinstance(value, BaseModel):
            return self._report(value, is_own)
        if type(value) in (list, tuple):
            return type(value)(shown for each in value if (shown := self._value(each, is_own)) is not _LEFT_OUT)
        if type(value) is dict:
            return {key: shown for key, each in value.items() if (shown := self._value(each, is_own)) is not _LEFT_OUT}
        return value

    def _report(self, report: BaseModel, is_around_own: bool) -> Any:
        view, sight = self._views.get(type(report), _UNLISTED), self._sight
        is_own = not sight.is_limited or (view.is_own(report, sight) if view.is_own else is_around_own)
        if not is_own and view.public is None:
            return _LEFT_OUT
        fields = vars(report)
        changes = {} if is_own else dict(blanks(type(report), view.public or ""))
        if view.mend:
            changes |= view.mend(report, sight, is_own)
        for name in _to_look_into(type(report)):
            if isinstance(value := changes.get(name, fields[name]), str):
                if name in _SENTENCES and sight.is_limited:
                    changes[name] = without_quotes(value, sight.reads, sight.outline.jobs)
            elif value:
                changes[name] = None if (shown := self._value(value, is_own)) is _LEFT_OUT else shown
        if view.may_act:
            changes["read_only"] = not view.may_act(report, sight)
        return report if changes.items() <= fields.items() else report.model_copy(update=changes)


_UNLISTED = View()
_adapter = cache(TypeAdapter[Any])


@cache
def _harmless(kind: type[BaseModel], view: View) -> dict[str, Any] | None:
    """What a report's JSON has if there is nothing in it to take out or to add. None if that takes more to tell."""
    if view.public is None or view.mend or view.may_act:
        return None
    fields, empty = kind.model_fields, blanks(kind, view.public).copy()
    for name in _to_look_into(kind):
        if fields[name].default not in (None, ()) or empty.setdefault(name, fields[name].default):
            return None
    return {fields[name].serialization_alias or name: to_jsonable_python(value) for name, value in empty.items()}


@cache
def _to_look_into(kind: type[BaseModel]) -> list[str]:
    """All fields but those whose type shows that they hold no sentence and no report."""
    fields = kind.model_fields.items()
    return [name for name, field in fields if name in _SENTENCES or not _is_plain(field.annotation)]


def _is_plain(annotation: Any) -> bool:
    if (origin := get_origin(annotation)) is Annotated:
        return _is_plain(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return all(map(_is_plain, get_args(annotation)))
    return origin is None and isinstance(annotation, type) and issubclass(annotation, _PLAIN)


@cache
def blanks(kind: type[BaseModel], public: str) -> Changes:
    """What stands in for each of the other fields."""
    found = {}
    for name, field in kind.model_fields.items():
        if name in public.split():
            continue
        plain = get_origin(field.annotation) or field.annotation
        if not field.is_required():
            found[name] = field.get_default(call_default_factory=True)
        elif NoneType in get_args(field.annotation) and plain not in (list, tuple, dict):
            found[name] = None
        elif plain in (str, int, float, bool, list, tuple, dict):
            found[name] = plain()
        else:
            raise Forbidden(f"nothing says whether a team may see the {name} of a {kind.__name__}, so it may not")
    return found
