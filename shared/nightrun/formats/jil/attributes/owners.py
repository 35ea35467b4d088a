"""Warns of an owner that is commented out, as `autorep -q` prints it for all but AutoSys's superusers."""

import re
from collections.abc import Iterable, Iterator

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Place
from nightrun.formats.jil.keywords import SUBCOMMANDS
from nightrun.formats.jil.pairs import Pair

COMMENTED_OWNER = "commented-owner"
_COMMENTED = re.compile(r"[#\s]*(owner|insert_job|update_job)\s*:\s*(\S+)", re.IGNORECASE)
_OUTCOMES = {
    "insert_job": "it will not run as {} but as its agent's default owner or own account, or fail to start",
    "update_job": "it keeps the owner that it has, which may not be {}",
}
_TELLING = SUBCOMMANDS | {"job_type", "owner"}


class CommentedOwners:
    def __init__(self) -> None:
        self._pairs: list[Pair] = []

    def note_comment(self, text: str, place: Place) -> None:
        if found := _COMMENTED.match(text):
            self._pairs.append(Pair(f"#{found[1].lower()}", found[2], place))

    def watch(self, pairs: Iterable[Pair], findings: Findings) -> Iterator[Pair]:
        """Passes the pairs on, and warns after the last."""
        telling: list[Pair] = []
        for pair in pairs:
            if pair.key in _TELLING:
                telling.append(pair)
            yield pair
        if self._pairs:
            self._warn(telling, findings)

    def _warn(self, telling: list[Pair], findings: Findings) -> None:
        heads: list[Pair] = []
        needs_none: set[str] = set()
        for pair in telling:
            if pair.key in SUBCOMMANDS:
                heads.append(pair)
            elif heads and _needs_no_owner(pair):
                needs_none.add(heads[-1].value)
        job: Pair | None = None
        for pair in sorted([*heads, *self._pairs], key=lambda pair: pair.place.line):
            if pair.key != "#owner":
                job = pair if pair.key in _OUTCOMES and pair.value not in needs_none else None
            elif job:
                message = f"job {job.value}: its owner is commented out, so {_OUTCOMES[job.key].format(pair.value)}"
                findings.warning(pair.place, COMMENTED_OWNER, message)


def _needs_no_owner(pair: Pair) -> bool:
    if pair.key == "job_type":
        return pair.value.strip('"').upper() in ("B", "BOX")
    return pair.key == "owner" and bool(pair.value.strip('"'))
