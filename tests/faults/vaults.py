"""Orders whose branches take a lock in turn under another, and orders that are confined to a part of their chain."""

from itertools import combinations

from faults.agents import Attempt
from faults.oracle import Oracle, grouped, runs_of

_TELLERS = ("teller", "cashier")


def judge_vaults(oracle: Oracle) -> None:
    jobs = (*_TELLERS, "audit", "mop")
    by_order = grouped(
        (attempt for job in jobs for attempt in oracle.of_job[job]), lambda attempt: attempt.spec.env["MARK"]
    )
    tellers = [each for job in _TELLERS for each in oracle.of_job[job] if each.is_process]
    for one, other in combinations(tellers, 2):
        assert one.ended <= other.began or other.ended <= one.began, f"{one} and {other} held the inner lock together"
    ends = {event["order"]: event["status"] for event in oracle.events if event["type"] == "order"}
    sent = [each.command for each in oracle.asked if each.verb == "order" and each.command.chain.startswith("vault")]
    for command in sent:
        mark = command.params["MARK"]
        taken = {job: [each for each in by_order[mark] if each.spec.job == job] for job in jobs}
        assert [len(runs_of(taken[job])) for job in _TELLERS] == [1, 1], f"each branch of {mark} must run once"
        if command.chain == "vault":
            assert ends[mark] == "SUCCESS", f"order {mark} ended as {ends[mark]}"
            assert len(runs_of(taken["audit"])) == len(runs_of(taken["mop"])) == 1, f"{mark} left out a step"
        else:
            _judge_confined(oracle, mark, taken, ends[mark])
    whole = [by_order[command.order] for command in sent if command.chain == "vault"]
    for one, other in combinations(map(_under_outer_lock, whole), 2):
        if one and other:
            first, second = sorted((one, other), key=lambda processes: min(each.began for each in processes))
            assert max(each.ended for each in first) <= min(each.began for each in second), "the outer lock was shared"


def _judge_confined(oracle: Oracle, mark: str, taken: dict[str, list[Attempt]], status: str) -> None:
    """It has `halt_at` and `stop_at`, which `after_retry` lifts if its mark says that it is to try again."""
    audits = list(grouped(taken["audit"], lambda attempt: attempt.spec.run).values())
    assert status == "SUCCESS", f"order {mark} is left as {status}"
    if mark.endswith("again"):
        assert len(runs_of(taken["mop"])) == 1, f"order {mark} did not leave its part of the chain"
        return
    assert not taken["mop"], f"order {mark} went past its stop"
    assert "success" in oracle.results(audits[-1]), f"order {mark} did not halt at its failure"
    assert all("failure" in oracle.results(tries) for tries in audits[:-1]), f"order {mark} repeated a success"


def _under_outer_lock(attempts: list[Attempt]) -> list[Attempt]:
    return [each for each in attempts if each.is_process and each.spec.job != "mop"]
