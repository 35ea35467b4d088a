"""The calendar as a process."""

import structlog

from nightrun import topics
from nightrun.runtime.process import announce_ready, run_service
from nightrun.runtime.runner import Written, open_runner
from nightrun.settings import ServiceSettings
from nightrun_calendar.rules import CORE

log = structlog.get_logger()


def _log_notices(written: Written) -> None:
    for row in written.get("calendars", ()):
        if row.notice:
            log.warning("calendar_runs_out", calendar=row.name, notice=row.notice)


def main() -> None:
    settings = ServiceSettings()

    async def serve() -> None:
        async with open_runner(CORE, settings, [topics.DEPENDENCIES, topics.LOCKS]) as runner:
            runner.after_commit.append(_log_notices)
            announce_ready()
            await runner.run()

    run_service(topics.CALENDAR, serve, settings)
