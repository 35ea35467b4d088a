import pytest

from nightrun_notifier.rules.pacing import next_turn


@pytest.mark.parametrize(
    ("kind", "most", "seconds"), [("slack", 1, 1), ("teams", 4, 1), ("teams", 25, 300), ("pagerduty", 120, 60)]
)
def test_a_backlog_goes_as_fast_as_the_service_allows_and_no_faster(kind, most, seconds):
    times = [0.0]
    for _ in range(300):
        times.append(next_turn(kind, times[-1], times))
    assert min(later - first for first, later in zip(times, times[most:], strict=False)) == seconds


def test_other_kinds_never_wait():
    assert next_turn("webhook", 7.0, [7.0] * 100) == 7.0
