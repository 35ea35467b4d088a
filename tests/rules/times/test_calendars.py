import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from nightrun_cli.commands.reports.calendars import calendar
from rules.support import Batch, daily, hourly


def next_run(batch: Batch, job: str) -> str | None:
    start = batch.world.calendar.schedules[job].next_run
    return start and f"{start:%m-%d %H:%M}"


def test_editing_a_calendar_replans_all_that_build_on_it(batch: Batch) -> None:
    batch.define("""
        calendars: {off: {dates: [2028-05-09]}, work: {condition: DAILY, holidays: off}}
        schedules: {early: {cron: 0 6 * * *, calendar: work}}
        jobs:
          a: {command: work, schedule: {use: early}}
          b: {command: work, schedule: {cron: 0 6 * * *, exclude: off}}
    """)
    batch.at("12:00")
    batch.define("calendars: {off: {dates: [2028-05-10]}}", file="more")
    batch.at("+3 12:00")
    assert batch.starts("a") == batch.starts("b") == ["06:00", "+1 06:00", "+3 06:00"]


def test_nothing_is_due_until_its_calendar_is_defined(batch: Batch) -> None:
    batch.jobs(a=daily("06:00", "exclude: off"))
    batch.at("+1 12:00")
    batch.define("calendars: {off: {dates: [2030-01-01]}}", file="more")
    batch.at("+2 12:00")
    assert batch.starts("a") == ["+2 06:00"]


def test_a_schedule_that_its_calendars_leave_no_day_is_never_due(batch: Batch) -> None:
    batch.define("calendars: {all: {condition: DAILY, workdays: mon-sun}, past: {dates: [2020-01-01]}}", file="more")
    batch.jobs(a=hourly("exclude: all"), b=hourly("calendar: past"), c=hourly("between: ['02:10', '02:20']"))
    assert [next_run(batch, job) for job in "abc"] == [None] * 3


def test_a_run_calendar_gives_times_unless_the_job_has_its_own(batch: Batch) -> None:
    batch.define("calendars: {days: {dates: [2028-05-09 07:00, 2028-05-09 19:00, 2028-05-11]}}", file="more")
    batch.define("""
        insert_job: rows  command: work  date_conditions: 1  run_calendar: days
        insert_job: own  command: work  date_conditions: 1  run_calendar: days  start_times: "12:00"
    """)
    batch.at("+5 00:00")
    assert batch.starts("rows") == ["+1 07:00", "+1 19:00", "+3 00:00"]
    assert batch.starts("own") == ["+1 12:00", "+3 12:00"]


def test_an_excluded_day_makes_a_job_inactive_and_is_not_its_next_start(batch: Batch) -> None:
    batch.define("calendars: {off: {condition: TUE}}", file="more")
    batch.define('insert_job: a  command: work  date_conditions: 1  start_times: "06:00"  exclude_calendar: off')
    batch.at("12:00")
    assert next_run(batch, "a") == "05-10 06:00"
    batch.at("+1 12:00")
    assert (batch.starts("a"), batch.status("a")) == (["06:00"], "INACTIVE")
    batch.define("calendars: {off: {condition: WED}}", file="more")
    assert next_run(batch, "a") == "05-11 06:00"
    batch.at("+20 12:00")
    assert max(batch.world.night.calendars["off"].days) > date(2028, 5, 28) + timedelta(days=790)


def test_a_run_window_narrows_start_mins(batch: Batch) -> None:
    batch.define('insert_job: a  command: work  date_conditions: 1  start_mins: 0,30  run_window: "23:15-00:30"')
    batch.at("+1 12:00")
    assert batch.starts("a") == ["00:30", "23:30", "+1 00:00", "+1 00:30"]


def test_a_member_follows_the_zone_of_its_box(batch: Batch) -> None:
    batch.jobs(top="type: box, zone: Asia/Tokyo", inner="type: box, box: top", a="box: inner, " + daily("12:00"))
    assert next_run(batch, "a") == "05-08 03:00"
    batch.jobs(top="type: box")
    assert next_run(batch, "a") == "05-08 12:00"


