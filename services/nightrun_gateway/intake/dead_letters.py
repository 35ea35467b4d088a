"""Copies each service's dead letters to `gateway.junk`, which feeds `nightrun.dead`."""

import asyncio

from nightrun import topics
from nightrun.runtime.kafka.feed import RETENTION
from nightrun.runtime.postgres.database import Pool
from nightrun_gateway.intake.submissions import Intake
from nightrun_gateway.rules.commands import Unreadable

_LOOK_EVERY = 2.0
_PAGE = 200
# Letters have no order of commits to follow, so each is known by its id.
_NEW = f"""
    SELECT service, id, left(message, 10000) AS message, left(error, 10000) AS error FROM nightrun.dead_letters_view
    WHERE at > now() - $1::interval AND NOT EXISTS (SELECT FROM gateway.junk WHERE letter = id)
    ORDER BY at LIMIT {_PAGE}
"""


async def forward_dead_letters(pool: Pool, intake: Intake) -> None:
    while True:
        letters = [
            Unreadable.of(message, error, topic=_inbox(service), service=service, letter=letter)
            for service, letter, message, error in await pool.fetch(_NEW, RETENTION)
        ]
        if letters:
            await intake.take(letters)
        await asyncio.sleep(_LOOK_EVERY)


def _inbox(service: str) -> str:
    return topics.inbox(service) if service in topics.LINKED_SERVICES else topics.EVENTS
