"""The services go back to a backup, and the agents do not."""

import copy
import re

import pytest

from nightrun import topics
from nightrun.core import Counter
from nightrun.messages.agent import Ended, Hello, Started, run_number
from nightrun.messages.commands import Resume
from nightrun.messages.locks import NextTry, Paused
from nightrun.messages.restores import (
    BACKUP_AT,
    CAUGHT_UP,
    ITEMS_FROM,
    UNCONFIRMED_RESTORE,
    Confirmed,
    Recall,
    Recalled,
    Recollection,
    Restored,
)
from nightrun.messages.services import Sync
from nightrun_dependencies.rules.state.rows import Mark, Pause, Restore
from nightrun_simulator.agents import Agents
from nightrun_simulator.world import World
from rules.lists import given_to
from rules.simulator.foresight import Foresight
from rules.support import daily, hourly


class Remembering(Agents):
    def __init__(self, behaviour):
        super().__init__(behaviour)
        self.journal = {}

    def begin(self, agent, try_id, spec, now):
        assert try_id not in self.journal, "an agent ignores a try that it has had"
        self.journal[try_id] = Recollection(agent=agent, try_id=try_id, job=spec.job, started_at=now)
        return super().begin(agent, try_id, spec, now)

    def _end(self, try_id, at, outcome, code):
        reports = super()._end(try_id, at, outcome, code)
        for _, ended in reports:
            self.journal[try_id] = self.journal[try_id].model_copy(update={"ended": ended})
        return reports

    def obey(self, agent, message, now):
        if not isinstance(message, Recall):
            return super().obey(agent, message, now)
        wanted = set(map(run_number, message.tries))
        latest = {
            run_number(try_id) if run_number(try_id) in wanted or not told.ended else told.job: told
            for try_id, told in self.journal.items()
            if not told.ended or told.ended.at >= message.since or try_id in message.tries
        }
        said = [*latest.values(), Recalled(agent=agent, generation=message.generation)]
        return [(topics.DEPENDENCIES, each) for each in said]


class Past:
    def __init__(self, batch):
        self.batch = batch
        batch.world.agents = Remembering(batch._behaviour)

    def back_up(self):
        world = self.batch.world
        self.at, self.saved = world.now, copy.deepcopy((world.snapshot(), world.notifier))

    def restore(self, *in_flight, hello=1):
        """As `nightrun_infra.backup.renewal` leaves the rows. `hello` is the generation of the agent's journal."""
        old, (snapshot, notifier) = self.batch.world, self.saved
        night, ledger = snapshot.night, snapshot.locks
        for state in (night, ledger, snapshot.calendar):
            state.generation, state.booted_at = 2, old.now
        night.counters.put(Counter("run", night.counted("run") + 1000))
        night.pauses.put(Pause("scheduler", Mark("restore", self.at)))
        night.restores.put(Restore("unconfirmed", self.at))
        ledger.counters.put(Counter(UNCONFIRMED_RESTORE, 2))
        ledger.counters.put(Counter(BACKUP_AT, int(self.at.timestamp())))
        for tally in night.items.tallies.values():
            if left := [*tally.waiting, *tally.begun]:
                ledger.counters.put(Counter(f"{ITEMS_FROM}{min(left)}", max(left)))
        snapshot.calendar.set_timer("restored", old.now, Sync(id=CAUGHT_UP))
        world = self.batch.world = World("UTC", old.now, old.agents, snapshot, notifier)
        for message in in_flight:
            world.post(topics.LOCKS, message)
        world.tell(topics.DEPENDENCIES, Restored())
        if hello:
            self.hello(hello)

    def hello(self, generation=1):
        if generation != 1:
            self.batch.world.agents = Remembering(self.batch._behaviour)
        self.batch.world.tell(topics.LOCKS, Hello(agent="localhost", generation=generation, slots=10))

    def review(self, options=""):
        return self.batch.refusal(f"resume {options}")

    def confirm(self, options=""):
        self.batch.do(f"resume {options} --confirm {code_in(self.review(options))}")


def code_in(review):
    return re.search(r"--confirm (\w+)", review)[1]


@pytest.fixture
def past(batch):
    return Past(batch)


