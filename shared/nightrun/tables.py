"""Rows in memory that remember what changed, so that rules need no SQL."""

from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

Key = TypeVar("Key")
Row = TypeVar("Row")


class Table(Mapping[Key, Row]):
    """Mirrors the database table of the same name, whose columns are the row's fields."""

    def __init__(self, name: str, row_type: type[Row], *key: str, loaded: str = "true") -> None:
        """`loaded` is an SQL predicate for the rows that decisions need; the rest is history."""
        self.name, self.key_columns, self.loaded = name, key, loaded
        self.row_type: Any = row_type
        self.key_of: Callable[[Row], Any] = attrgetter(*key)
        self.rows: dict[Key, Row] = {}
        self.written: dict[Key, Row] = {}
        self.deleted: dict[Key, Row] = {}

    def __getitem__(self, key: Key) -> Row:
        return self.rows[key]

    def __contains__(self, key: object) -> bool:
        return key in self.rows

    def __iter__(self) -> Iterator[Key]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    if not TYPE_CHECKING:  # As `Mapping` has them, but several times as quick.

        def get(self, key, default=None):
            return self.rows.get(key, default)

        def values(self):
            return self.rows.values()

        def items(self):
            return self.rows.items()

    def put(self, row: Row) -> Row:
        """Adds a row, or notes that it has changed. It is stored as it stands at the end of the batch."""
        key = self.key_of(row)
        self.rows[key] = self.written[key] = row
        self.deleted.pop(key, None)
        return row

    def archive(self, row: Row) -> None:
        """Stores a row as history, and keeps it in memory no longer."""
        del self.rows[self.key_of(self.put(row))]

    def delete(self, key: Key) -> None:
        if key in self.rows:
            self.deleted[key] = self.rows.pop(key)
            self.written.pop(key, None)

    def mark_stored(self) -> None:
        self.written, self.deleted = {}, {}


class Change(NamedTuple):
    old: Any
    """None for a row that is new, as `new` is for one that has gone."""
    new: Any

    @property
    def row(self) -> Any:
        return self.new or self.old


Changes = dict[str, list[Change]]
"""By table. One that has not changed is left out."""
