"""Runs and their windows."""

import pytest

from nightrun_queries.windows import reports
from rules.support import Batch, daily

SHOP = """
windows:
  shop: {open: {from: '10:00', to: '14:00'}}
  lunch: {open: {from: '12:00', to: '13:00'}}
  dusk: {open: {from: '19:00', to: '20:00'}}
  advent: {open: {months: dec, month_days: 1-24}}
  always: {open: {}}
locks: {till: {}}
queues:
  counter: {window: lunch}
  vans: {providers: {north: {window: dusk}, south: {window: lunch, zone: Asia/Dubai}}}
agents: {north: {}, south: {}}
"""


@pytest.fixture(autouse=True)
def _shop(batch: Batch) -> None:
    batch.define(SHOP, file="shop")


def test_a_run_waits_for_all_of_its_windows_and_is_not_overdue(batch: Batch) -> None:
    batch.jobs(sell="window: shop, queue: counter", ship="queue: vans", late="queue: vans")
    batch.at("06:00", "start sell", "start ship")
    assert batch.status("sell", "ship") == "WINDOW_WAIT WINDOW_WAIT"
    assert batch.why("sell") == [
        "window: sell waits, as window shop is closed, and window lunch of queue counter is closed; "
        "the next common opening is at 2028-05-08 12:00:00 UTC"
    ]
    batch.at("09:00", "start late")
    batch.at("23:00")
    assert [batch.starts(job) for job in ("sell", "ship", "late")] == [["12:00"], ["08:00"], ["19:00"]]
    assert not batch.notices("sell")


def test_it_reserves_nothing_while_closed_and_an_opening_serves_by_priority(batch: Batch) -> None:
    batch.define("windows: {brunch: {open: {from: '10:00', to: '11:00'}}}", file="more")
    batch.jobs(
        low="window: brunch, locks: [till]", high="window: shop, locks: [till], priority: 90", free="locks: [till]"
    )
    batch.at("06:00", "start low", "start high", "start free")
    batch.at("11:00")
    assert [batch.starts(job) for job in ("free", "high", "low")] == [["06:00"], ["10:00"], ["10:01"]]


def test_force_and_retries_pass_a_closed_window(batch: Batch) -> None:
    batch.jobs(forced="window: shop, queue: counter", again="window: shop, retry: {tries: 2, delay: 1h}")
    batch.behave("again", "1m 1", "1m")
    batch.at("06:00", "start forced", "force-start forced")
    batch.at("13:30", "start again")
    batch.at("16:00")
    assert (batch.starts("forced"), batch.starts("again")) == (["06:00"], ["13:30", "14:31"])


def test_a_box_and_a_chain_are_gated_at_their_start_only(batch: Batch) -> None:
    batch.jobs(day="type: box, window: lunch", one="box: day", two="box: day, condition: s(one)", a="", b="")
    batch.define("chains: {line: {window: lunch, steps: {a: {job: a}, b: {job: b}}}}", file="chain")
    batch.behave("one", "2h")
    batch.behave("a", "2h")
    batch.at("06:00", "start day", "order line")
    batch.at("15:00")
    assert [batch.starts(job) for job in ("one", "two", "a", "b")] == [["12:00"], ["14:00"]] * 2


def test_a_run_is_overdue_once_for_each_opening_that_it_misses(batch: Batch) -> None:
    batch.jobs(hog="locks: [till]", sell="window: shop, min_open: 1h, locks: [till]")
    batch.behave("hog", "40h")
    batch.at("00:00", "start hog", "start sell")
    batch.at("10:00")
    assert batch.status("sell") == "LOCK_WAIT"
    batch.at("+3 00:00")
    assert batch.notices("sell") == ["13:00 WARNING overdue", "+1 13:00 WARNING overdue"]
    assert batch.starts("sell") == ["+2 10:00"]


def test_only_the_jobs_own_window_makes_it_overdue_or_counts_for_min_open(batch: Batch) -> None:
    batch.jobs(fits="window: shop, min_open: 1h, queue: counter", queued="queue: counter, locks: [absent]")
    batch.at("12:59", "start fits", "start queued")
    batch.at("15:00")
    assert (batch.starts("fits"), batch.notices("queued")) == (["12:59"], [])


def test_a_run_that_comes_too_near_the_closing_is_overdue_at_once(batch: Batch) -> None:
    batch.jobs(sell="window: shop, min_open: 1h, overdue: overdue")
    batch.at("13:30", "start sell")
    assert batch.status("sell") == "OVERDUE"
    assert "`nightrun force-start sell` or `nightrun cancel sell` settles it" in batch.why("sell")[0]


@pytest.mark.parametrize(("action", "steps"), [("reschedule", ["hold sell"]), ("hold", [])])
def test_a_run_that_returns_before_the_closing_is_not_overdue_again(
    batch: Batch, action: str, steps: list[str]
) -> None:
    batch.jobs(sell=f"window: shop, min_open: 1h, overdue: {action}")
    batch.at("13:10", "start sell", *steps)
    batch.at("13:20", "off-hold sell")
    batch.at("+1 11:00")
    assert (batch.notices("sell"), batch.starts("sell")) == (["13:10 WARNING overdue"], ["+1 10:00"])


