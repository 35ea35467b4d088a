from pathlib import Path

import pytest

from formats.support import write_files, xml_job
from rules.support import Batch


@pytest.mark.parametrize(
    ("run_time", "starts"),
    [
        (
            '><period single_start="01:00:30"/><weekdays><day day="2 sunday"/></weekdays>',
            ["+1 01:00:30", "+6 01:00:30"],
        ),
        ('absolute_repeat="00:30" begin="01:00" end="02:00"><date date="2028-05-09"/>', ["+1 01:00", "+1 01:30"]),
        ('repeat="00:30" begin="01:00" end="02:02"><date date="2028-05-08"/>', ["01:00", "01:31"]),
        ('repeat="60" begin="01:00" end="01:05"><date date="2028-05-08"/>', ["01:00", "01:02", "01:04"]),
        ('single_start="01:00"><ultimos><day day="21"/></ultimos>', ["+2 01:00"]),
        (
            'single_start="01:00"><monthdays><day day="9"/><weekday day="friday" which="2"/></monthdays>',
            ["+1 01:00", "+4 01:00"],
        ),
        (
            'single_start="01:00"><weekdays><day day="1"/></weekdays>'
            '<month month="may"><period single_start="02:00"/><weekdays><day day="3"/></weekdays></month>',
            ["+2 02:00"],
        ),
        ('time_zone="Asia/Tokyo"><at at="2028-05-09 12:00"/>', ["+1 03:00"]),
        ('once="yes">', ["00:00"]),
        ('single_start="01:00"><month month="february"><monthdays><day day="30"/></monthdays></month>', []),
    ],
)
def test_run_time_starts_a_job(batch: Batch, run_time: str, starts: list[str]) -> None:
    write_files(batch.folder, {"j.job.xml": xml_job(f"<run_time {run_time}</run_time>")})
    batch.do(f"apply {batch.folder}")
    batch.at("+6 23:00", f"apply {batch.folder}")
    batch.at("+6 23:30")
    assert batch.starts("j") == starts


def test_a_pause_counts_from_the_end_and_carries_on_over_midnight(batch: Batch) -> None:
    batch.behave("j", "8h")
    batch.jobs(j="schedule: {times: {pause: 5h}}")
    batch.at("+1 12:00")
    assert batch.starts("j") == ["05:00", "18:00", "+1 07:00"]
    assert not batch.notices("j")


def test_a_pause_goes_on_after_a_start_that_made_no_run(batch: Batch) -> None:
    batch.jobs(j="schedule: {times: {pause: 1h}}")
    batch.do("ice j")
    batch.at("02:30", "off-ice j")
    batch.at("03:30")
    assert batch.starts("j") == ["03:00"]


def test_a_standing_order_pauses_after_its_last_step(batch: Batch) -> None:
    batch.define("""
        jobs: {a: {command: x}, b: {command: x}}
        chains: {c: {steps: {one: {job: a}, two: {job: b}}}}
        orders: {"c,1": {schedule: {times: {pause: 10m, begin: "23:50", end: "00:20", days: mon}}}}
    """)
    batch.at("+2 12:00")
    assert batch.starts("a") == ["23:50", "+1 00:02", "+1 00:14"]


def test_a_grid_follows_elapsed_time_when_the_clocks_go_back(tmp_path: Path) -> None:
    batch = Batch(tmp_path, "2028-10-29", "Europe/Berlin")
    batch.jobs(j="schedule: {times: {every: 1h, begin: '01:30', end: '04:00'}}")
    batch.at("12:00")
    assert batch.starts("j") == ["00:30", "01:30", "02:30"]


def test_users_follow_a_shared_schedule_and_its_substitute(batch: Batch) -> None:
    batch.jobs(j="schedule: {use: night}")
    batch.define("schedules: {night: {times: {at: '01:00'}}}", file="usual")
    batch.at("12:00")
    batch.define("schedules: {night: {cron: '0 2 * * *'}}", file="usual")
    batch.define(
        "schedules: {odd: {replaces: night, valid_from: '2028-05-10 03:00', valid_to: '2028-05-11 03:00',"
        " times: {at: '03:00'}}}",
        file="odd",
    )
    batch.at("+4 12:00")
    assert batch.starts("j") == ["01:00", "+1 02:00", "+2 02:00", "+2 03:00", "+4 02:00"]
