"""Whose each definition is. `apply --prune` removes only its own source's, and takes over no other's.

A source is the name given with `--source`, or else the absolute path that was applied.
"""

import shlex
from collections import Counter
from collections.abc import Mapping
from functools import cache

from nightrun.model.estate import Load, Origin

Key = tuple[str, str]
"""A definition's kind and name."""
_NAMED = 5


class Sources:
    """Of one load."""

    def __init__(self, load: Load, name: str | None, stored: Mapping[Key, Origin]) -> None:
        self._stored = stored
        self._name = name and (name.rstrip("/") or "/")
        self._own = (self._name,) if self._name else load.paths
        self._path_of = cache(lambda file: next((path for path in load.paths if _is_in(file, path)), None))
        self._owned: dict[tuple[str, str | None], bool] = {}
        self._taken: Counter[str] = Counter()
        """How many definitions the load takes from each other source."""
        self.origins = {
            kind: {name: self.claim((kind, name), at) for name, at in origins.items()}
            for kind, origins in load.origins.items()
        }
        """The load's, each with its source."""

    def owned(self) -> list[Key]:
        return [key for key, at in self._stored.items() if self.owns(at)]

    def owns(self, at: Origin) -> bool:
        """A path's definitions are also those of each file and folder in it."""
        if (known := self._owned.get((at.file, at.source))) is None:
            place = at.file if at.source is None or _is_in(at.file, at.source) else at.source
            known = self._owned[at.file, at.source] = any(at.source == own or _is_in(place, own) for own in self._own)
        return known

    def refusal_to_prune(self) -> str | None:
        if not self._taken:
            return None
        first = shlex.quote(self._taken.most_common(1)[0][0])
        return (
            f"nothing was loaded: these files would take over {self._whose()}, and --prune would leave the rest "
            f"of that source running. If they replace all of it, give --source {first}; "
            "to take over only these definitions, apply them once without --prune"
        )

    def remark(self) -> str:
        """What follows the summary in the reply."""
        if not self._taken:
            return ""
        return f"; takes over {self._whose()}. What these files do not define stays loaded"

    def claim(self, key: Key, at: Origin) -> Origin:
        if not self._own:
            return at  # `jil` edits definitions, and leaves each with its source.
        source, old = self._name or self._path_of(at.file), self._stored.get(key)
        if old and source and (old.file, old.line, old.source) == (at.file, at.line, source):
            return old
        if old and old.source and not self._name and _is_in(old.file, old.source) and _is_in(at.file, old.source):
            # One file of a folder is applied, and stays a part of it.
            source = source if source and _is_in(old.source, source) else old.source
        elif old and not self.owns(old) and key[0] != "statements":  # Each team may declare the same instance.
            self._taken[old.source or self._folder_of(old.file, at.file)] += 1
        return Origin(file=at.file, line=at.line, source=source)

    def _folder_of(self, old: str, new: str) -> str:
        """Where no source is recorded, and the files lie alike in two folders, it is the old folder."""
        within = new.removeprefix(self._path_of(new) or new)
        return old.removesuffix(within) or old

    def _whose(self) -> str:
        counts = self._taken.most_common()
        named = [f"{count:,} definition{'s' * (count > 1)} of source {source}" for source, count in counts[:_NAMED]]
        return ", ".join(named) + (f" and those of {len(counts) - _NAMED:,} more" if counts[_NAMED:] else "")


def _is_in(path: str, folder: str) -> bool:
    return path == folder or (folder.startswith("/") and path.startswith(folder.rstrip("/") + "/"))
