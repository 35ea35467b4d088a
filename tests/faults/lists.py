"""Judges the job and the step that go through a list."""

from itertools import pairwise

from faults.estate import AT_ONCE, ITEMS
from faults.oracle import Oracle, grouped


def judge_lists(oracle: Oracle) -> None:
    if not oracle.estate.has_lists:
        return
    for job in ("sheet", "blade"):
        processes = [each for each in oracle.of_job[job] if each.is_process]
        for process in processes:
            beside = sum(other.began <= process.began < other.ended for other in processes)
            assert beside <= AT_ONCE, f"{process} is one item too many at once"
    branches = _runs_by_item(oracle, "blade")
    assert {item: len(runs) for item, runs in branches.items()} == dict.fromkeys(ITEMS, 1), "a branch for each item"
    _judge_job(oracle)


def _judge_job(oracle: Oracle) -> None:
    by_item = _runs_by_item(oracle, "sheet")
    started = [each.replies[0].run for each in oracle.asked if each.job == "sheet" and each.verb != "kill"]
    wholes = sorted(filter(None, started))
    for item, runs in by_item.items():
        owners = [max(whole for whole in wholes if whole < tries[0].spec.run) for tries in runs]
        assert len(set(owners)) == len(owners), f"item {item} ran twice in one run of its job"
        for before, after in pairwise(runs):
            assert oracle.results(before) != {"success"}, f"{after[0]} repeats an item that had succeeded"
    events = [event for event in oracle.events if event["job"] == "sheet" and event["type"] == "status"]
    ends = [event for event in events if event["status"] in ("SUCCESS", "FAILURE", "TERMINATED")]
    assert [event["run"] for event in ends] == wholes, "each run of the job has one result, and its items none"
    if "sheet" not in oracle.killed or ends[-1]["status"] == "SUCCESS":
        assert sorted(by_item) == ITEMS, "an item never ran"
    results = [oracle.results(runs[-1]) for runs in by_item.values()]
    if ends[-1]["status"] == "SUCCESS":
        assert all("success" in each for each in results), "the job succeeded, though an item did not"
    elif ends[-1]["status"] == "FAILURE":
        assert any(each != {"success"} for each in results), "the job failed, though every item succeeded"
    errors = [told["run"] for told in oracle.notifications if (told["job"], told["type"]) == ("sheet", "ERROR")]
    assert errors == [event["run"] for event in ends if event["status"] != "SUCCESS"], "each failure is told once"


def _runs_by_item(oracle: Oracle, job: str) -> dict[str, list[list]]:
    """Each item's runs, oldest first, as their tries."""
    by_item = grouped(oracle.of_job[job], lambda attempt: attempt.spec.env["ITEM"])
    return {
        item: [tries for _, tries in sorted(grouped(attempts, lambda attempt: attempt.spec.run).items())]
        for item, attempts in by_item.items()
    }
