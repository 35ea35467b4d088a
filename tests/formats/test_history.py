"""Reports of autorep and CSV, as people save them."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from nightrun.formats.history.reader import read
from nightrun.formats.history.records import BadLine

SUMMARY = """
Job Name         Last Start           Last End             ST/Ex Run/Ntry Pri/Xit
________________ ____________________ ____________________ _____ ________ _______
eod              03/02/2027 02:00:00  -----                RU    71/1
 extract         03/02/2027 02:00:01  03/02/2027 02:10:00  FA    71/2     3
  a.name.that.overflows.its.column 03/02/2027 02:00:01  03/02/2027 02:00:01  SU/NE 123456789/1 0
 load            03/01/2027 02:00:01  03/01/2027 02:10:00  QU    70/1     5
spare            -----                -----                OI    0/0
"""
DETAIL = """
Job Name  Last Start           Last End             ST Run/Ntry Pri/Xit
_________ ____________________ ____________________ __ ________ _______
extract   03/02/2027 02:00:01  03/02/2027 02:10:00  FA 71/1     3

  Status/[Event]  Time                 Ntry ES  ProcessTime           Machine
  --------------  --------------------- --  --  --------------------- -------
  [FORCE_STARTJOB]03/02/2027 02:00:00    0  PD  03/02/2027 02:00:00
    <asked for by
     the desk>
  RUNNING         03/02/2027 02:00:01    1  PD  03/02/2027 02:00:02   etl1
  FAILURE         03/02/2027 02:10:00    1  PD  03/02/2027 02:10:00
  [*** ALARM ***]
    JOBFAILURE    03/02/2027 02:10:01    1  PD  03/02/2027 02:10:01   etl1
  [STARTJOB]      03/03/2027 02:00:00    0  UP
