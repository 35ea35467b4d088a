"""Names the rule behind a difference, and says if the products are known to differ in it."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from nightrun.model.conditions import JobTest, as_text, tests
from nightrun.model.status import IN_LINE, Cause, Status
from nightrun_dependencies.rules.jobs.conditions import is_guard, unmet
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.jobs.skips import reason_to_skip
from nightrun_dependencies.rules.state.night import Night
from nightrun_queries.snapshot import Snapshot
from nightrun_queries.why import own_reasons

_BESIDE_THE_POINT = ("failed", "global", "override")
_MOST_REASONS = 5
_CAUSES = {
    Cause.START: "an operator started it",
    Cause.FORCE_START: "an operator forced it",
    Cause.OFF_HOLD: "it was taken off hold",
}


def known(why: str, difference: str | None) -> str:
    return f"{why}. This is a known difference: {difference}" if difference else why


def why_we_start(night: Night, name: str, cause: Cause) -> str:
    job, box, condition = night.jobs[name], night.job(name).box, night.triggers.conditions.get(name)
    facts = [_CAUSES[cause]] if cause in _CAUSES else []
    if cause is not Cause.FORCE_START:
        facts += [f"it was due at {clock(night, job.due[0])}"] if job.due else []
        facts += [f"its box {box} is running"] if box else []
        facts += [f"its condition {as_text(condition)} holds"] if condition else []
    return known(f"Nightrun starts {name}, as {' and '.join(facts) or 'nothing keeps it back'}", _of_ours(night, name))


def why_we_wait(snapshot: Snapshot, name: str) -> str:
    night = snapshot.night
    reasons = [reason.message for reason in own_reasons(snapshot, name) if reason.kind not in _BESIDE_THE_POINT]
    if not night.unfinished_run(name) and (skip := reason_to_skip(night, name)):
        reasons.insert(0, f"{name} is skipped, as {skip.reason}")
    return known("; ".join(reasons[:_MOST_REASONS]) or f"nothing starts {name} then", _of_theirs(night, name))


def _of_ours(night: Night, name: str) -> str | None:
    job, box, zone = night.jobs[name], night.job(name).box, ZoneInfo(night.boxes.zone_of(name) or night.zone)
    if job.due and _offset(zone, night, 0) > _offset(zone, night, 1):
        return "if a clock change skips a start time, the job runs at the first instant after the gap"
    if (
        box
        and job.started_at
        and job.ended_at
        and job.started_at < (night.jobs[box].started_at or night.now) < job.ended_at
    ):
        return "a member that is still running when its box starts again gets a new turn after it ends"
    return None


def _offset(zone: ZoneInfo, night: Night, seconds_ago: int) -> timedelta:
    return (night.now - timedelta(seconds=seconds_ago)).astimezone(zone).utcoffset() or timedelta(0)


def _of_theirs(night: Night, name: str) -> str | None:
    job, box, condition = night.jobs[name], night.job(name).box, night.triggers.conditions.get(name)
    if job.phase is Status.RUNNING:
        return "Nightrun starts no second copy of a running job"
    wanting = unmet(night, condition, name) if condition else []
    for test in (test for test in wanting if isinstance(test, JobTest) and test.job in night.jobs):
        other, run = night.jobs[test.job], night.unfinished_run(test.job)
        if test.kind in "fd" and run and (other.phase is Status.RESTART or run.try_number > 1):
            return "a job's dependants see a failure only after the last try"
        if test.kind == "n" and other.phase in IN_LINE | {Status.STARTING}:
            return "n(JOB) is false while JOB has a run that is waiting to start"
        if night.job(test.job).is_box and other.phase is Status.INACTIVE and _has_a_success(night, test.job):
            return "forcing a member of an idle box makes the box SUCCESS only if every member has succeeded"
    if condition and not (wanting or box or night.job(name).schedule) and any(map(is_guard, tests(condition))):
        return "in a condition with other tests, n(JOB) only keeps a job back, and the end of JOB does not start it"
    return None


def _has_a_success(night: Night, box: str) -> bool:
    return any(night.jobs[member].phase is Status.SUCCESS for member in night.boxes.members[box].all)
