from rules.support import Batch, daily


def kinds(batch: Batch, job: str) -> list[str]:
    return [reason.partition(":")[0] for reason in batch.why(job)]


def test_why_follows_conditions_to_the_hold_at_the_root(batch: Batch) -> None:
    batch.jobs(feed=daily("01:00"), load="condition: s(feed)", report="condition: s(load)")
    batch.do("hold feed --comment 'vendor is late'")
    batch.at("02:00")
    assert kinds(batch, "report") == ["condition", "condition", "hold", "time"]
    assert "vendor is late" in batch.why("report")[2]
    assert "01:00:00 UTC, which is remembered" in batch.why("report")[3]


def test_why_names_the_failure_that_keeps_a_box_open(batch: Batch) -> None:
    batch.behave("feed", "1m 7")
    batch.jobs(eod="type: box", feed="box: eod", load="box: eod, condition: s(feed)")
    batch.do("start eod")
    batch.at("01:00")
    assert kinds(batch, "eod")[:3] == ["members", "condition", "failed"]
    assert "exit code 7" in batch.why("eod")[2]


def test_why_names_only_the_tests_that_fail(batch: Batch) -> None:
    batch.jobs(feed="", load="condition: n(feed) & v(GO) = 1")
    assert batch.why("load") == ['condition: load needs v(GO) = "1", but GO is not set']


def test_why_says_when_the_next_try_is(batch: Batch) -> None:
    batch.behave("feed", "1m 1")
    batch.jobs(feed="retry: {tries: 2, delay: 1h}")
    batch.do("start feed")
    batch.at("00:30")
    assert "01:01:00" in batch.why("feed")[0]


def test_why_ends_on_a_cycle(batch: Batch) -> None:
    batch.jobs(ping="condition: s(pong)", pong="condition: s(ping)")
    assert kinds(batch, "ping") == ["condition", "condition"]


def test_why_passes_over_skipped_days_and_names_what_is_undefined(batch: Batch) -> None:
    batch.define("calendars: {shut: {dates: [2028-05-08]}, ends: {condition: EOM, holidays: feasts}}", file="days")
    batch.jobs(
        feed=f"skip_on: shut, {daily('01:00')}", close="schedule: {calendar: ends}", mail="schedule: {use: post}"
    )
    assert batch.why("feed") == ["time: feed is next due at 2028-05-09 01:00:00 UTC"]
    assert batch.why("close") == ["time: close is not due while the calendar feasts is not defined"]
    assert batch.why("mail") == ["time: mail is not due while the schedule post is not defined"]
