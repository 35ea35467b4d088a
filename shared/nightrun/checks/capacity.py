"""Requests that could never be granted."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from nightrun.checks.box_deadlocks import deadlocked_boxes
from nightrun.errors import did_you_mean
from nightrun.model.capacity import Resource, listed_as, sites
from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.job import Job
from nightrun.model.nesting import boxes_around

_SUGGESTION_BUDGET = 30_000
"""Names compared in one check."""

Subject = tuple[str, str]
"""A definition's kind and name."""


class _Misfit(NamedTuple):
    message: str
    involves: tuple[Subject, ...]
    """Beside the job. The first of them that was just loaded takes the blame if the job was not."""
    code: str = "never-fits"


def check_capacity(
    definitions: Definitions, origins: Mapping[str, Mapping[str, Origin]], boxes: Mapping[str, Job], *, whole: bool
) -> list[Problem]:
    check = _Check(definitions, origins, boxes, whole)
    problems: list[Problem] = []
    for name, job in check.affected().items():
        if job.needs_capacity or job.load or job.box in check.boxes_with_resources:
            problems += check.undefined(name, job)
            for misfit in check.misfits(job):
                problems += check.report(name, misfit, "error")
    for cycle in deadlocked_boxes(definitions.jobs, boxes):
        waits = "; ".join(f"{w.member} in {w.box} needs lock {w.lock}, which box {w.holder} holds" for w in cycle)
        involved = tuple(("jobs", name) for wait in cycle for name in (wait.member, wait.box))
        misfit = _Misfit(f"boxes could wait for each other for ever: {waits}", involved, "deadlock")
        problems += check.report(cycle[0].box, misfit, "error")
    return problems


