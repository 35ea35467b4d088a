from hypothesis import given
from hypothesis import strategies as st

from nightrun_simulator.forecaster.floods import LONGEST_DELAY, Flood


def delays_with(rates):
    """Looks twice a second, and plays whenever it may."""
    flood, events, delays = Flood(), 0, []
    flood.note(events, 0)
    for step, rate in enumerate(rates, 1):
        events += rate // 2
        flood.note(events, step / 2)
        delays.append(flood.delays(step / 2))
        if not delays[-1]:
            flood.rest(step / 2)
    return delays


def test_plays_wait_only_while_jobs_come_fast():
    assert delays_with([0, 100, 1000, 1000, 100, 0]) == [False, False, True, True, False, False]


def test_the_events_from_before_the_first_look_are_no_flood():
    (flood := Flood()).note(10**9, 5)
    assert not flood.delays(5)


@given(st.lists(st.sampled_from([1000] * 50 + [0]), min_size=100, max_size=200))
def test_no_flood_keeps_plays_waiting_beyond_the_limit(rates):
    waits = "".join("x" if delay else " " for delay in delays_with(rates)).split()
    assert max(map(len, waits), default=0) / 2 <= LONGEST_DELAY
