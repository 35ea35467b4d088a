"""What one caller may read, act on and edit."""

import asyncio
from collections import ChainMap
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from nightrun.errors import Forbidden, NotFound, Refused
from nightrun.formats.jil.writer import KINDS as JIL_KINDS
from nightrun.model.channel_masks import masked
from nightrun.model.channels import Channel, Rules
from nightrun.model.kept_masks import hide_secrets
from nightrun.model.patterns import is_pattern, matching, no_such_job
from nightrun.model.rights import Rights
from nightrun.rights.commands import EVERYONES, MISSING, Subject
from nightrun.rights.history import may_read_definition
from nightrun.rights.ownership import Ownership, Scope
from nightrun.runtime.postgres.database import Pool
from nightrun_queries.graphs.outline import Entry, LiveOutline, Outline
from nightrun_queries.teams import read_teams

Body = dict[str, Any]
"""A definition as it is stored."""


class Sight:
    def __init__(self, rights: Rights, ownership: Ownership, outline: Outline) -> None:
        self.rights, self.outline = rights, outline
        self.reads = Scope.of(rights, "viewer", ownership)
        self.acts = Scope.of(rights, "operator", ownership)
        self.edits = Scope.of(rights, "editor", ownership)
        self._own = Scope(ownership, frozenset(rights.teams))
        self._boxes_acted_on: dict[str, bool] = {}
        self._heard: dict[tuple[str, str | None, str | None], bool] = {}

    @property
    def is_limited(self) -> bool:
        return not self.reads.is_everything

    async def own_jobs(self) -> frozenset[str]:
        """Those of the caller's teams, whatever else the caller may read."""
        return await asyncio.to_thread(lambda: self._own.jobs)

    def without_jobs(self) -> Scope:
        """`reads`, for names of other kinds. It is small enough to be sent to another process."""
        return Scope(Ownership(self.reads.ownership.teams, {}), self.reads.teams)

    def hears_of(self, job: str, chain: str | None = None, agent: str | None = None) -> bool:
        """`job` may be an order, as `CHAIN,ID`."""
        if "," in job:
            return self.reads.has("orders", job)
        if job not in self.outline.jobs:
            return self.reads.hears_of(job, chain, agent)
        if (found := self._heard.get(key := (job, chain, agent))) is None:
            found = self._heard[key] = self.reads.hears_of(job, chain, agent)
        return found

    def may_act_on(self, job: str) -> bool:
        """What is done to a box is done to the jobs in it."""
        if self.acts.is_everything or job not in self.outline.members:
            return self.acts.has("jobs", job)
        if job not in self._boxes_acted_on:
            self._boxes_acted_on[job] = all(self.acts.has("jobs", each) for each in self.outline.within(job))
        return self._boxes_acted_on[job]

    def require(self, kind: str, name: str) -> None:
        if self.reads.may_read(kind, name):
            return
        if kind == "jobs" and name not in self.outline.jobs:
            raise no_such_job(name, self.outline.jobs)
        raise Forbidden(self.reads.lacks(kind, name))

    def require_subjects(self, subjects: Iterable[Subject]) -> None:
        """Of a command, with all that its patterns match and its boxes hold."""
        for kind, name in subjects if self.is_limited else ():
            if kind == MISSING:
                raise NotFound(name)
            if (kind, name) == EVERYONES:
                raise Forbidden("that concerns the whole installation, so it is not for a team's token")
            if kind == "units":
                self.require("resources", name.partition("/")[0])
            elif kind != "jobs":
                self.require(kind, name)
            else:
                for job in (each for named in self.jobs_meant(name) for each in self.outline.within(named)):
                    self.require(kind, job)

    def covers(self, subjects: Iterable[Subject]) -> bool:
        try:
            self.require_subjects(subjects)
        except Refused:
            return False
        return True

    def jobs_meant(self, reference: str) -> list[str]:
        return matching(reference, self.outline.jobs) if is_pattern(reference) else [reference]

    def may_read(self, kind: str, name: str, body: Body) -> bool:
        rules = Rules.model_validate(body) if kind == "notify" and self.is_limited else None
        return may_read_definition(self.reads, kind, name, rules)

    def may_load(self, kind: str, name: str, body: Body) -> bool:
        """Whether a file may hold it, as it is shown."""
        if kind == "notify":
            rules = Rules.model_validate(body).rules
            return all(self.edits.has_alone("channels", each) for rule in rules for each in rule.to)
        if self.edits.has_alone(kind, name):
            return True
        return self.edits.may_read(kind, name) and self.masked(kind, name, deepcopy(body)) == body

    def was_own(self, job: str, body: Body) -> bool:
        """An earlier definition may have had another team's box or group."""
        labels, now = body.get("labels", {}), self.reads.ownership
        then = Entry(job, body.get("box"), application=labels.get("application"), group=labels.get("group"))
        jobs = ChainMap[str, Entry]({job: then}, self.outline.jobs)
        return Scope(Ownership(now.teams, jobs), self.reads.teams).has("jobs", job)

    def masked(self, kind: str, name: str, body: Body) -> Body:
        """Whole for whoever may edit it, and for others without what could be a password."""
        if self.edits.has_alone(kind, name):
            return body
        if kind == "channels":
            return masked(Channel.model_validate(body)).model_dump(mode="json", exclude_defaults=True)
        return hide_secrets(body) if kind in JIL_KINDS else body


class Sights:
    """Keeps what it has worked out until the definitions change. A caller with no team needs none of it."""

    def __init__(self, pool: Pool, outline: LiveOutline) -> None:
        self._pool, self._live = pool, outline
        self._nothing = Ownership({}, {}), Outline(())
        self._known = self._nothing
        self._kept: dict[str, Sight] = {}

    async def of(self, rights: Rights) -> Sight:
        if not rights.teams:
            return Sight(rights, *self._nothing)
        if (outline := await self._live.current()) is not self._known[1]:
            self._known, self._kept = (Ownership(await read_teams(self._pool), outline.jobs), outline), {}
        if (key := rights.model_dump_json()) not in self._kept:
            self._kept[key] = Sight(rights, *self._known)
        return self._kept[key]
