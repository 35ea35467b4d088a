"""A tangle whose services commit to a real PostgreSQL, and a way to compare two states in every part."""

from collections import defaultdict
from random import Random

from faults.wild import NAMES, a_job, an_estate
from nightrun.core import State
from nightrun.model.estate import Definitions, Revision
from nightrun.runtime.postgres.store import Store, load_state
from nightrun.tables import Table
from nightrun_dependencies.rules.state.night import Night
from rules.tangle import Tangle
from rules.test_any_order import stir

_SERVICES = ("calendar", "dependencies", "gateway", "locks")
_EXTRAS = [
    {"warn": {"must_complete": "06:00"}},
    {"on_event": "delivery"},
    {"schedule": {"cron": "*/2 * * * *"}},
    {"condition": 's(j0) | s(j1) | v(G) = "1"'},
]


class Session:
    def __init__(self, loop, connection):
        self.run, self.connection = loop.run, connection

    def empty(self):
        query = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname = ANY($1)"
        tables = self.run(self.connection.fetch(query, _SERVICES))
        self.run(self.connection.execute("".join(f"DELETE FROM {name};" for (name,) in tables)))

    def commit(self, state):
        self.run(Store(self.connection, state.service, epoch=0).commit(state.tables()))

    def load(self, state_type):
        return self.run(load_state(self.connection, state_type, "UTC"))


class StoredTangle(Tangle):
    def __init__(self, session, seed):
        super().__init__(Random(seed), slots=2)
        self.session, self._boxes, self._extra = session, NAMES[: self.random.randint(1, 3)], None
        for service in self.services.values():
            service.commit = lambda service=service: session.commit(service.state)
            service.restart = lambda: None
            service.state = session.load(service.core.state_type)
        self.ask(Revision(put=an_estate(self.random, self._boxes)))
        self.deliver_all()

    def step(self):
        """Beyond what `stir` does, a job with more keys comes, is renamed and goes."""
        random, old, new = self.random, self._extra, f"x{len(self.asked)}"
        if random.random() > 0.08:
            return stir(self, random, self._boxes)
        job = a_job(random, new, self._boxes).with_keys(random.choice(_EXTRAS) | random.choice(_EXTRAS))
        if old in self.night.jobs:
            renamed = random.choice([{}, {old: new}])
            self.ask(Revision(put=Definitions(jobs={new: job}), removed={"jobs": (old,)}, renamed=renamed))
        else:
            self.ask(Revision(put=Definitions(jobs={new: job})))
        self._extra = new
        return self.deliver_all()


def whole(state: State, *, in_order: bool = False) -> dict:
    """Every attribute at every depth, so that an index which is added later is compared too."""
    if isinstance(state, Night):
        state.origins.awaiting("any")  # They are worked out when they are first asked for.
    found = _described(state)
    found["_by_time"] = sorted(found["_by_time"])
    if in_order:
        found["order"] = {table.name: list(table) for table in state.tables()}
    if in_order and isinstance(state, Night):
        for name in ("job_tests", "global_tests", "foreign_endings"):
            found[f"order of {name}"] = {key: list(jobs) for key, jobs in getattr(state.triggers, name).items() if jobs}
        found["order of runs"] = {job: list(runs) for job, runs in state.runs.by_job.items() if runs}
    return found


def _described(value):
    if isinstance(value, defaultdict):
        return {key: each for key, each in value.items() if each != value.default_factory()}
    if isinstance(value, Table) or (type(value).__eq__ is object.__eq__ and hasattr(value, "__dict__")):
        parts = vars(value).items()
        return {
            name: _described(part) for name, part in parts if name not in ("touched", "_tables") and not callable(part)
        }
    return value


def assert_same(state: State, loaded: State, *, in_order: bool = False) -> None:
    ours, theirs = whole(state, in_order=in_order), whole(loaded, in_order=in_order)
    for part in ours.keys() | theirs.keys():
        assert ours[part] == theirs[part], f"{state.service} differs in {part}"
