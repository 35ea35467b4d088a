"""Orders that sleep, ask, send an order, repeat a job and post a notice, which the order that they sent consumes."""

from collections import Counter

from faults.estate import LAPS
from faults.oracle import Oracle, grouped, runs_of


def judge_relays(oracle: Oracle, notices: list[dict]) -> None:
    marked = grouped(oracle.attempts, lambda attempt: (attempt.spec.job, attempt.spec.env.get("MARK")))
    orders = [event for event in oracle.events if event["type"] == "order"]
    born = Counter(event["chain"] for event in orders if event["previous"] is None)
    relays = [each for each in oracle.asked if each.verb == "order" and each.command.chain == "relay"]
    assert born["relay"] == born["leg"] == len(relays), f"{len(relays)} relays made the orders {born}"
    for relay in relays:
        mark = relay.command.order
        answers = [e for e in oracle.asked if e.verb == "confirm-order" and e.command.order == mark and e.is_accepted]
        assert len(answers) == 1, f"the question of {mark} was answered {len(answers)} times"
        assert len(oracle.told(f"relay,{mark}", "prompt")) == 1, f"the question of {mark} was not told once"
        laps, carried = marked["lap", mark], marked["carry", mark]
        assert len(runs_of(laps)) == LAPS, f"the cycle of {mark} made the runs {runs_of(laps)}"
        assert laps[0].began >= answers[0].sent, f"{laps[0]} began before its question was answered"
        assert len(runs_of(carried)) == 1, f"the notice {mark} let the runs {runs_of(carried)} start"
        last_lap = [attempt for attempt in laps if attempt.spec.run == runs_of(laps)[-1]]
        assert oracle.results(last_lap, carried[0].began), f"{carried[0]} began before its notice was posted"
        # Only a success consumes it.
        is_left = any(notice["id"] == mark for notice in notices)
        assert ("failure" if is_left else "success") in oracle.results(carried), f"the notice {mark} is left: {is_left}"
    assert not any(notice["users"] for notice in notices), "an order that has ended still has a notice"