@pytest.mark.parametrize(
    ("user", "refusal"),
    [
        ("jobs: {j: {command: work, window: w}}", "window w is used by job j"),
        ("jobs: {j: {command: work, window: {except: c}}}", "calendar c is used by job j"),
        ("jobs: {j: {command: work, skip_on: c}}", "calendar c is used by job j"),
        ("jobs: {j: {command: work, schedule: {use: s}}}", "schedule s is used by job j"),
        ("queues: {q: {providers: {north: {window: w}}}}", "window w is used by queue q"),
        ("windows: {c: {except: c}}", "calendar c is used by window c"),
        ("schedules: {t: {calendar: c}}", "calendar c is used by schedule t"),
        ("calendars: {d: {condition: EOM, holidays: c}}", "calendar c is used by calendar d"),
    ],
)
def test_times_that_are_in_use_are_pruned_only_by_force(batch: Batch, user: str, refusal: str) -> None:
    batch.define("windows: {w: {open: {}}}\ncalendars: {c: {dates: []}}\nschedules: {s: {calendar: c}}", file="times")
    batch.define(user)
    prune = f"apply {batch.write('locks: {spare: {}}', 'times')} --prune"
    assert refusal in batch.refusal(prune)
    batch.do(f"{prune} --force")


@pytest.mark.parametrize("back", ["15:00", "+1 11:00", "+30 11:00"])
def test_an_opening_that_passes_in_an_outage_is_missed(batch: Batch, back: str) -> None:
    batch.jobs(in_line="window: shop, overdue: cancel", due=f"window: shop, overdue: cancel, {daily('11:30')}")
    batch.at("06:00", "start in_line", "down")
    batch.at(back, "up")
    assert batch.status("in_line", "due") == "CANCELED CANCELED"


def test_an_outage_that_ends_within_the_opening_makes_nothing_overdue(batch: Batch) -> None:
    batch.jobs(sell="window: shop, overdue: cancel")
    batch.at("06:00", "start sell", "down")
    batch.at("11:00", "up")
    assert batch.starts("sell") == ["11:00"]


def test_an_edit_counts_at_once_and_puts_no_missed_opening_in_the_past(batch: Batch) -> None:
    batch.define("windows: {outer: {include: inner, except: shut}}\ncalendars: {shut: {dates: []}}", file="outer")
    batch.jobs(sell="window: outer, overdue: cancel")
    batch.at("06:00", "start sell")
    assert "counts as closed (no window or calendar is named inner)" in batch.why("sell")[0]
    batch.at("12:00")
    batch.define("windows: {inner: {open: {from: '08:00', to: '09:00'}}}", file="inner")
    batch.define("calendars: {shut: {dates: [2028-05-09]}}", file="outer")
    batch.at("+3 00:00")
    assert batch.starts("sell") == ["+2 08:00"]


def test_the_horizon_is_neither_a_closing_nor_the_end_of_the_search(batch: Batch) -> None:
    batch.jobs(stuck="window: always, locks: [absent]", gift="window: advent, min_open: 20d")
    batch.at("06:00", "start stuck", "start gift")
    assert "the next opening is at 2028-12-01 00:00:00 UTC" in batch.why("gift")[0]
    batch.at("+500 00:00")
    assert (batch.starts("gift"), batch.notices("gift"), batch.notices("stuck")) == (["+207 00:00"], [], [])


def test_spans_that_nobody_uses_are_dropped_and_fetched_again(batch: Batch) -> None:
    batch.jobs(sell="window: shop")
    batch.at("+20 06:00")
    assert {timeline.window for timeline in batch.world.locks.timelines.values()} == {"lunch", "dusk"}
    batch.do("start sell")
    batch.at("+21 00:00")
    assert batch.starts("sell") == ["+20 10:00"]


def test_a_waiting_run_keeps_its_lock_and_frees_its_slot(batch: Batch) -> None:
    batch.define("agents: {localhost: {slots: 1}}", file="agent")
    batch.jobs(call="completion: external_wait_children, locks: [till]", other="", locked="locks: [till]")
    batch.at("06:00", "start call", "start other --parent call", "start locked")
    batch.at("06:01:30")
    assert batch.status("call", "other", "locked") == "WAITING RUNNING LOCK_WAIT"
    assert [reason.partition(":")[0] for reason in batch.why("call")] == ["completion", "children", "running"]


def test_why_explains_start_times_holds_and_events(batch: Batch) -> None:
    batch.jobs(later="", asks="hold_on_run: true", listens="on_event: BELL")
    batch.at("06:00", "start later --at 09:00", "start asks")
    assert batch.why("later") == [
        "booked: later has a start booked for 2028-05-08 09:00:00 UTC by simulation; "
        "`nightrun cancel later --run 1` drops it"
    ]
    assert "hold: asks waits for `nightrun off-hold asks`, as each of its runs begins on hold" in batch.why("asks")
    assert batch.why("listens") == ["event: listens waits for the event BELL"]
    batch.do("hold listens", "raise BELL", "raise BELL")
    assert "event: listens has yet to serve 2 stored raises of the event BELL" in batch.why("listens")


def test_why_says_when_windows_never_meet(batch: Batch) -> None:
    batch.jobs(never="window: dusk, queue: counter")
    batch.at("12:30", "start never")
    assert batch.why("never")[0].endswith("window dusk is closed; there is no common opening in the coming 9 years")


def test_the_report_gives_the_next_opening_and_closing(batch: Batch) -> None:
    batch.at("11:00")
    rows = {
        row.window: (row.open, *(edge and f"{edge:%d %H}" for edge in (row.next_opening, row.next_closing)))
        for row in reports(batch.world.snapshot().calendar)
    }
    assert rows["shop"] == (True, "09 10", "08 14")
    assert rows["lunch"] == (False, "08 12", "08 13")
    assert rows["always"] == (True, None, None)
