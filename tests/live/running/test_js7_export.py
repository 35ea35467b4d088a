"""A whole JS7 export, from its archive, with real processes."""

from datetime import UTC, datetime, timedelta

from formats.js7_export import export
from live.waiting import until

DAILY = {"includes": {"weekdays": [{"days": [0, 1, 2, 3, 4, 5, 6]}]}}


def test_an_export_runs_a_night_by_itself(nightrun, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "sales.csv").write_text("1")

    def apply(lead):
        began = datetime.now(UTC)
        due = f"{began + lead:%H:%M:%S}"
        (tmp_path / "shop.zip").write_bytes(export(tmp_path, due, due, 1, DAILY))
        nightrun.cli("apply", tmp_path / "shop.zip")
        return datetime.now(UTC) - began

    # The first tells how long an apply takes now, so that the second is in before its start time.
    apply(1.5 * apply(timedelta(hours=6)) + timedelta(seconds=2))

    def orders():
        return nightrun.get("orders", pattern="shop-*")

    until(orders, lambda rows: any(row["step"] == "prompt" for row in rows))
    nightrun.cli("confirm-order", "shop-report", "weekly")
    ended = until(orders, lambda rows: all(row["end"] for row in rows))
    assert {row["status"] for row in ended} == {"SUCCESS"}
    assert sorted((tmp_path / "log").read_text().splitlines()) == [
        'cash $x "y"shop-closing/cash',
        "count north 20 shop-closing",
        "excuse noise",
        "explain 3",
        "keep sum=42;*",
        "poll once",
        "poll once",
        "print out",
        "store A 1",
        "store B",
        "take sales.csv",
    ]
    assert not (tmp_path / "in" / "sales.csv").exists()
