"""What JobScheduler's periods inherit, and on which days they apply. The first day is a Monday in May."""

import pytest

from formats.support import live, write_files, xml_job

SIX, TUESDAYS = '<period single_start="06:00"/>', '<weekdays><day day="2"/></weekdays>'


@pytest.mark.parametrize(
    ("run_time", "starts", "warnings"),
    [
        (f">{SIX}", ["06:00", "+1 06:00"], []),
        (f">{SIX}{TUESDAYS}", ["+1 06:00"], []),
        (f'>{SIX}<at at="2028-05-09 12:00"/>', ["+1 12:00"], ["times-ignored"]),
        ('single_start="06:00"><at at="2028-05-09 12:00"/>', ["+1 12:00"], ["times-ignored"]),
        (f">{SIX}<weekdays/>", [], ["never-runs", "times-ignored"]),
        (f">{TUESDAYS}{SIX}", [], ["never-runs", "times-ignored"]),
        (f'>{SIX}<month month="may">{TUESDAYS}</month>', [], ["never-runs", "times-ignored"]),
        (f'>{SIX}{TUESDAYS}<month month="june"/>', ["+1 06:00"], []),
        (f'><month month="may">{SIX}</month>', ["06:00", "+1 06:00"], []),
        (f'><month month="may">{SIX}<ultimos/></month>', [], ["times-ignored"]),
        ('repeat="60"><month month="may"><period end="00:10"/></month>', [], ["never-runs", "times-ignored"]),
        (
            'begin="08:00" end="12:00"><period absolute_repeat="12:00"/>',
            ["12:00", "+1 00:00", "+1 12:00"],
            ["times-ignored"],
        ),
        ('absolute_repeat="01:00"><period begin="08:00" end="09:00" repeat=""/>', ["08:00", "+1 08:00"], []),
        ('repeat="60"><period begin="08:00" end="09:00" absolute_repeat="01:00"/>', ["08:00", "+1 08:00"], []),
        ('><period begin="08:00" end="09:00" repeat="60" absolute_repeat="01:00"/>', ["08:00", "+1 08:00"], []),
        ('single_start="06:00"><period begin="08:00"/>', ["08:00", "+1 08:00"], ["times-ignored"]),
        ('><at at="now"/>', ["00:00"], []),
        (f'when_holiday="ignore_holiday">{SIX}<holiday date="2028-05-08"/>', ["06:00", "+1 06:00"], []),
        (
            f'when_holiday="ignore_holiday"><month month="may">{SIX}</month><holiday date="2028-05-08"/>',
            ["+1 06:00"],
            [],
        ),
        (
            f'>{SIX}<holiday date="2028-05-08"/><holidays><holiday date="2028-05-09"/></holidays>',
            ["06:00"],
            ["times-ignored"],
        ),
    ],
)
def test_starts_and_warnings(batch, run_time, starts, warnings):
    files = {"j.job.xml": xml_job(f"<run_time {run_time}</run_time>")}
    write_files(batch.folder, files)
    batch.do(f"apply {batch.folder}")
    batch.at("+1 23:00")
    assert batch.starts("j") == starts
    # The reader's own, which do not depend on today's date.
    assert sorted(each.code for each in live(files).problems if each.line == 3) == warnings
