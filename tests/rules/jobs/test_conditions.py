import pytest

from nightrun.errors import NightrunError
from rules.support import Batch, daily

TESTS = {"s": "s(feed)", "f": "f(feed)", "t": "t(feed)", "d": "d(feed)", "n": "n(feed)", "e": "e(feed) >= 0"}


def holds(batch: Batch, job: str) -> bool:
    try:
        batch.do(f"start {job}")
    except NightrunError:
        return False
    return True


@pytest.mark.parametrize(
    ("behaviour", "before", "after", "true"),
    [
        ("1m", [], [], "n"),
        ("1m", ["start feed"], [], "sdne"),
        ("1m 3", ["start feed"], [], "fdne"),
        ("9h", ["start feed"], ["kill feed"], "tdne"),
        ("9h", ["start feed"], [], ""),
        ("1m", ["start feed"], ["hold feed"], "n"),
        ("1m 3", ["start feed"], ["ice feed"], "sdn"),
        ("1m", [], ["noexec feed"], "n"),
        ("1m", ["start feed"], ["noexec feed"], "sdne"),
        ("1m", [], ["set-status feed SUCCESS"], "sdn"),
        ("1m", [], ["delete feed"], "n"),
    ],
)
def test_the_truth_table(batch: Batch, behaviour: str, before: list[str], after: list[str], true: str) -> None:
    batch.behave("feed", behaviour)
    batch.jobs(feed="")
    batch.do(*before)
    batch.at("01:00", *after)
    batch.jobs(**{kind: f"condition: '{test}'" for kind, test in TESTS.items()})
    assert "".join(kind for kind in TESTS if holds(batch, kind)) == true


@pytest.mark.parametrize(("due", "starts"), [("02:01", ["02:01"]), ("02:02", [])])
def test_a_look_back_is_measured_from_the_evaluation(batch: Batch, due: str, starts: list[str]) -> None:
    batch.jobs(feed="", load=f"condition: 's(feed, 2)', {daily(due)}")
    batch.do("start feed")
    batch.at("12:00")
    assert batch.starts("load") == starts


def test_a_zero_look_back_needs_an_end_since_the_jobs_own(batch: Batch) -> None:
    batch.jobs(feed="", load="condition: 's(feed, 0)'")
    batch.do("start feed")
    batch.at("01:00")
    assert batch.starts("load") == ["00:01"]
    assert not holds(batch, "load")


def test_ice_ignores_a_look_back(batch: Batch) -> None:
    batch.jobs(feed="", load=f"condition: 's(feed, 00.05)', {daily('08:00')}")
    batch.do("ice feed")
    batch.at("09:00")
    assert batch.starts("load") == ["08:00"]


def test_notrunning_starts_a_job_only_when_it_turns_true(batch: Batch) -> None:
    batch.jobs(feed="", tidy="condition: n(feed)")
    batch.do("hold feed", "off-hold feed", "start feed")
    batch.at("01:00")
    assert batch.starts("tidy") == ["00:01"]


@pytest.mark.parametrize(
    ("test", "value", "true"),
    [("< 10", "9", True), ("< 10a", "9a", False), ("= 7", "007", True), ("!= x", "y", True), ("= on", "ON", False)],
)
def test_globals_compare_as_integers_or_else_as_text(batch: Batch, test: str, value: str, true: bool) -> None:
    batch.jobs(load=f"condition: v(G) {test}")
    assert not holds(batch, "load")
    batch.do(f"set G={value}")
    assert bool(batch.starts("load")) is true


def test_a_command_that_names_an_unset_global_fails_before_any_process(batch: Batch) -> None:
    batch.jobs(purge="command: purge $$AREA")
    batch.do("set AREA=tmp", "unset AREA", "start purge")
    assert (batch.status("purge"), batch.starts("purge")) == ("FAILURE", [])
    assert "AREA is not set" in batch.world.notifications[0].message
