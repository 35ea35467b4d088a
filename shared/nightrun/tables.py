"""Rows in memory that remember what changed, so that rules need no SQL."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

Key = TypeVar("Key")
Row = TypeVar("Row")


@dataclass(slots=True)
class Touched:
    """The rows that a batch may have changed. Rules change a row in place, and may fail before they `put` it."""

    keys: set[Any] = field(default_factory=set)
    added: set[Any] = field(default_factory=set)
    """Those of `keys` that had no row before."""
    everything: bool = False


class Table(Mapping[Key, Row]):
    """Mirrors the database table of the same name, whose columns are the row's fields."""

    closing: tuple[str, ...] = ()
    """For large rows that are stored first, and archived in a later batch: the only columns that change then."""

    def __init__(self, name: str, row_type: type[Row], *key: str, loaded: str = "true") -> None:
        """`loaded` is an SQL predicate for the rows that decisions need; the rest is history."""
        self.name, self.key_columns, self.loaded = name, key, loaded
        self.row_type: Any = row_type
        self.key_of: Callable[[Row], Any] = attrgetter(*key)
        self.rows: dict[Key, Row] = {}
        self.written: dict[Key, Row] = {}
        self.deleted: dict[Key, Row] = {}
        self.touched: Touched | None = None
        """Only where a batch may have to be undone. It misses what is reached through `rows`, which is for reading."""

    def __getitem__(self, key: Key) -> Row:
        row = self.rows[key]
        if self.touched:
            self.touched.keys.add(key)
        return row

    def __contains__(self, key: object) -> bool:
        return key in self.rows

    def __iter__(self) -> Iterator[Key]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    if not TYPE_CHECKING:  # As `Mapping` has them, but several times as quick.

        def get(self, key, default=None):
            if self.touched and key in self.rows:
                self.touched.keys.add(key)
            return self.rows.get(key, default)

        def values(self):
            if self.touched:
                self.touched.everything = True
            return self.rows.values()

        def items(self):
            if self.touched:
                self.touched.everything = True
            return self.rows.items()

    def put(self, row: Row) -> Row:
        """Adds a row, or notes that it has changed. It is stored as it stands at the end of the batch."""
        key = self.key_of(row)
        if (touched := self.touched) and key not in touched.keys:
            touched.keys.add(key)
            if key not in self.rows:
                touched.added.add(key)
        self.rows[key] = self.written[key] = row
        self.deleted.pop(key, None)
        return row

    def put_new(self, rows: dict[Key, Row]) -> None:
        """As `put` of each, by keys that it has not had in this batch or has deleted."""
        if touched := self.touched:
            touched.added |= rows.keys() - touched.keys
            touched.keys.update(rows)
        self.rows.update(rows)
        self.written.update(rows)
        for key in self.deleted.keys() & rows.keys():
            del self.deleted[key]

    def archive(self, row: Row) -> None:
        """Stores a row as history, and keeps it in memory no longer."""
        del self.rows[self.key_of(self.put(row))]

    def delete(self, key: Key) -> None:
        if key in self.rows:
            if self.touched:
                self.touched.keys.add(key)
            self.deleted[key] = self.rows.pop(key)
            self.written.pop(key, None)

    def mark_stored(self) -> None:
        self.written, self.deleted = {}, {}

    def take_stored(self, stored: Mapping[Key, Row | None]) -> dict[Key, Row | None]:
        """Takes rows as the database has them, None for one that it lacks. Gives what it had in their place."""
        had = {key: self.rows.get(key) for key in stored}
        for key, row in stored.items():
            if row is None:
                self.rows.pop(key, None)
            else:
                self.rows[key] = row
        return had


class Foreseen(NamedTuple):
    """A row as a coming commit is likely to store it."""

    table: Table[Any, Any]
    row: Any
    is_deleted: bool = False


class Change(NamedTuple):
    old: Any
    """None for a row that is new, as `new` is for one that has gone."""
    new: Any

    @property
    def row(self) -> Any:
        return self.new or self.old


Changes = dict[str, list[Change]]
"""By table. One that has not changed is left out."""
Replaced = dict[str, dict[Any, Any]]
"""By table, what `take_stored` gave."""
