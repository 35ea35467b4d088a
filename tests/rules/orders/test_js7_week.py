"""A whole export, for a week that begins on Monday 8 May 2028. Its Wednesday is a holiday."""

from formats.js7_export import export
from nightrun import topics
from nightrun.formats.load import check
from nightrun.messages.services import FilesFound


def test_an_export_runs_for_a_week(batch):
    path = batch.folder / "shop.zip"
    wednesdays = {"weekdays": [{"days": [3]}]}
    reports_at = {"singleStart": "06:00:00", "whenHoliday": "NEXTNONWORKINGDAY"}
    path.write_bytes(export("/srv/shop", "20:00:00", reports_at, 600, restriction=wednesdays))
    assert [problem.message for problem in check([path])[1]] == [
        "job shop-closing/millennium: its window has no opening in the coming 400 days"
    ]
    batch.do(f"apply {path}")
    batch.behave("shop-report/poll", "1m 0", "1m 1")
    batch.at("09:00")
    source = batch.world.night.chain("shop-intake").files[0]
    batch.world.tell(topics.DEPENDENCIES, FilesFound(chain="shop-intake", source=source, files={"/in/a.csv": "1"}))
    batch.at("+3 21:00", "confirm-order shop-report weekly")
    batch.at("+7 00:00")

    def evenings(*times):
        return [f"{day}{time}" for day in ("", "+1 ", "+3 ", "+4 ") for time in times]

    assert {job: batch.starts(job) for job in batch.world.night.jobs} == {
        "shop-intake/take": ["09:00"],
        "shop-closing/count": evenings("20:00"),
        "shop-closing/store": evenings("20:01", "20:01"),
        "shop-closing/cash": evenings("20:02"),
        "shop-closing/cards": evenings("20:02"),
        "shop-closing/explain": evenings("20:03"),
        "shop-closing/millennium": [],
        "shop-archive/keep": evenings("20:14"),
        "shop-report/noisy": ["+3 06:00"],
        "shop-report/excuse": [],
        "shop-report/print": ["+3 20:14"],
        "shop-report/poll": ["+3 21:00", "+3 21:12"],
        "shop-report/mark": ["+3 21:01"],
    }
    assert not batch.world.night.orders
    assert {order.status for order in batch.world.ended_orders} == {"SUCCESS"}
