"""The locks service as a process."""

import asyncio

import structlog

from nightrun import topics
from nightrun.runtime.process import announce_ready, run_service
from nightrun.runtime.runner import Written, open_runner
from nightrun.settings import ServiceSettings
from nightrun_locks.rules import CORE
from nightrun_locks.rules.rows import Claim

_LOG_AFTER = 0.2
"""Seconds. Logging at once would come between a grant and its way to the agent."""

log = structlog.get_logger()


def main() -> None:
    settings = ServiceSettings()

    async def serve() -> None:
        async with open_runner(CORE, settings, [topics.DEPENDENCIES, topics.CALENDAR], watch_agents=True) as runner:
            runner.after_commit.append(_note_grants)
            runner.preparation.job_key = "window"
            announce_ready()
            await runner.run()

    run_service(topics.LOCKS, serve, settings)


def _note_grants(written: Written) -> None:
    claims: list[Claim] = written.get("claims", [])
    if grants := [(claim.job, claim.run, claim.agent) for claim in claims if claim.agent]:
        asyncio.get_running_loop().call_later(_LOG_AFTER, _log, grants)


def _log(grants: list[tuple[str, int, str]]) -> None:
    for job, run, agent in grants:
        log.info("granted", job=job, run=run, agent=agent)
