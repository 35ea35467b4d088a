"""Dependencies as a process."""

import asyncio
from typing import Any

import structlog

from nightrun import topics
from nightrun.messages.events import Event
from nightrun.model.status import Cause
from nightrun.runtime.kafka.feed import Feed, Record
from nightrun.runtime.postgres import database
from nightrun.runtime.process import announce_ready, run_service
from nightrun.runtime.runner import Written, open_runner
from nightrun.runtime.tasks import Tasks
from nightrun.settings import ServiceSettings
from nightrun_dependencies.rules import CORE
from nightrun_dependencies.rules.definitions.foresight import foreseen

log = structlog.get_logger()


def main() -> None:
    settings = ServiceSettings()
    run_service(topics.DEPENDENCIES, lambda: _serve(settings), settings)


async def _serve(settings: ServiceSettings) -> None:
    feed = Feed(topics.EVENTS, "dependencies.events", "id", _record, pause=0.2)

    def publish(written: Written) -> None:
        events: list[Event] = written.get("events", [])
        if events:
            feed.wake()
            asyncio.get_running_loop().call_later(feed.pause, _log, events)

    peers = [topics.GATEWAY, topics.CALENDAR, topics.LOCKS]
    async with open_runner(CORE, settings, peers) as runner, database.readers(settings, 1) as pool:
        runner.after_commit.append(publish)
        runner.preparation.foresee = lambda removed, put: foreseen(runner.state, removed, put)
        async with Tasks() as tasks:
            tasks.create_task(runner.run())
            tasks.create_task(feed.run(settings, pool))
            announce_ready()


def _log(events: list[Event]) -> None:
    """The locks service and the agent log a try's start themselves."""
    for event in (event for event in events if event.cause not in (Cause.GRANTED, Cause.STARTED)):
        log.info(event.type, job=event.job, run=event.run, status=event.status, cause=event.cause)


def _record(row: dict[str, Any]) -> Record:
    return Record(row["job"], Event.model_validate(row).model_dump_json())