@pytest.mark.parametrize(
    ("action", "days"),
    [("suppress", []), ("ignore_holiday", [4]), ("previous_non_holiday", [3]), ("next_non_holiday", [7])],
)
def test_when_holiday(batch: Batch, action: str, days: list[int]) -> None:
    (batch.folder / "a.job.xml").write_text(f"""<job><script language="shell">work</script><run_time>
        <weekdays><day day="5"><period single_start="06:00" when_holiday="{action}"/></day></weekdays>
        <holidays><holiday date="2028-05-12"/><weekdays><day day="6 7"/></weekdays></holidays></run_time></job>""")
    batch.do(f"apply {batch.folder}")
    batch.at("+8 00:00")
    assert batch.starts("a") == [f"+{day} 06:00" for day in days]


@pytest.mark.parametrize("when", ["cron: 0 6 * * *", "times: {pause: 2h, begin: '06:00', end: '07:00'}"])
@pytest.mark.parametrize("step", [-2, 20])
@pytest.mark.parametrize("edit", ["nothing", "schedule", "calendar"])
def test_a_step_of_the_clock_doubles_no_start(batch: Batch, when: str, step: int, edit: str) -> None:
    batch.define("calendars: {off: {dates: [2030-01-01]}}", file="more")
    batch.jobs(a=f"schedule: {{{when}, exclude: off}}")
    batch.at("06:30")
    batch.world.now += timedelta(hours=step)
    if edit == "schedule":
        batch.jobs(a=f"schedule: {{{when}, exclude: off, missed: all}}")
    elif edit == "calendar":
        batch.define("calendars: {off: {dates: [2030-01-02]}}", file="more")
    batch.at("+1 12:00")
    assert batch.starts("a") == ["06:00", "+1 06:00"]


def test_the_daily_review_notices_a_calendar_that_runs_out(batch: Batch) -> None:
    batch.define("calendars: {off: {dates: [2028-07-10]}}")
    batch.at("+2 12:00")
    assert batch.world.calendar.named_days["off"].notice is None
    batch.at("+3 12:00")
    assert "runs out on 2028-07-10" in batch.world.calendar.named_days["off"].notice


def test_the_months_show_run_days_holidays_and_clock_changes(tmp_path: Path) -> None:
    (tmp_path / "jobs.yaml").write_text(
        "calendars: {off: {dates: [2020-03-24]}}\n"
        "jobs: {a: {command: work, schedule: {cron: 0 6 * * 1-5, exclude: off, zone: Europe/Rome}}}"
    )

    def shown(*words: str) -> str:
        return CliRunner().invoke(calendar, [*words, "--file", str(tmp_path)], catch_exceptions=False).output

    drawing = shown("a", "--from", "2020-03", "--months", "1")
    assert "[23]  24h [25] [26] [27]  28   29~" in drawing
    assert "2020-03-29: the clocks go forward 60 minutes" in drawing
    assert "the calendar off ran out on 2020-03-24" in drawing
    assert "[24]" in shown("off", "--from", "2020-03")
    assert json.loads(shown("--json"))[0]["runs_out"] == "2020-03-24"


@pytest.mark.parametrize(("repeated", "starts"), [("first", ["00:00"]), ("second", ["00:00", "01:00"])])
def test_autosys_moves_a_last_minute_that_the_clocks_skip(tmp_path: Path, repeated: str, starts: list[str]) -> None:
    batch = Batch(tmp_path, "2028-03-25", "Europe/Berlin")
    batch.at("12:00")
    batch.jobs(poll=f"schedule: {{cron: '0 * * * *', between: ['01:00', '02:30'], repeated: {repeated}}}")
    batch.at("+1 12:00")
    assert batch.starts("poll") == [f"+1 {start}" for start in starts]
