"""Judges the boxes that run again and again. Each start gives a mark, which its members' processes inherit."""

from datetime import datetime

from faults.clock import MIDNIGHT
from faults.estate import INNER, MEMBERS, ROUNDS
from faults.operators import Asked
from faults.oracle import Oracle, grouped, runs_of


def judge_boxes(oracle: Oracle) -> None:
    starts = [each for each in oracle.asked if each.verb == "start" and each.job in ROUNDS and each.is_accepted]
    marks = {start.command.params["MARK"] for start in starts}
    for member in MEMBERS:
        for mark, attempts in grouped(oracle.of_job[member], lambda attempt: attempt.spec.env.get("MARK")).items():
            assert mark in marks, f"{attempts[0]} is part of no run of a box"
            assert len(runs_of(attempts)) == 1, f"{member} had two turns in one run of its box: {attempts[-1]}"
    releases = 0
    for start in starts:
        for told in oracle.told(start.job, "succeeded"):
            if told["run"] == start.replies[0].run:
                _rests_on_its_own_runs(oracle, start, seconds_of(told))
                releases += start.job == ROUNDS[0] and start.command.date is None
    after = len(runs_of(oracle.of_job["after"]))
    assert after <= releases, "a run for an earlier date, or no success at all, has released a job outside its box"
    assert after + len(oracle.told("after", "skipped")) == releases, "a box's success made neither a run nor a warning"


def seconds_of(notification: dict) -> float:
    return (datetime.fromisoformat(notification["time"]) - MIDNIGHT).total_seconds()


def _rests_on_its_own_runs(oracle: Oracle, start: Asked, succeeded: float) -> None:
    mark = start.command.params["MARK"]
    for member in MEMBERS:
        own = [attempt for attempt in oracle.of_job[member] if attempt.spec.env["MARK"] == mark]
        if own or _is_surely_in(oracle, member, start):
            assert own, f"the run of {start.id} succeeded without {member}"
            assert own[0].began >= start.sent, f"{own[0]} began before the run of {start.id}"
            assert "success" in oracle.results(own, succeeded + 0.001), f"{start.id} succeeded in spite of {own[-1]}"


def _is_surely_in(oracle: Oracle, member: str, start: Asked) -> bool:
    """A move that crossed with the start, or that may not have taken effect before another, leaves a doubt."""

    def outermost(job) -> str:
        return ROUNDS[0] if job.box == INNER else job.box

    moves = [
        (each, outermost(each.command.load.definitions.jobs[member]))
        for each in oracle.asked
        if each.verb == "apply" and member in each.command.load.definitions.jobs and each.is_accepted
    ]
    before = [(each, box) for each, box in moves if each.sent <= start.answered]
    latest = max(each.sent for each, _ in before if each.answered < start.sent)
    if any(box != start.job for each, box in before if each.answered >= latest):
        return False
    has_always_been = all(box == start.job for _, box in before)
    moves_no_more = all(each.answered < start.sent for each, _ in moves)
    return has_always_been or (moves_no_more and start.command.date is None)
