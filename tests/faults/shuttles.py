"""Judges `overlap`, `only_on`, `on_exit` and `kill_at_close`."""

from collections import Counter
from datetime import date

from faults.box_runs import seconds_of
from faults.clock import MIDNIGHT
from faults.oracle import Oracle, grouped, runs_of
from nightrun.messages.agent import Outcome

_SHORTEST_TRY = 1
_ROUNDING = 0.001


def judge_shuttles(oracle: Oracle) -> None:
    _curfews(oracle)
    if not oracle.estate.has_shuttles:
        return
    sent = (each.command for each in oracle.asked if each.verb == "order" and each.command.chain == "shuttle")
    days = {command.order: str(command.date) for command in sent}
    born = _born(oracle, "shuttle")
    sailings = [event for event in born if event["order"] not in days]
    assert len(born) - len(sailings) == len(days), "an order was sent twice, or not at all"
    _overlap(oracle, sailings)
    days |= dict.fromkeys((event["order"] for event in sailings), f"{MIDNIGHT:%F}")
    _steps(oracle, days)
    _orders_at_exits(oracle, days)


def _born(oracle: Oracle, chain: str) -> list[dict]:
    orders = (event for event in oracle.events if event["type"] == "order" and event["chain"] == chain)
    return [event for event in orders if event["previous"] is None]


def _overlap(oracle: Oracle, sailings: list[dict]) -> None:
    """No order could end before the hold on their last step did."""
    times, ids = oracle.estate.sailings, [event["order"] for event in sailings]
    assert len(set(ids)) == len(ids) == len(times), f"{len(times)} times made the orders {ids}"
    [release] = (each for each in oracle.asked if (each.verb, each.job) == ("off-hold", "dock"))
    for event, due in zip(sailings, times, strict=True):
        assert due <= seconds_of(event) + _ROUNDING, f"order {event['order']} came before its time"
        assert seconds_of(event) < release.answered - _ROUNDING, f"order {event['order']} waited for the one before"


def _steps(oracle: Oracle, days: dict[str, str]) -> None:
    by_order = grouped(oracle.attempts, lambda attempt: attempt.spec.env.get("NIGHTRUN_ORDER"))
    for order, day in days.items():
        weekday = f"{date.fromisoformat(day):%A}".lower()
        taken = [tries[0].spec.job for tries in grouped(by_order[order], lambda attempt: attempt.spec.run).values()]
        expected = ["ferry", *[weekday] * (weekday != "saturday"), "dock"]
        assert taken == expected, f"order {order} for a {weekday} took the steps {taken}"


def _orders_at_exits(oracle: Oracle, days: dict[str, str]) -> None:
    """Each id begins with the kind of exit and the id of its sender. A lost disk may have taken the exit code along."""
    born = Counter(tuple(event["order"].split("-")[:2]) for event in _born(oracle, "wake"))
    ferries = grouped(oracle.of_job["ferry"], lambda attempt: attempt.spec.env["NIGHTRUN_ORDER"])
    for order in days:
        for kind, code in (("good", 0), ("bad", 1)):
            exits = [attempt for attempt in ferries[order] if attempt.exit_code == code]
            sure, count = sum(not attempt.may_be_lost for attempt in exits), born[kind, order]
            assert sure <= count <= len(exits), f"{len(exits)} exits of {order} with {code} sent {count} orders"
    ripples = grouped(oracle.of_job["ripple"], lambda attempt: attempt.spec.env["NIGHTRUN_ORDER"])
    assert len(runs_of(oracle.of_job["ripple"])) == born.total(), "an order from an exit did not run its step once"
    for name, (first, *_) in ripples.items():
        if sender := name.partition("-")[2].partition("-")[0]:
            given = first.spec.env["NIGHTRUN_DATE"], first.spec.env.get("MARK")
            assert given == (days[sender], sender.partition("#")[0]), f"order {name} was given {given}"


def _curfews(oracle: Oracle) -> None:
    """A try is ended when the window closes, and no sooner. A retry after that has only a moment."""
    [spans] = oracle.estate.spans["a"]
    for tries in grouped(oracle.of_job["curfew"], lambda attempt: attempt.spec.run).values():
        for process in (attempt for attempt in tries if attempt.is_process):
            closing = next((closes for opens, closes in spans if opens <= process.began <= closes), 0)
            latest = max(closing, process.began + _SHORTEST_TRY)
            assert process.ended <= latest + _ROUNDING, f"{process} outlasted its window"
            if process.outcome is Outcome.TIMED_OUT:
                has_closed = any(tries[0].began <= closes <= process.ended + _ROUNDING for _, closes in spans)
                assert has_closed, f"{process} was ended while its window was open"
