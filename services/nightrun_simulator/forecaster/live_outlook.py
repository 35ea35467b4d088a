"""Follows all in PostgreSQL that a forecast starts from."""

from itertools import islice

from nightrun import topics
from nightrun.messages.base import Message, decode
from nightrun.messages.events import Event
from nightrun.messages.services import Propose
from nightrun.model.status import Status
from nightrun.runtime.postgres import mirror
from nightrun.runtime.postgres.attachments import with_attachment
from nightrun.runtime.postgres.database import Connection
from nightrun.tables import Changes
from nightrun_dependencies.rules.state.night import DURATIONS_IMPORTED, Night
from nightrun_notifier.rules.state import Notifier
from nightrun_queries.durations import History
from nightrun_queries.live_snapshot import LiveSnapshot
from nightrun_queries.runs import read_histories
from nightrun_simulator.forecast.outlook import Outlook

_RECEIVERS = (topics.CALENDAR, topics.DEPENDENCIES, topics.LOCKS)
_IN_FLIGHT = " UNION ALL ".join(
    f"""(SELECT peer, last - received, lines FROM {sender}.outbox, LATERAL (
            SELECT coalesce(max((l.received ->> 1)::bigint), 0) AS received FROM nightrun.links_view l
            WHERE l.service = outbox.peer AND l.peer = '{sender}'
        ) link WHERE peer = ANY($1) AND last > received ORDER BY peer, last)"""
    for sender in topics.LINKED_SERVICES
)
# A notifier that is further behind must not slow every question.
_UNHEARD = """
    WITH unheard AS (
        SELECT * FROM dependencies.events_view
        WHERE id > coalesce((SELECT value FROM notifier.counters WHERE name = 'event'), 0) ORDER BY id LIMIT 20000
    )
    SELECT to_json(e)::text FROM unheard e
    WHERE job IN (SELECT job FROM notifier.deadlines UNION ALL SELECT job FROM unheard WHERE type = 'due') ORDER BY id
"""


class LiveOutlook:
    def __init__(self, zone: str, generation: int) -> None:
        self.snapshot, self.notifier = LiveSnapshot(zone, generation), Notifier(zone, generation)
        self.histories: dict[str, History] = {}
        self.unread: dict[str, None] = {}
        """Jobs whose history may have grown."""
        self._in_flight: list[tuple[str, int, str]] = []
        self._attached: dict[str, Message] = {}
        self._unheard: list[str] = []

    @property
    def night(self) -> Night:
        return self.snapshot.night

    @property
    def has_deadlines(self) -> bool:
        """That are armed."""
        return bool(self.notifier.deadlines or self._unheard)

    async def update(self, connection: Connection) -> dict[str, Changes]:
        """As `LiveSnapshot.update`."""
        deadlines = await mirror.look(connection, self.notifier, self.snapshot.seen, only=["deadlines"])
        unheard = [row[0] for row in await connection.fetch(_UNHEARD)]
        in_flight = [(row[0], row[1], row[2]) for row in await connection.fetch(_IN_FLIGHT, _RECEIVERS)]
        revised = {line for _, line in _lines(in_flight) if line.startswith("Revised ")}
        attached = {
            line: self._attached.get(line) or await with_attachment(connection, decode(line)) for line in revised
        }
        changes = await self.snapshot.update(connection) | {Notifier.service: deadlines}
        mirror.take_over(self.notifier, deadlines)
        self._unheard, self._in_flight, self._attached = unheard, in_flight, attached
        for old, new in changes[topics.DEPENDENCIES].get("jobs", ()):
            if new is None:
                self.histories.pop(old.name, None)
            elif old is None or (new.ended_in != old.ended_in and new.phase is not Status.FAILURE):
                self.unread[new.name] = None
        if any(change.row.name == DURATIONS_IMPORTED for change in changes[topics.DEPENDENCIES].get("counters", ())):
            self.unread |= dict.fromkeys(self.snapshot.night.jobs)
        return changes

    async def learn(self, connection: Connection, most: int) -> list[str]:
        """Reads some of the unread histories, and names the jobs whose durations have changed."""
        names = list(islice(self.unread, most))
        found = await read_histories(connection, names)
        changed = [name for name, history in found.items() if history != self.histories.get(name)]
        self.histories |= found
        for name in names:
            self.unread.pop(name, None)
        return changed

    def outlook(self) -> Outlook:
        """For a fork to use up. A change of definitions that has yet to be accepted is left out."""
        self.notifier.build_indexes()
        sent = ((peer, self._attached.get(line) or decode(line)) for peer, line in _lines(self._in_flight))
        in_flight = [(peer, message) for peer, message in sent if not isinstance(message, Propose)]
        unheard = list(map(Event.model_validate_json, self._unheard))
        return Outlook(self.snapshot.current(), self.notifier, self.histories, in_flight, unheard)


def _lines(in_flight: list[tuple[str, int, str]]) -> list[tuple[str, str]]:
    """What one service has committed to send, and the other not yet to have received."""
    return [(peer, line) for peer, fresh, lines in in_flight for line in lines.split("\n")[-fresh:]]
