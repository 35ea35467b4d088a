"""The loads never hide a moment at which there is too little of a semaphore."""

from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun_locks.rules.rows import Semaphore
from nightrun_simulator.forecast.contention import rivals
from nightrun_simulator.forecast.loads import Loads
from nightrun_simulator.forecast.plans import Plan, Use

NOW = datetime(2030, 1, 1, tzinfo=UTC)
SEMAPHORES = [Semaphore("slot", name) for name in "abc"]


def plan(uses, pool=()):
    made = Plan(NOW, NOW, None, NOW, choices=frozenset([frozenset(pool)]))
    for semaphore, start, length, limit in uses:
        use = Use(NOW + timedelta(seconds=start), NOW + timedelta(seconds=start + length), 1, limit)
        made.uses[semaphore], made.peaks[semaphore] = [use], use
    return made


SECONDS = st.sampled_from([0, 1, 59, 60, 61, 120, 600])
USES = st.lists(st.tuples(st.sampled_from(SEMAPHORES), SECONDS, SECONDS, st.sampled_from([None, 1, 2, 9])), max_size=3)
PLANS = st.builds(plan, USES, st.sampled_from([(), (), SEMAPHORES[:2]]))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(PLANS, min_size=2, max_size=6), PLANS, st.booleans())
def test_the_rivals_are_the_same_with_loads_as_without(standing, new, widely):
    plans = {str(number): each for number, each in enumerate([new, *standing[1:]])}
    assert rivals(plans, ["0"], Loads(standing), widely=widely) == rivals(plans, ["0"], None, widely=widely)


def test_a_plan_that_is_taken_out_leaves_neither_its_load_nor_its_limit():
    slot = SEMAPHORES[0]
    roomy, tight = plan([(slot, 0, 90, 2)]), plan([(slot, 30, 0, 1)])
    loads = Loads([roomy, tight])
    assert loads.may_run_short([slot], Loads())
    loads.add(tight, -1)
    assert not loads.may_run_short([slot], Loads([roomy]))
    assert loads.may_run_short([slot], Loads([roomy, roomy]))