def test_nothing_starts_until_the_review_is_confirmed(batch, past):
    batch.define(f"""
        locks: {{db: {{}}}}
        jobs:
          nightly: {{command: x, {daily("02:00")}}}
          flaky: {{command: x, retry: {{tries: 2, delay: 30m}}}}
          hog: {{command: x, locks: [db]}}
          queued: {{command: x, locks: [db]}}
          after: {{command: x, condition: s(hog)}}
          other: {{command: x}}
    """)
    batch.behave("flaky", "1s 1", "1m")
    batch.at("01:00", "start flaky", "start hog", "start queued")
    batch.at("01:00:30")
    past.back_up()
    batch.world.go_down()
    batch.at("03:00")
    past.restore(Paused(paused=False), Confirmed(generation=1))
    batch.at("04:00")
    assert "not even by force" in batch.refusal("force-start other")
    assert "not the code" in past.review("--confirm yes")
    review = past.review()
    assert [each.job for each in batch.world.agents.executions] == ["flaky", "hog"]
    for line in ("nightly, due at 2028-05-08 02:00", "flaky (run 1), a retry", "queued (run 3)", "after (run 1004)"):
        assert line in review
    batch.do(f"resume --confirm {code_in(review)}")
    assert [batch.starts(job)[-1] for job in ("nightly", "flaky", "queued", "after")] == ["04:00"] * 4
    batch.do("pause", "resume")


def test_a_code_confirms_only_what_was_shown_and_only_for_a_while(batch, past):
    batch.jobs(late=daily("03:05"), extra="")
    past.back_up()
    batch.at("03:00")
    past.restore()
    code = code_in(past.review())
    batch.do("start extra")
    assert "more to see" in (review := past.review(f"--confirm {code}"))
    batch.at("03:20")
    assert "expired" in past.review(f"--confirm {code_in(review)}")
    assert batch.world.agents.executions == []


def test_a_time_that_comes_after_the_review_does_not_undo_it(batch, past):
    batch.jobs(late=daily("03:05"))
    past.back_up()
    batch.at("03:00")
    past.restore()
    batch.at("03:06", f"resume --confirm {code_in(past.review())}")
    assert batch.starts("late") == ["03:06"]


def test_skip_drops_times_since_the_backup_and_waiting_runs(batch, past):
    batch.jobs(tick=hourly("missed: all"), waiting="", kept="")
    batch.at("00:30", "pause", "start waiting", "start kept")
    past.back_up()
    batch.at("03:10")
    past.restore()
    review = past.review("--skip tick --skip waiting")
    assert ("kept" in review, "tick" in review, "waiting (run" in review) == (True, False, False)
    assert "more to see" in past.review(f"--confirm {code_in(review)}")
    past.confirm("--skip tick --skip waiting")
    assert [each.job for each in batch.world.agents.executions] == ["kept"]


def test_results_since_the_backup_are_adopted_and_nothing_runs_twice(batch, past):
    batch.define(f"""
        locks: {{db: {{}}}}
        jobs:
          flaky: {{command: x, locks: [db], retry: {{tries: 3}}}}
          queued: {{command: x, locks: [db]}}
          nightly: {{command: x, {daily("02:00")}}}
    """)
    batch.behave("flaky", "1m 1", "1m")
    batch.at("01:00", "start flaky", "start queued")
    past.back_up()
    batch.at("03:00")
    past.restore()
    assert batch.status("flaky", "queued") == "SUCCESS SUCCESS"
    assert "nightly, due at 2028-05-08 02:00:00 UTC; it HAS RUN since the backup" in past.review()
    past.confirm("--skip nightly")
    batch.at("04:00")
    assert [each.job for each in batch.world.agents.executions] == ["flaky", "flaky", "queued", "nightly"]
    assert not batch.world.locks.claims


def test_a_run_that_was_granted_after_the_backup_holds_its_lock_and_can_be_killed(batch, past):
    batch.define("""
        locks: {db: {}}
        jobs: {first: {command: x, locks: [db]}, long: {command: x, locks: [db]}, last: {command: x, locks: [db]}}
    """)
    batch.behave("long", "9h")
    batch.at("01:00", "start first", "start long", "start last")
    past.back_up()
    batch.at("02:00")
    past.restore()
    past.confirm()
    assert batch.status("first", "long", "last") == "SUCCESS RUNNING LOCK_WAIT"
    batch.at("03:00", "kill long")
    assert (batch.status("long"), batch.starts("long"), batch.starts("last")) == ("TERMINATED", ["01:01"], ["03:00"])


@pytest.mark.parametrize("journal", [1, 7])
def test_a_try_that_its_agent_cannot_account_for_is_lost_and_not_rerun(batch, past, journal):
    batch.jobs(tough="completion: resilient, retry: {tries: 3}")
    batch.at("01:00", "start tough")
    past.back_up()
    batch.at("02:00")
    batch.world.agents.journal.clear()
    past.restore(hello=journal)
    assert "tough (run 1), which has failed as lost" in past.review()
    past.confirm()
    batch.at("03:00")
    assert (batch.status("tough"), batch.notices("tough")) == ("FAILURE", ["02:00 ERROR lost"])


