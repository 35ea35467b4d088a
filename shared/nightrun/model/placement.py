"""Where a job's definition lets it run."""

from nightrun.model.capacity import sites
from nightrun.model.estate import Definitions
from nightrun.model.job import DEFAULT_AGENT, Job
from nightrun.model.nesting import boxes_around


def machines_of(job: Job, estate: Definitions) -> list[str]:
    """Its agents, or else its queue's or its box's queue's, or else those that offer its resources."""
    if job.agent and not job.queue and job.agent not in estate.queues:
        return [job.agent]
    if agents := (job.agent,) if job.agent else job.agents:
        found = sites(agents, job.queue, estate.queues.get) or sites(agents, None, estate.queues.get)
        return [site.machine for site in found]
    queues = (each.queue for each in (job, *boxes_around(job, estate.jobs.get).values()))
    if found := sites((), next(filter(None, queues), None), estate.queues.get):
        return [site.machine for site in found]
    resources = filter(None, map(estate.resources.get, job.resources))
    return list(dict.fromkeys(agent for each in resources for agent in each.offered_by)) or [DEFAULT_AGENT]
