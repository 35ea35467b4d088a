"""Narrows a list of jobs by box, application and group."""

import fnmatch
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from nightrun.reports.filters import FilterValues
from nightrun_queries.graphs.outline import Outline

MAX_BOXES, MAX_LABELS = 50, 1000


class JobFilter(NamedTuple):
    box: str = ""
    application: str = ""
    group: str = ""

    def jobs_in(self, outline: Outline) -> set[str] | None:
        """None stands for all."""
        chosen = []
        if self.box:
            chosen.append(_inside(outline, self.box))
        if self.application:
            chosen.append(_labelled(outline, "application", self.application))
        if self.group:
            chosen.append(_labelled(outline, "group", self.group))
        return set.intersection(*chosen) if chosen else None


def boxes_like(outline: Outline, text: str) -> list[str]:
    """Those whose names hold the text, in any case. It may have `*` and `?`."""
    pattern = re.compile(fnmatch.translate(f"*{text.strip().replace('[', '[[]')}*"), re.IGNORECASE)
    return [name for name, entry in outline.jobs.items() if entry.is_box and pattern.match(name)]


def boxes_meant(outline: Outline, text: str) -> list[str]:
    """A whole name means that box alone, although it may be a part of other names."""
    found, text = boxes_like(outline, text), text.strip()
    return [text] if text in found else [name for name in found if name.casefold() == text.casefold()] or found


def filter_values(outline: Outline, box: str, among: Iterable[str] | None = None) -> FilterValues:
    """The labels are those of the jobs `among`, or of all."""
    entries = outline.jobs.values() if among is None else [outline.jobs[name] for name in among]
    return FilterValues(
        boxes=_listed(boxes_like(outline, box))[:MAX_BOXES],
        applications=_listed(entry.application for entry in entries)[:MAX_LABELS],
        groups=_listed(entry.group for entry in entries)[:MAX_LABELS],
    )


def _listed(values: Iterable[str | None]) -> list[str]:
    return sorted(filter(None, set(values)), key=lambda value: (value.casefold(), value))


def _inside(outline: Outline, text: str) -> set[str]:
    return {name for box in boxes_meant(outline, text) for name in outline.within(box) if name != box}


def _labelled(outline: Outline, label: Literal["application", "group"], value: str) -> set[str]:
    """A job without the label has that of the nearest box around it that has one."""
    found = set()
    pending = [name for name, entry in outline.jobs.items() if getattr(entry, label) == value]
    while pending:
        found.add(name := pending.pop())
        pending += (each for each in outline.members.get(name, ()) if not getattr(outline.jobs[each], label))
    return found