"""
HEADER = "job,start,end,status\n"


@pytest.fixture
def records(tmp_path):
    def of(text, zone="UTC", dates=None):
        (tmp_path / "night.txt").write_bytes(text.encode())
        return list(read(tmp_path / "night.txt", ZoneInfo(zone), dates))

    return of


def at(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=UTC)


def facts(rows):
    return [(row.job, row.status, row.start, row.end, row.exit_code, row.noexec, row.tries) for row in rows]


def test_a_summary_gives_each_job_with_its_line(records):
    rows = records(SUMMARY)
    assert facts(rows) == [
        ("eod", "RUNNING", at("03-02 02:00"), None, None, False, 1),
        ("extract", "FAILURE", at("03-02 02:00:01"), at("03-02 02:10"), 3, False, 2),
        ("a.name.that.overflows.its.column", "SUCCESS", at("03-02 02:00:01"), at("03-02 02:00:01"), 0, True, 1),
        ("load", "QUE_WAIT", at("03-01 02:00:01"), at("03-01 02:10"), None, False, 1),
        ("spare", "ON_ICE", None, None, None, False, 0),
    ]
    assert [(row.place.line, row.depth) for row in rows] == [(4, 0), (5, 1), (6, 2), (7, 1), (8, 0)]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SUMMARY.replace("\n", "\r\n"),
        SUMMARY.replace("ST/Ex", "ST"),
        SUMMARY.replace(" ", "\xa0").replace("FA", "\x1b[31mFA\x1b[0m"),
        SUMMARY.replace("column 03", "column03"),
        SUMMARY.replace("column 03", "column\n          03"),
        "[ops@prd ~]$ autorep -J ALL" + SUMMARY + "[ops@prd ~]$ exit\nlogout\n",
        "Tue Mar  2 06:00:00 UTC 2027" + SUMMARY.replace("spare", "\f\n".join(SUMMARY.split("\n")[:3]) + "\nspare"),
        "\n".join(" ".join(line.split()) for line in SUMMARY.splitlines()[3:]),
    ],
)
def test_a_summary_reads_the_same_however_it_was_saved(records, saved):
    assert facts(records(saved)) == facts(records(SUMMARY))


def test_detail_gives_events_with_their_notes(records):
    (row,) = records(DETAIL)
    assert [(event.name, event.status, event.processed) for event in row.events] == [
        ("FORCE_STARTJOB", None, True),
        ("RUNNING", "RUNNING", True),
        ("FAILURE", "FAILURE", True),
        ("JOBFAILURE", None, True),
        ("STARTJOB", None, False),
    ]
    assert row.events[0].notes == ["asked for by", "the desk"]
    assert (row.events[1].at, row.events[1].machine, row.events[1].place.line) == (at("03-02 02:00:01"), "etl1", 11)


def test_globals_keep_their_blanks_and_may_be_empty(records):
    text = (
        "Global Name Value Last Changed\n___ ___ ___\nA   two  words 03/02/2027 01:00:00\nB      03/02/2027 01:00:00\n"
    )
    first, second, *jobs = records(text + SUMMARY)
    assert (first.name, first.value, first.set_at, second.value) == ("A", "two  words", at("03-02 01:00"), "")
    assert len(jobs) == 5


@pytest.mark.parametrize(
    "time",
    [
        "2027-03-15 14:00",
        "2027-03-15T15:00:00+01:00",
        "3/15/27 2:00 PM",
        "15/03/2027 14:00:00",
        "15-Mar-2027 14:00",
        "46461,5833333",
    ],
)
def test_csv_takes_any_order_of_columns_and_the_usual_dates(records, time):
    rows = records(f"Runs\n\nStatus;Exit Code;END;Job;Start\nfailed;2.0;{time};a;{time}\n;;;;\n")
    assert facts(rows) == [("a", "FAILURE", at("03-15 14:00"), at("03-15 14:00"), 2, False, 0)]
    assert rows[0].place.line == 4


def test_day_and_month_are_never_guessed_in_csv(records):
    text = HEADER + "a,03/02/2027 02:00,,RU\n"
    with pytest.raises(BadLine, match=r"night.txt:2: .*ambiguous.*--dates"):
        records(text)
    assert records(text, dates="day-first")[0].start == at("02-03 02:00")
    assert records(text + "a,13/02/2027 02:00,,RU\n")[0].start == at("02-03 02:00")


def test_the_repeated_hour_is_in_doubt_unless_the_run_spans_the_change(records):
    text = HEADER + "a,2027-11-07 01:50,2027-11-07 01:10,SU\nb,2027-11-07 01:10,2027-11-07 01:20,SU\n"
    across, within = records(text, "America/New_York")
    assert (across.start, across.end, across.in_repeated_hour) == (at("11-07 05:50"), at("11-07 06:10"), False)
    assert within.in_repeated_hour


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (SUMMARY.replace("FA ", "XX "), r":5: 'XX' is not a status"),
        (SUMMARY.replace("03/01/2027 02:00:01", "13/01/2027 02:00:01"), r":7: .*--dates day-first"),
        (SUMMARY.replace("spare", "some words\nspare"), r":8: expected a job's name"),
        (SUMMARY + "cut 03/02/2027 02:0\n" + SUMMARY, r":9: expected a job's name"),
        (SUMMARY + "CAUAJM_E_10029 Communication attempt failed\n" + SUMMARY, r":9: autorep failed"),
        (HEADER + "a,2027-03-14 02:30,,RU\n", r":2: clocks in America/New_York skipped"),
        (HEADER + "a,2027-03-02 02:30,2027-03-02 02:00,SU\n", r":2: the end, .* is before the start"),
        (HEADER + "\na,2027-03-02 02:30\n", r":3: this row has no end"),
        ("job,start,status\n", r":1: the header has no column end"),
        ("insert_job: a\n", r":1: this is neither"),
        ("", r"night.txt: the file is empty"),
    ],
)
def test_a_bad_line_is_named(records, text, fault):
    with pytest.raises(BadLine, match=fault):
        records(text, "America/New_York")
