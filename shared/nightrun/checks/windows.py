"""Windows that cannot be worked out, and jobs whose windows never meet."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from nightrun.errors import did_you_mean
from nightrun.model.capacity import sites
from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around, zone_of
from nightrun.model.times.window import Window, WindowReference
from nightrun.model.values import format_duration
from nightrun.rel import is_expression
from nightrun.windows.algebra import Circular, Unusable, Windows
from nightrun.windows.common import DAYS_CHECKED, Use, of_queue, of_site, opens_within

_SUGGESTION_BUDGET = 30_000
"""Names compared in one check."""

Subject = tuple[str, str]
"""A definition's kind and name."""


class _Terms(NamedTuple):
    """All that a job's windows follow from. Many jobs share few of these."""

    window: WindowReference | None
    zone: str | None
    min_open: timedelta
    queue: str | None
    agents: tuple[str, ...]
    is_box: bool


def check_windows(
    definitions: Definitions,
    origins: Mapping[str, Mapping[str, Origin]],
    special: Mapping[str, Job],
    *,
    whole: bool,
    now: datetime,
    zone: str,
) -> list[Problem]:
    check = _Check(definitions, origins, whole, now, zone)
    return [*check.undefined(special), *check.cycles(), *check.never_runs()]


class _Check:
    def __init__(
        self, estate: Definitions, origins: Mapping[str, Mapping[str, Origin]], whole: bool, now: datetime, zone: str
    ) -> None:
        self.estate, self.origins, self.whole, self.now = estate, origins, whole, now
        self.windows = Windows(estate.windows.get, estate.calendars, zone)
        self.budget = _SUGGESTION_BUDGET

    def undefined(self, special: Mapping[str, Job]) -> Iterator[Problem]:
        known = {
            name for kind in ("windows", "calendars") for name in (*self.estate.of_kind(kind), *self._loaded(kind))
        }
        how = "is not defined, so it counts as closed" if self.whole else "is not in these files"
        for subject, reference in self._references(special):
            for name in dict.fromkeys((reference,) if isinstance(reference, str) else reference.names):
                if name not in known and not is_expression(name):
                    self.budget -= len(known)
                    message = f"window {name} {how}{did_you_mean(name, known) if self.budget >= 0 else ''}"
                    yield self._problem(subject, subject, "warning", "undefined-window", message)

    def cycles(self) -> Iterator[Problem]:
        for name in self._loaded("windows"):
            try:
                # Afresh, as depth is counted only through what is not remembered.
                Windows(self.estate.windows.get, self.estate.calendars, "UTC").spans(name, None, (self.now, self.now))
            except Circular as fault:
                yield self._problem(("windows", name), ("windows", name), "error", "window-cycle", str(fault))
            except Unusable:
                continue

    def never_runs(self) -> Iterator[Problem]:
        queues = self.estate.queues.values()
        in_queues = any(queue.window or any(each.window for each in queue.providers.values()) for queue in queues)
        verdicts: dict[_Terms, tuple[str, Subject | None] | None] = {}
        for name, job in self.estate.jobs.items():
            if not (job.window or in_queues):
                continue
            boxes = boxes_around(job, self.estate.jobs.get)
            terms = _terms(job, boxes)
            if terms not in verdicts:
                verdicts[terms] = self._judge(terms)
            if verdict := verdicts[terms]:
                jobs = [("jobs", each) for each in (name, *boxes) if each in self._loaded("jobs")]
                if blamed := next(iter(jobs), verdict[1]):
                    yield self._problem(("jobs", name), blamed, "warning", "never-runs", verdict[0])

    def _judge(self, terms: _Terms) -> tuple[str, Subject | None] | None:
        """What is wrong, and a loaded definition that has a part in it."""
        queue_named = self.estate.queues.get
        common = [Use(terms.window, terms.zone, terms.min_open)] if terms.window else []
        common += of_queue(terms.queue, queue_named(terms.queue)) if terms.queue else ()
        machines = [] if terms.is_box else sites(terms.agents, terms.queue, queue_named)
        ways = [[*common, *of_site(site, queue_named)] for site in machines] or [common]
        try:
            if not all(ways) or opens_within(self.windows, ways, self.now, DAYS_CHECKED):
                return None
        except Unusable:
            return None
        uses = list(dict.fromkeys(use for way in ways for use in way))
        named = ", ".join(map(str, uses[:5])) + (f" and {len(uses) - 5:,} more" if len(uses) > 5 else "")
        fits = f" that leaves its min_open of {format_duration(terms.min_open)}" if terms.min_open else ""
        lack = "have no common opening" if len(uses) > 1 else "has no opening"
        parts = [("queues", name) for name in (terms.queue, *terms.agents) if name]
        parts += [(kind, name) for name in self._names_behind(uses) for kind in ("windows", "calendars")]
        culprit = next((part for part in parts if part[1] in self._loaded(part[0])), None)
        return f"{named} {lack}{fits} in the coming {DAYS_CHECKED} days", culprit

    def _names_behind(self, uses: list[Use]) -> list[str]:
        names: dict[str, None] = {}
        unread = [use.window for use in uses]
        while unread:
            if isinstance(each := unread.pop(), Window):
                unread += each.names
            elif each not in names:
                names[each] = None
                unread += filter(None, [self.estate.windows.get(each)])
        return list(names)

    def _references(self, special: Mapping[str, Job]) -> Iterator[tuple[Subject, WindowReference]]:
        for kind in ("windows", "jobs", "chains", "orders", "queues"):
            defined = self.estate.of_kind(kind)
            for name in special if kind == "jobs" else filter(defined.__contains__, self._loaded(kind)):
                if kind == "windows":
                    yield (kind, name), defined[name]
                    continue
                users = (defined[name], *(defined[name].providers.values() if kind == "queues" else ()))
                yield from (((kind, name), user.window) for user in users if user.window)

    def _loaded(self, kind: str) -> Mapping[str, Origin]:
        return self.origins.get(kind, {})

    def _problem(
        self, about: Subject, blamed: Subject, severity: Literal["error", "warning"], code: str, message: str
    ) -> Problem:
        at, message = self.origins[blamed[0]][blamed[1]], f"{about[0].removesuffix('s')} {about[1]}: {message}"
        return Problem(file=at.file, line=at.line, severity=severity, code=code, message=message)


def _terms(job: Job, boxes: dict[str, Job]) -> _Terms:
    window = None if is_expression(job.window) else job.window
    zone = zone_of(job, boxes.get)
    queue = next((each.queue for each in (job, *boxes.values()) if each.queue), None)
    min_open = job.min_open if window else timedelta(0)
    return _Terms(window, zone, min_open, queue, (job.agent,) if job.agent else job.agents, job.is_box)
