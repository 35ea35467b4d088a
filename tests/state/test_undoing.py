"""Wherever the rules fail, undoing their batch gives what a fresh load gives."""

import sys
from contextlib import suppress
from datetime import UTC, datetime
from random import Random

import pytest
from structlog.testing import capture_logs

from nightrun import garbage_collection
from nightrun.core import Core
from nightrun.messages.commands import Apply
from nightrun.messages.replies import Reply
from nightrun.messages.services import Answer, Perform, Propose
from nightrun.model.estate import Definitions, Load, Origin, Revision
from nightrun.runtime.decider import Decider
from nightrun.runtime.postgres.store import Store
from nightrun.runtime.postgres.undoing import note_touches, undone
from nightrun_dependencies import rules as dependencies
from nightrun_gateway import rules as gateway
from nightrun_gateway.auth.actors import Actor
from rules.support import parse
from state.stored import StoredTangle, assert_same


class Fault(Exception):
    pass


def fail_at(line, work):
    """Raises when the work has executed so many lines of Nightrun's. Gives the number that it has executed."""
    lines = 0

    def count(frame, event, _):
        nonlocal lines
        module = frame.f_globals.get("__name__", "")
        if not module.startswith("nightrun") or module == garbage_collection.__name__:  # Python drops a hook's errors.
            return None
        if event == "line" and (lines := lines + 1) == line:
            raise Fault
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        with suppress(Fault):
            work()
    finally:
        sys.settrace(before)
    return lines


def tried_and_undone(session, core, state, message, now, random, times):
    """First it is decided to its end, and then until a line that is drawn at random."""
    loaded, lines = session.load(core.state_type), 0
    for _ in range(times):
        note_touches(state)
        stop = random.randint(1, lines) if lines else None
        lines = max(lines, fail_at(stop, lambda state=state: core.decide(state, message, now)))
        state = session.run(undone(session.connection, state))
        assert_same(state, loaded)
    return state


class Failing(StoredTangle):
    def decide(self, name, message):
        service, random = self.services[name], self.random
        if isinstance(message, Propose) or random.random() < 0.25:
            service.commit()  # Its timer has been taken.
            service.state = tried_and_undone(self.session, service.core, service.state, message, self.now, random, 4)
        super().decide(name, message)


@pytest.mark.parametrize("seed", range(4))
def test_a_message_that_fails_at_any_line_leaves_no_trace(sessions, seed):
    tangle = Failing(sessions[0], seed)
    for _ in range(100):
        tangle.step()


def test_a_change_of_definitions_that_fails_leaves_no_trace_in_the_gateway(sessions):
    session, random, now = sessions[0], Random(0), datetime(2028, 5, 8, tzinfo=UTC)
    state = session.load(gateway.CORE.state_type)
    for number, names in enumerate(["abc", "bcd"]):
        jobs = Definitions(jobs={name: {"command": f"work {number}"} for name in names})
        origins = {"jobs": dict.fromkeys(names, Origin(file="/jobs.yaml", line=1))}
        change = Apply(load=Load(paths=("/jobs.yaml",), definitions=jobs, origins=origins), prune=True)
        submit = Actor("ann", "admin").submits(str(number), change, None)
        for message in (submit, Answer(reply=Reply(id=str(number), accepted=True, message=""))):
            state = tried_and_undone(session, gateway.CORE, state, message, now, random, 15)
            gateway.CORE.decide(state, message, now)
            state.take_outgoing()
            session.commit(state)
    assert sorted(state.estate.jobs) == list("bcd")


def test_a_bad_message_makes_the_decider_read_only_the_rows_that_its_batch_has_touched(sessions):
    def rules(state, message):
        if isinstance(message, Perform) and message.id == "bad":
            state.jobs["j1"].message = "changed, and never put"
            raise Fault
        dependencies.decide(state, message)

    session = sessions[0]
    store = Store(session.connection, "dependencies", epoch=0)
    decider = session.run(Decider.load(Core(dependencies.CORE.state_type, rules), store, "UTC"))
    jobs = Definitions(jobs={f"j{number}": {"command": "work"} for number in range(3)})
    session.run(decider.decide([Propose(id="jobs", by="test", revision=1, content=Revision(put=jobs))]))
    session.run(store.commit(decider.tables()))
    untouched = decider.state.jobs["j2"]
    with capture_logs() as logs:
        session.run(decider.decide([Perform(id=id, by="test", action=parse("hold j0")) for id in ("good", "bad")]))
    assert [line["event"] for line in logs] == ["rules_failed", "dead_letter"]
    assert decider.state.jobs["j0"].held
    assert decider.state.jobs["j1"].message is None
    assert decider.state.jobs["j2"] is untouched


@pytest.mark.parametrize(
    "reach",
    [
        lambda jobs: jobs["j0"],
        lambda jobs: jobs.get("j0"),
        lambda jobs: next(iter(jobs.values())),
        lambda jobs: dict(jobs.items())["j0"],
    ],
)
def test_a_change_that_was_never_put_is_undone_however_its_row_was_reached(sessions, reach):
    session = sessions[0]
    night = StoredTangle(session, seed=0).night
    note_touches(night)
    reach(night.jobs).params["left"] = "behind"
    assert_same(session.run(undone(session.connection, night)), session.load(type(night)))
