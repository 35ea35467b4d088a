"""Makes one forecast, what-if or rehearsal in a process of its own, to delay no command. It prints JSON, or why not."""

import asyncio
import gc
import os
import sys
from datetime import datetime
from typing import Annotated

from pydantic import Field
from pydantic_core import to_json

from nightrun import topics
from nightrun.errors import NightrunError
from nightrun.messages.base import Message, decode
from nightrun.messages.commands import Action
from nightrun.messages.events import Event
from nightrun.messages.services import Answer
from nightrun.model.estate import Revision
from nightrun.model.values import Frozen
from nightrun.reports.forecast import ForecastRun, WhatIf
from nightrun.runtime.postgres.attachments import past_run_for, with_attachment
from nightrun.runtime.postgres.database import Connection, open_connection, url_of
from nightrun.runtime.postgres.store import load_state
from nightrun.settings import ServiceSettings
from nightrun_notifier.rules.state import Notifier
from nightrun_queries.runs import read_mean_durations
from nightrun_queries.snapshot import read_snapshot
from nightrun_simulator.forecast import Outlook, forecast
from nightrun_simulator.what_if import rehearse, what_if

REFUSED = 4


class Question(Frozen):
    until: datetime
    action: Annotated[Action, Field(discriminator="command")] | None = None
    revision: Revision | None = None
    """A change of definitions to rehearse."""


async def _in_flight(connection: Connection) -> list[tuple[str, Message]]:
    """What one service has committed to send, and the other not yet to have received."""
    found = []
    for sender in topics.LINKED_SERVICES:
        for receiver in (topics.CALENDAR, topics.DEPENDENCIES, topics.LOCKS):
            query = f"SELECT (received ->> 1)::bigint FROM {receiver}.links WHERE peer = $1"
            received = await connection.fetchval(query, sender) or 0
            query = f"SELECT last, lines FROM {sender}.outbox WHERE peer = $1 AND last > $2 ORDER BY last"
            for last, lines in await connection.fetch(query, receiver, received):
                fresh = lines.split("\n")[received - last :]
                found += [(receiver, await with_attachment(connection, decode(line))) for line in fresh]
    return found


async def _answer(question: Question) -> list[ForecastRun] | WhatIf | Answer:
    settings = ServiceSettings()
    connection = await open_connection(url_of(settings))
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        outlook = Outlook(await read_snapshot(connection, settings.zone), await _in_flight(connection))
        if question.revision is None:
            outlook.means = await read_mean_durations(connection)
        if question.action:
            if past := await past_run_for(connection, question.action):
                outlook.past_runs[past.run] = past
            outlook.notifier = await load_state(connection, Notifier, settings.zone)
            query = "SELECT to_json(e)::text FROM dependencies.events_view e WHERE id > $1 ORDER BY id"
            unheard = await connection.fetch(query, outlook.notifier.last_event)
            outlook.in_flight[:0] = [(Notifier.service, Event.model_validate_json(row[0])) for row in unheard]
    await connection.close()
    if question.revision:
        return rehearse(outlook, question.revision)
    return what_if(outlook, question.action, question.until) if question.action else forecast(outlook, question.until)


if __name__ == "__main__":
    os.nice(10)
    gc.disable()  # It lives for one answer, and collecting over a large estate would double its time.
    try:
        sys.stdout.buffer.write(to_json(asyncio.run(_answer(Question.model_validate_json(sys.stdin.buffer.read())))))
    except NightrunError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(REFUSED)
