"""Answers that only AutoSys's commands ask for."""

from nightrun.formats.jil.writer import write_jil
from nightrun.model.estate import Definitions
from nightrun.model.job import Job
from nightrun.model.patterns import no_such_job
from nightrun_locks.rules.ledger import Ledger
from nightrun_queries.snapshot import Snapshot


def zones(snapshot: Snapshot, names: list[str]) -> dict[str, str]:
    night = snapshot.night
    return {name: night.boxes.zone_of(name) or night.zone for name in names if name in night.jobs}


def override_as_jil(snapshot: Snapshot, name: str) -> str:
    """The attributes in which the next run differs from the definition."""
    night = snapshot.night
    if name not in night.jobs:
        raise no_such_job(name, night.jobs)
    if not (keys := night.jobs[name].override):
        return ""
    own, new = (_attributes(name, job) for job in (night.job(name), night.job(name).with_keys(keys)))
    changed = [line for key, lines in new.items() if lines != own.get(key) for line in lines]
    return "\n".join([f"override_job: {name}", *changed, *(f"{key}: NULL" for key in own if key not in new), ""])


def _attributes(name: str, job: Job) -> dict[str, list[str]]:
    """The lines of each attribute, as some are repeated."""
    found: dict[str, list[str]] = {}
    for line in map(str.strip, write_jil(Definitions(jobs={name: job})).splitlines()):
        if (key := line.partition(":")[0]).isidentifier():
            found.setdefault(key, []).append(line)
    return found


def answering(ledger: Ledger, machine: str | None) -> dict[str, bool]:
    pool = ledger.queue_named(machine or "")
    names = (
        ledger.listed_agents() if machine is None else list(pool.providers) if pool and pool.providers else [machine]
    )
    agents = {name: ledger.agent_for(name) for name in names}
    return {name: agent is not None and not ledger.agents[agent].silent for name, agent in agents.items()}