def test_a_run_is_unknown_until_its_agent_speaks_and_a_late_failure_is_not_retried(batch, past):
    batch.jobs(flaky="retry: {tries: 2}", gone="")
    batch.behave("flaky", "1m 1")
    batch.at("01:00", "start flaky", "start gone")
    past.back_up()
    batch.world.go_down()
    batch.at("02:00")
    past.restore(hello=None)
    assert re.search(r"have not said .*\n  localhost", past.review())
    past.confirm()
    assert batch.status("flaky", "gone") == "UNKNOWN UNKNOWN"
    assert "has not said what became of it" in batch.why("gone")[0]
    batch.do("abandon gone")
    past.hello()
    batch.at("03:00")
    assert (batch.status("flaky", "gone"), batch.starts("flaky")) == ("FAILURE FAILURE", ["01:00"])


def test_a_retry_that_was_on_its_way_to_locks_is_not_started(batch, past):
    batch.jobs(job="")
    batch.at("01:00", "start job")
    past.back_up()
    past.restore(NextTry(run=1, try_id="1-1-2", specification=batch.world.locks.claims[1].specification), hello=None)
    assert batch.starts("job") == ["01:00"]


def test_reports_of_runs_that_the_backup_lacks_touch_no_other_run(batch, past):
    batch.jobs(job="")
    batch.behave("job", "2h")
    past.back_up()
    batch.at("01:00", "start job")
    past.restore()
    assert "job (run 1) on localhost; the backup lacks this run" in past.review()
    batch.do("start job")
    now = batch.world.now
    batch.world.tell(topics.DEPENDENCIES, Started(agent="localhost", try_id="1-1001-1", at=now))
    batch.world.tell(topics.DEPENDENCIES, Ended(agent="localhost", try_id="1-1001-1", outcome="killed", at=now))
    batch.at("03:30")
    assert batch.status("job") == "QUE_WAIT"
    assert "job (run 1) on localhost: exit code 0" in past.review()


def test_what_if_plays_the_resume_through_and_gives_no_code_away(batch, past):
    batch.jobs(nightly=daily("02:00"))
    past.back_up()
    batch.world.go_down()
    batch.at("03:00")
    past.restore()
    answer = Foresight(batch).what_if(Resume(), hours=1)
    assert (answer.message, answer.starts) == ("resumed", ("nightly",))
    assert batch.starts("nightly") == []


@pytest.mark.parametrize(("repeated", "rest"), [(1, "and 5 more\n"), (203, "and 5 more, of which 3 HAVE RUN")])
def test_a_long_review_hides_no_job_that_would_run_again(batch, past, repeated, rest):
    times = ["02:00" if number >= 205 - repeated else "04:00" for number in range(205)]
    batch.jobs(**{f"job{number}": daily(time) for number, time in enumerate(times)})
    batch.at("01:00")
    past.back_up()
    batch.at("03:30")
    batch.world.go_down()
    batch.at("05:00")
    past.restore()
    batch.at("05:01")
    review = past.review()
    assert review.count("it HAS RUN") == min(repeated, 200)
    assert rest in review


def test_a_try_whose_end_the_backup_knows_has_not_run_since(batch, past):
    batch.jobs(call="completion: external")
    batch.at("01:00", "start call")
    batch.at("02:00")
    past.back_up()
    batch.at("03:00")
    past.restore()
    review = past.review()
    assert "call (run 1), whose `complete`" in review
    assert "Have run since" not in review


@pytest.mark.parametrize("before", [("start load",), ("pause", "start load")], ids=["under way", "not begun"])
@pytest.mark.parametrize("down_at", ["00:02:30", "00:30"])
def test_items_that_began_after_the_backup_get_their_results(batch, past, before, down_at):
    seen = given_to(batch, "load", "S")
    batch.jobs(load="for_each: {in: L, as: S, parallel: 2}, params: {L: [a, b, c, d, e, f, g, h, i]}")
    batch.behave("load", "1m", "1m", "1m", "1m 3", "1m")
    batch.do(*before)
    past.back_up()
    if "pause" in before:
        batch.do("resume")
    batch.at(down_at)
    past.restore()
    assert "item 3, 'c') on localhost: exit code 0" in past.review()
    past.confirm()
    batch.at("01:00")
    assert seen == list("abcdefghi")
    assert batch.world.night.jobs["load"].message == "1 of 9 items failed: 'd' (exit code 3)"
    assert not (batch.world.night.items or batch.world.night.runs or batch.world.locks.claims)
