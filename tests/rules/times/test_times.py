from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightrun.model.times.schedule import Schedule
from nightrun.schedules.starts import next_start
from rules.support import Batch, daily, hourly

MINUTE = timedelta(minutes=1)
CLOCK_CHANGES = [
    ("Europe/Berlin", "2028-03-26T01:00Z"),
    ("Europe/Berlin", "2028-10-29T01:00Z"),
    ("Australia/Lord_Howe", "2028-04-01T15:00Z"),
    ("Australia/Lord_Howe", "2028-09-30T15:30Z"),
    ("America/Havana", "2028-03-12T05:00Z"),
    ("America/Havana", "2028-11-05T05:00Z"),
]


def test_start_times_keep_to_their_days_and_zone(batch: Batch) -> None:
    batch.define("""
        insert_job: fix  command: work  date_conditions: 1  timezone: Asia/Tokyo
        days_of_week: tu,th  start_times: "08:00, 16:30"
    """)
    batch.at("+6 00:00")
    assert batch.starts("fix") == ["23:00", "+1 07:30", "+2 23:00", "+3 07:30"]


def test_a_time_that_the_clocks_skip_runs_when_the_gap_ends(tmp_path: Path) -> None:
    batch = Batch(tmp_path, "2028-03-26", "Europe/Berlin")
    batch.jobs(fix=daily("02:40"))
    batch.at("+1 12:00")
    assert batch.starts("fix") == ["01:00", "+1 00:40"]


def test_a_time_that_occurs_twice_runs_once_and_every_hour_runs_twice(tmp_path: Path) -> None:
    batch = Batch(tmp_path, "2028-10-29", "Europe/Berlin")
    batch.jobs(fix=daily("02:40"), sweep="schedule: {cron: '40 * * * *'}")
    batch.define('insert_job: old  command: work  date_conditions: 1  days_of_week: all  start_times: "02:40"')
    batch.at("02:00")
    assert (batch.starts("fix"), batch.starts("old")) == (["00:40"], ["01:40"])
    assert batch.starts("sweep") == ["00:40", "01:40"]


@pytest.mark.parametrize(
    ("missed", "starts", "warnings"),
    [("latest", ["03:30"], 1), ("all", ["03:30", "03:31", "03:32"], 0), ("skip", [], 1)],
)
def test_starts_missed_in_an_outage(batch: Batch, missed: str, starts: list[str], warnings: int) -> None:
    batch.jobs(sweep=hourly(f"missed: {missed}"))
    batch.at("00:30", "down")
    assert "down" in batch.refusal("start sweep")
    batch.at("03:30", "up")
    batch.at("04:30")
    assert batch.starts("sweep") == [*starts, "04:00"]
    assert batch.notices("sweep") == ["03:30 WARNING skipped"] * warnings


def test_a_long_outage_is_still_one_run_and_one_warning(batch: Batch) -> None:
    batch.jobs(sweep="schedule: {cron: '* * * * *'}")
    batch.do("down")
    batch.at("+1 00:00:30", "up")
    assert (batch.starts("sweep"), batch.notices("sweep")) == (["+1 00:00:30"], ["+1 00:00:30 WARNING skipped"])


def test_a_job_runs_on_through_an_outage_and_its_dependants_follow_after(batch: Batch) -> None:
    batch.jobs(feed="", load="condition: s(feed)")
    batch.do("start feed", "down")
    batch.at("01:00", "up")
    assert (batch.ends("feed"), batch.starts("load")) == (["00:01"], ["01:00"])


def minute_by_minute(
    zone: ZoneInfo, first: datetime, minutes: set[int], hours: set[int], repeated: str
) -> list[datetime]:
    instants = [first + MINUTE * n for n in range(40 * 60)]
    walls = [instant.astimezone(zone).replace(tzinfo=None) for instant in instants]
    due = [
        (wall, at) for wall, at in zip(walls, instants, strict=True) if wall.minute in minutes and wall.hour in hours
    ]
    if len(hours) == 24:
        return [at for _, at in due]
    starts = set(dict(due if repeated == "second" else reversed(due)).values())
    for before, wall, at in zip(walls, walls[1:], instants[1:], strict=False):
        skipped = (before + MINUTE * n for n in range(1, (wall - before) // MINUTE))
        if any(each.minute in minutes and each.hour in hours for each in skipped):
            starts.add(at)
    return sorted(starts)


@settings(max_examples=150)
@given(
    change=st.sampled_from(CLOCK_CHANGES),
    minutes=st.sets(st.sampled_from([0, 15, 30, 45, 59]), min_size=1),
    hours=st.sets(st.sampled_from([23, 0, 1, 2, 3]), min_size=1) | st.just(set(range(24))),
    repeated=st.sampled_from(["first", "second"]),
    offset=st.integers(-150, 150),
)
def test_the_next_start_agrees_with_watching_the_clock(
    change: tuple[str, str], minutes: set[int], hours: set[int], repeated: str, offset: int
) -> None:
    zone, moment = change[0], datetime.fromisoformat(change[1]).astimezone(UTC)
    cron = f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *"
    after = moment + offset * MINUTE
    starts = minute_by_minute(ZoneInfo(zone), moment - 240 * MINUTE, minutes, hours, repeated)
    assert next_start(Schedule(cron=cron, repeated=repeated), zone, after) == min(at for at in starts if at > after)
