"""DBOS queues. The application, with its tuning, is peers/dbos_app.py."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.database import connected
from harness.installation import SLOTS, fresh_folder
from systems.base import SHELL, Shape, System, Work, stamp
from systems.peer import PEERS, PrivatePostgres, environment, program, started

_ENQUEUE = "SELECT dbos.enqueue_workflow('job', 'jobs', ARRAY[$1::json, $2::json]) FROM generate_series(1, $3)"
_SUCCEEDED = "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS' AND created_at >= $1"


class Dbos(System):
    def __init__(self, folder: Path, slots: int, until: ExitStack) -> None:
        super().__init__(folder)
        self._slots = slots
        self._postgres = PrivatePostgres(folder)
        self._postgres.start(until)
        self._database = until.enter_context(connected(self._postgres.url))
        self._application = until.enter_context(ExitStack())
        self._shape: Shape | None = None
        self._released_at = 0

    def define(self, work: Work) -> None:
        """An application for each shape, so that no idle queue polls beside the one that is measured."""
        if work.shape == self._shape:
            return
        self._application.close()
        variables = {"DATABASE": self._postgres.url, "SLOTS": str(self._slots), "SHAPE": work.shape, "SHELL": SHELL}
        command = program(self.folder, variables, environment("dbos") / "python", PEERS / "dbos_app.py")
        self._application.enter_context(started(command, self.folder / "dbos.log")).wait_for("The queue is registered")
        self._shape = work.shape

    def release(self, work: Work) -> None:
        """One statement enqueues them all by DBOS's own SQL function. From Python, each would cost it a commit."""
        heads, successors = (1, work.jobs - 1) if work.shape == "chain" else (work.jobs, 0)
        self._released_at = time.time_ns() // 1_000_000
        self._database.execute(_ENQUEUE, json.dumps(stamp(self.stamps)), str(successors), heads)

    def has_stored(self, work: Work) -> bool:
        return bool(self._database.value(_SUCCEEDED, self._released_at) == work.jobs)


@contextmanager
def running(slots: int = SLOTS) -> Iterator[Dbos]:
    with fresh_folder() as folder, ExitStack() as until:
        yield Dbos(folder, slots, until)
