import pickle
from datetime import date, timedelta
from random import Random

import pytest

from nightrun.model.job import Job
from nightrun_queries.durations import estimate, history_of, month_end_of

JOB = Job(command="true", expected_duration="8m")
SEEDS = range(200)
TUESDAY, SATURDAY = date(2026, 6, 9), date(2026, 6, 13)
JUNE_30, FRIDAY_29, SUNDAY_31 = date(2026, 6, 30), date(2027, 1, 29), date(2027, 1, 31)


def nights(seed, length, *, count=100, noise=0.1, weekdays=7):
    """Up to 8 June 2026. February and May ended on a weekend, March and April on a weekday."""
    random = Random(seed)
    days = [date(2026, 6, 8) - timedelta(days=back) for back in range(2 * count)]
    days = [day for day in days if day.weekday() < weekdays][:count]
    return history_of((day, length(day) * random.lognormvariate(0, noise)) for day in reversed(days))


def seconds(history, day):
    return [each.total_seconds() for each in estimate(JOB, history, day)]


def test_without_history_a_job_takes_its_expected_duration_or_a_minute():
    assert seconds(None, TUESDAY) == [480, 600]
    assert estimate(Job(command="true"), None, None) == (timedelta(seconds=60), timedelta(seconds=75))


def test_one_success_replaces_the_guess_and_keeps_a_margin():
    assert seconds(history_of([(None, 100)]), TUESDAY) == [100, pytest.approx(125, abs=1)]
    assert seconds(history_of([(JUNE_30, 0)]), None)[0] == 0


def test_one_freak_try_moves_neither_figure():
    history = nights(0, lambda day: 36_000 if day == date(2026, 6, 8) else 600, noise=0)
    assert seconds(history, TUESDAY) == pytest.approx([600, 600], rel=0.02)


@pytest.mark.parametrize("count", [10, 25, 100])
@pytest.mark.parametrize("noise", [0.05, 0.2, 0.5])
def test_noise_seldom_tells_days_apart(noise, count):
    histories = [nights(seed, lambda _: 600, noise=noise, count=count) for seed in SEEDS]
    assert sum(bool(each.weekdays or each.month_end) for each in histories) <= len(SEEDS) * 0.03


def test_about_one_try_in_ten_outlasts_the_pessimistic_figure():
    random = Random(1)
    limits = [seconds(nights(seed, lambda _: 600, noise=0.2), TUESDAY)[1] for seed in SEEDS]
    longer = [600 * random.lognormvariate(0, 0.2) > limit for limit in limits for _ in range(20)]
    assert 0.06 < sum(longer) / len(longer) < 0.15


def test_the_usual_duration_follows_growth():
    for seed in SEEDS:
        history = nights(seed, lambda day: 1200 * 0.99 ** (TUESDAY - day).days, noise=0.05)
        assert seconds(history, TUESDAY)[0] == pytest.approx(1200, rel=0.12)
        assert not history.weekdays


@pytest.mark.parametrize("count", [35, 55, 100])
def test_two_long_month_ends_are_told_apart_and_leave_other_days_alone(count):
    for seed in SEEDS:
        history = nights(seed, lambda day: 1800 if month_end_of(day) else 600, count=count, weekdays=5)
        assert seconds(history, JUNE_30)[0] == seconds(history, FRIDAY_29)[0] == pytest.approx(1800, rel=0.3)
        assert seconds(history, TUESDAY)[1] < 850


@pytest.mark.parametrize(("long", "short"), [(FRIDAY_29, SUNDAY_31), (SUNDAY_31, FRIDAY_29)])
def test_history_says_on_which_day_a_month_that_ends_on_a_weekend_is_closed(long, short):
    kinds = {month_end_of(JUNE_30), month_end_of(long)}
    for seed in SEEDS:
        history = nights(seed, lambda day: 1800 if month_end_of(day) in kinds else 600)
        assert seconds(history, short)[0] < 750 < 1300 < seconds(history, long)[0]


def test_a_long_weekday_is_told_apart_and_is_not_taken_for_a_month_end():
    for seed in SEEDS:
        history = nights(seed, lambda day: 1800 if day.weekday() >= 5 else 600)
        assert seconds(history, SATURDAY)[0] == pytest.approx(1800, rel=0.25)
        assert seconds(history, TUESDAY)[1] < 850
        assert seconds(history, JUNE_30)[0] < 850


def test_a_history_is_small_and_compares_by_value():
    history = nights(0, lambda _: 600)
    assert pickle.loads(pickle.dumps(history)) == history != nights(1, lambda _: 600)
    assert len(pickle.dumps(history)) < 250
