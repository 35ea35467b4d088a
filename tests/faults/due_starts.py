"""Judges that each start that was due, booked or triggered ended in a run or in a notification."""

from datetime import datetime
from itertools import pairwise

from faults.box_runs import seconds_of
from faults.clock import MIDNIGHT
from faults.estate import TICKS
from faults.oracle import Oracle, grouped, runs_of


def judge_starts(oracle: Oracle) -> None:
    _times(oracle)
    _bookings(oracle)
    _triggers(oracle)
    _backfill(oracle)
    if "annals" in oracle.estate.jobs:
        _backfilled_box(oracle)


def _times(oracle: Oracle) -> None:
    for name, due in oracle.estate.due.items():
        attempts, warnings = oracle.of_job[name], oracle.told(name, "skipped")
        assert len(runs_of(attempts)) <= 1, f"{name} ran twice for one time"
        assert all(attempt.began >= due for attempt in attempts), f"{name} began before its time"
        iced = [each for each in oracle.asked if (each.verb, each.job) == ("ice", name) and each.is_accepted]
        edits = [each.command.load.definitions.jobs.get(name) for each in oracle.asked if each.verb == "apply"]
        has_kept_its_time = all(job.schedule.times[0].at[0].total_seconds() == due for job in edits if job)
        if has_kept_its_time and not iced:
            assert attempts and not warnings, f"{name} lost a time that each of its schedules has"
        else:
            # Ice cancels a run that waits in line, which its history shows.
            assert attempts or warnings or oracle.canceled(name), f"the time of {name} was dropped in silence"


def _bookings(oracle: Oracle) -> None:
    marked = grouped(oracle.of_job["booked"], lambda attempt: attempt.spec.env["MARK"])
    asked = [each for each in oracle.asked if each.job == "booked" and each.is_accepted]
    canceled = {each.command.run for each in asked if each.verb == "cancel"}
    for start in (each for each in asked if each.verb == "start"):
        mark, at = start.command.comment, (datetime.fromisoformat(start.command.at) - MIDNIGHT).total_seconds()
        warnings = [told for told in oracle.told("booked", "skipped") if mark in told["message"]]
        ends = len(runs_of(marked[mark])) + len(warnings) + (start.replies[0].run in canceled)
        assert ends == 1, f"the booking of {start.id} has {ends} ends"
        assert all(attempt.began >= at for attempt in marked[mark]), f"{start.id} began before its time"
        assert all(seconds_of(told) >= at for told in warnings), f"{start.id} was judged before its time"


def _backfill(oracle: Oracle) -> None:
    """Only a date that failed runs again, and only when an operator has said so."""
    weekdays, tonight = ["2028-04-28", *(f"2028-05-0{day}" for day in range(1, 6))], f"{MIDNIGHT:%F}"
    every = grouped(oracle.of_job["history"], lambda attempt: attempt.spec.run).values()
    runs = [(day, tries) for tries in every if (day := tries[0].spec.env["NIGHTRUN_DATE"]) != tonight]
    assert len(every) - len(runs) == len(TICKS), "the backfill has cost its job a run of tonight"
    days = list(dict.fromkeys(day for day, _ in runs))
    assert days and days == weekdays[: len(days)], f"the backfill ran {days}"
    for (day, before), (next_day, after) in pairwise(runs):
        results = oracle.results(before, after[0].began)
        assert results - {"success"} if day == next_day else day < next_day and "success" in results, (
            f"{after[0]} is out of turn"
        )
    resumed = sum(each.is_accepted for each in oracle.asked if (each.verb, each.job) == ("resume-backfill", "history"))
    assert len(runs) - len(days) <= resumed, "a date ran again unasked"
    assert days == weekdays or oracle.results(runs[-1][1]) != {"success"}, "the backfill is stuck"


def _backfilled_box(oracle: Oracle) -> None:
    """A member that fails stops the backfill with a warning, and costs the box no run of tonight."""
    drafts = list(grouped(oracle.of_job["draft"], lambda attempt: attempt.spec.run).values())
    earlier = [tries for tries in drafts if tries[0].spec.env["NIGHTRUN_DATE"] != f"{MIDNIGHT:%F}"]
    assert len(drafts) - len(earlier) == 1, "the backfill has cost its box tonight's run"
    stops = [told["message"] for told in oracle.told("annals", "backfill") if "has stopped" in told["message"]]
    for tries in earlier:
        day = tries[0].spec.env["NIGHTRUN_DATE"]
        assert "success" in oracle.results(tries) or any(day in stop for stop in stops), f"{tries[-1]} failed unseen"


def _triggers(oracle: Oracle) -> None:
    """One warning may stand for several starts that merged into one run."""
    sources = list(grouped(oracle.of_job["source"], lambda attempt: attempt.spec.run).values())
    sure = [tries for tries in sources if oracle.results(tries) == {"success"}]
    attempts, warnings = oracle.of_job["guarded"], oracle.told("guarded", "skipped")
    runs = len(runs_of(attempts))
    assert runs <= sum("success" in oracle.results(tries) for tries in sources), "a guard has started a job"
    assert runs >= len(sure) or warnings, "a success made neither a run nor a warning"
    if sure:
        last = max([attempt.began for attempt in attempts] + [seconds_of(told) for told in warnings])
        assert last >= sure[-1][-1].ended - 0.001, f"nothing followed {sure[-1][-1]}"
