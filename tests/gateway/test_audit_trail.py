import csv
import io
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightrun.model.past_times import parse_past_time
from nightrun.reports.access import AuditEntry
from nightrun_gateway.api.audit_csv import HEADER, lines_of
from nightrun_gateway.auth.auditor import BURST, SECONDS_FOR_ANOTHER, Allowance

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2030, 3, 31, 10, tzinfo=UTC)
"""The clocks there went forward this morning."""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("now", "03-31 10:00"),
        ("12h", "03-30 22:00"),
        ("2 days ago", "03-29 10:00"),
        ("1h 30min", "03-31 08:30"),
        ("9:30", "03-31 07:30"),
        ("18:00", "03-30 17:00"),
        ("Today", "03-30 23:00"),
        (" yesterday  6:15 ", "03-30 05:15"),
        ("2030-03-01", "02-28 23:00"),
        ("2030/3/1 8:00", "03-01 07:00"),
        ("2030-03-01T08:00:00Z", "03-01 08:00"),
        ("2030-03-01 08:00 UTC", "03-01 08:00"),
        ("2030-03-01T08:00-05:00", "03-01 13:00"),
    ],
)
def test_a_time_is_read_in_the_zone(text, expected):
    assert f"{parse_past_time(text, NOW, BERLIN):%m-%d %H:%M}" == expected


def test_a_range_that_ends_with_a_day_includes_that_day():
    assert parse_past_time("2030-03-31", NOW, BERLIN, is_end=True) == datetime(2030, 3, 31, 22, tzinfo=UTC)
    assert parse_past_time("2030-03-31 12:00", NOW, BERLIN, is_end=True) == NOW


@pytest.mark.parametrize("text", ["", "soon", "01/02/2030", "2030-02-30", "25:00", "0001-01-01", "today 9pm"])
def test_what_is_no_time_is_named(text):
    with pytest.raises(ValueError, match="is not a time: write 18:00"):
        parse_past_time(text, NOW, BERLIN)


@given(
    st.sampled_from(["", "=", "+", "-", "@", "\t", " =", "\r\n=", "\ufeff=", "\uff1d"]),
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")),
)
def test_no_cell_is_a_formula_and_no_text_is_lost(start, rest):
    text = start + rest
    texts = dict.fromkeys(("id", "actor", "job", "comment", "message"), text)
    entry = AuditEntry(position=1, at=NOW, command="hold", fields={}, accepted=False, **texts)
    [row] = csv.DictReader(io.StringIO(HEADER + lines_of([entry], BERLIN), newline=""))
    assert (row["at"], row["accepted"]) == ("2030-03-31T12:00:00.000+02:00", "false")
    for name in texts:
        assert row[name] in ((f"'{text}",) if start else (text, f"'{text}"))
        assert not row[name].lstrip().startswith(("=", "+", "-", "@"))


@given(st.lists(st.floats(0, 100), max_size=300))
def test_strangers_entries_are_bounded_and_the_rest_are_counted(pauses):
    allowance, now, taken = Allowance(), 0.0, []
    for pause in [0] * 2 * BURST + pauses:
        taken.append(allowance.take(now := now + pause))
    recorded = [left_out for left_out in taken if left_out is not None]
    assert BURST <= len(recorded) <= BURST + now / SECONDS_FOR_ANOTHER + 1e-6
    assert len(recorded) + sum(recorded) + allowance.take(now + 2 * SECONDS_FOR_ANOTHER) == len(taken)