class _Check:
    def __init__(
        self,
        definitions: Definitions,
        origins: Mapping[str, Mapping[str, Origin]],
        boxes: Mapping[str, Job],
        whole: bool,
    ) -> None:
        self.estate, self.origins, self.whole = definitions, origins, whole
        self.budget = _SUGGESTION_BUDGET
        self.agents = {name.casefold(): name for name in definitions.agents}
        self.boxes_with_resources = {name for name, job in boxes.items() if job.resources}
        self.misfits_of_machines: dict[tuple[object, ...], list[_Misfit]] = {}
        """By all that decides them, as many jobs may share a queue of many agents."""

    def affected(self) -> Mapping[str, Job]:
        """The jobs for whose misfits this load could take the blame."""
        jobs = self.estate.jobs
        if any(self.origins.get(kind) for kind in ("agents", "locks", "queues", "resources")):
            return jobs
        loaded = {name: jobs[name] for name in self.origins.get("jobs", ()) if name in jobs}
        return jobs if any(job.is_box for job in loaded.values()) else loaded

    def report(self, job: str, misfit: _Misfit, severity: Literal["error", "warning"]) -> Iterator[Problem]:
        for kind, name in (("jobs", job), *misfit.involves):
            if at := self.origins.get(kind, {}).get(name):
                message = f"job {job}: {misfit.message}"
                yield Problem(file=at.file, line=at.line, severity=severity, code=misfit.code, message=message)
                return

    def undefined(self, name: str, job: Job) -> Iterator[Problem]:
        if name not in self.origins.get("jobs", ()):
            return
        named = {"lock": (*job.locks, *job.shared_locks), "queue": filter(None, [job.queue]), "resource": job.resources}
        for noun, names in named.items():
            known = self.estate.of_kind(f"{noun}s")
            for absent in (
                each for each in names if each not in known and each not in self.origins.get(f"{noun}s", ())
            ):
                self.budget -= len(known)
                how = "is not defined, so the job will wait" if self.whole else "is not in these files"
                message = f"{noun} {absent} {how}{did_you_mean(absent, known) if self.budget >= 0 else ''}"
                yield from self.report(name, _Misfit(message, (), f"undefined-{noun}"), "warning")

    def misfits(self, job: Job) -> Iterator[_Misfit]:
        boxes = boxes_around(job, self.estate.jobs.get)
        yield from self._of_locks(job, boxes)
        for name in job.resources:
            if resource := self.estate.resources.get(name):
                yield from self._of_resource(job, boxes, name, resource)
        if not job.is_box:
            needs = job.agent, job.agents, job.queue, tuple(job.resources.items()), job.load, job.load_check, *boxes
            if needs not in self.misfits_of_machines:
                self.misfits_of_machines[needs] = list(self._of_machines(job, boxes))
            yield from self.misfits_of_machines[needs]

    def _of_locks(self, job: Job, boxes: dict[str, Job]) -> Iterator[_Misfit]:
        for name in (*job.locks, *job.shared_locks):
            holding = [box for box, held in boxes.items() if name in held.locks or name in held.shared_locks]
            involves = (("locks", name), *(("jobs", box) for box in holding))
            cap = self.estate.locks[name].max_shared if name in self.estate.locks else None
            conflicts = name in job.locks or any(name in boxes[box].locks for box in holding)
            if holding and (conflicts or (cap is not None and len(holding) >= cap)):
                yield _Misfit(f"it needs lock {name}, which its own box {holding[0]} holds", involves)

    def _of_resource(self, job: Job, boxes: dict[str, Job], name: str, resource: Resource) -> Iterator[_Misfit]:
        if resource.per_agent and job.is_box:
            yield _Misfit(f"a box runs on no agent, so it cannot take {name}", (("resources", name),))
        if (size := len(resource.units) or resource.amount) is None:
            return
        holding = [box for box in boxes if name in boxes[box].resources and resource.kind != "threshold"]
        involves = (("resources", name), *(("jobs", box) for box in holding))
        asked, held = _asked(job, name, size), sum(_asked(boxes[box], name, size) for box in holding)
        if asked + held > size:
            of_box = f", and its own box {holding[0]} holds {held}" if holding else ""
            yield _Misfit(f"it needs {asked} of resource {name}, which has {size}{of_box}", involves)

    def _of_machines(self, job: Job, boxes: dict[str, Job]) -> Iterator[_Misfit]:
        named = (job.agent,) if job.agent else job.agents
        queue = next((each.queue for each in (job, *boxes.values()) if each.queue), None)
        wanted = dict.fromkeys(name for each in (job, *boxes.values()) for name in each.resources)
        local = {name: found for name in wanted if (found := self.estate.resources.get(name)) and found.offered_by}
        machines = [site.machine for site in sites(named, queue, self.estate.queues.get)]
        if not self.whole and any(self._may_be_loaded(name) for name in (*named, queue)):
            return
        involves = [("queues", name) for name in (*named, queue) if name] + [("resources", name) for name in local]
        involves += [("jobs", box) for box in boxes]
        if named and not machines:
            yield _Misfit(f"{' or '.join(named)} is no provider of queue {queue}", tuple(involves))
            return
        if not machines and queue and queue not in self.estate.queues:
            return
        machines = machines or [*next((found.offered_by for found in local.values()), ["localhost"])]
        lacks = [self._lack(job, machine, local) for machine in machines]
        if all(lacks):
            involves[:0] = [("agents", self.agents.get(machine.casefold(), "")) for machine in machines]
            yield _Misfit("no agent can run it: " + "; ".join(map(str, lacks[:5])), tuple(involves))

    def _may_be_loaded(self, name: str | None) -> bool:
        """Whether a name could be that of a pool or queue from other files."""
        return bool(name and name not in self.estate.queues and name.casefold() not in self.agents)

    def _lack(self, job: Job, machine: str, local: dict[str, Resource]) -> str | None:
        for name, resource in local.items():
            if (offer := listed_as(machine, resource.offered_by)) is None:
                return f"{machine} does not offer resource {name}"
            size = resource.per_agent.get(offer)
            if size is not None and name in job.resources and _asked(job, name, size) > size:
                return f"{machine} has only {size} of resource {name}"
        agent = self.estate.agents.get(self.agents.get(machine.casefold(), ""))
        if agent and agent.max_load is not None and job.load_check and job.load > agent.max_load:
            return f"its load of {job.load} is above the max_load of {machine}, {agent.max_load}"
        return None


def _asked(job: Job, resource: str, size: int) -> int:
    asked = job.resources[resource]
    return max(size, 1) if asked == "all" else asked
