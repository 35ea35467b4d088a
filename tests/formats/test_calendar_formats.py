from datetime import date

import pytest

from formats.support import Result, files, jil_job, live, xml_job
from nightrun.calendars import days_of
from nightrun.model.estate import Definitions

EXPORT = """\
/* shop: calendars */
calendar: SHUT
description: "Stocktaking: all day"
05/12/2028 00:00
05/15/2028 06:30:15

cycle: PAY
start_date: 05/03/2028
end_date: 05/12/2028

ext_calendar: PAY
description:
workday: XXXXXX.
non_workday:
holiday: n
holcal: SHUT
cyccal: PAY
adjust: 0
condition: CYCL#001 |
  CYCL#L
condition: eom
"""


def export(text: str) -> Result:
    return files({"exported.txt": text})


def test_an_export_has_standard_cycle_and_extended_calendars() -> None:
    result = export(EXPORT)
    definitions = result.load.definitions
    assert result.problems == []
    assert str(definitions.calendars["SHUT"].dates[1]) == "2028-05-15 06:30:15"
    days = days_of("PAY", definitions.calendars, date(2028, 5, 1), date(2028, 5, 31))
    assert sorted(day.day for day in days) == [3, 13, 31]
    assert Definitions.model_validate_json(definitions.model_dump_json()).calendars == definitions.calendars


def test_a_folder_is_searched_for_exports() -> None:
    found = live({"a.cal": "calendar: A\n", "shop_calendars.txt": "calendar: B\n", "notes.txt": "calendar: C\n"})
    assert list(found.load.definitions.calendars) == ["A", "B"]


def test_the_day_comes_first_only_where_it_must_and_with_a_warning() -> None:
    result = export("calendar: A\n02/03/2028\n25/12/2028\n")
    assert result.warnings == [(3, "date-order")]
    assert result.load.definitions.calendars["A"].dates[0].month == 3
    assert export("calendar: A\n12/24/2028\n25/12/2028\n").errors == [(3, "bad-value")]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("calendar: A\n02/30/2028", 2, "not a date"),
        ("calendar: A\n02/03/28", 2, "MM/DD/YYYY"),
        ("cycle: A\nend_date: 02/03/2028", 2, "needs a start_date"),
        ("cycle: A\nstart_date: 02/03/2028 end_date: 02/01/2028", 2, "before it begins"),
        ("extended_calendar: A\nholcall: B", 2, "holcal"),
        ("extended_calendar: A\nholiday: Q", 2, "none of O"),
        ("extended_calendar: A\nadjust: 10", 2, "9"),
        ("extended_calendar: A\n\ncondition: EOMWROK", 3, "EOMWORK"),
        ("extended_calendar: A\ncondition: (MON#6)", 2, "1 to 5"),
        ("extended_calendar: A\ncondition: " + "(" * 99, 2, "nested"),
        ("extended_calendar: A\ncondition: CYCLE", 2, "names none"),
    ],
)
def test_a_fault_in_an_export_has_its_line(text: str, line: int, said: str) -> None:
    result = export(text)
    assert [at for at, _ in result.errors] == [line]
    assert said in result.said


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("us/eastern", "US/Eastern"),
        ("NewYork", "America/New_York"),
        ("pacific", "US/Pacific"),
        ("IST-5:30", "Asia/Kolkata"),
        ("JST-9", "Etc/GMT-9"),
        ('"CET-1CEST,M3.5.0/02:00,M10.5.0/03:00"', "Europe/Paris"),
    ],
)
def test_spellings_of_a_zone(written: str, zone: str) -> None:
    assert jil_job(f'date_conditions: 1  start_times: "01:00"  timezone: {written}').jobs["a"].zone == zone


def test_a_period_without_starts_is_a_window_that_keeps_holidays() -> None:
    holidays = '<holidays><include live_file="off.xml"/></holidays>'
    result = live(
        {
            "a.job.xml": xml_job(f'<run_time time_zone="Asia/Tokyo" begin="08:00" end="09:00">{holidays}</run_time>'),
            "off.xml": '<holidays><holiday date="2999-05-01"/></holidays>',
            "s.schedule.xml": '<schedule><weekdays><day day="1"><period repeat="60"/></day></weekdays></schedule>',
            "b.job.xml": xml_job('<run_time schedule="s"/>', 'order="yes"'),
            "c.job.xml": xml_job('<run_time schedule="s"/>'),
        }
    )
    a, b, c = (job.model_dump(mode="json", exclude_defaults=True) for job in result.jobs.values())
    assert result.problems == []
    assert a["window"] == {
        "zone": "Asia/Tokyo",
        "open": [{"from": "08:00", "to": "09:00"}],
        "except": ["a.job.holidays"],
    }
    assert b["window"] == {"open": [{"days": ["mon"]}]}
    assert "window" not in c
