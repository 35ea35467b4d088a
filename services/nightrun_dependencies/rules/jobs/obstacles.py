"""What stands between a job and its start. Starting by itself, `start` and `why` all ask here."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from nightrun.model.conditions import Condition, GlobalTest, JobTest, Test, as_text
from nightrun.model.status import FINAL
from nightrun.model.values import format_duration
from nightrun.reports.jobs import Reason
from nightrun_dependencies.rules.jobs.conditions import is_of_another_run, unmet
from nightrun_dependencies.rules.jobs.dates import is_hidden_from
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Excused


def obstacles(state: Night, name: str) -> Iterator[Reason]:
    """All but the job's times."""
    job, box = state.jobs[name], state.job(name).box
    if job.iced:
        yield Reason(job=name, kind="ice", message=f"{name} was put on ice at {clock(state, job.iced.at)} {job.iced}")
    if job.held:
        yield Reason(job=name, kind="hold", message=f"{name} was put on hold at {clock(state, job.held.at)} {job.held}")
    if run := state.unfinished_run(name):
        yield Reason(job=name, kind="run", message=f"run {run.id} of {name} is unfinished: it is {job.status}")
        return
    if box and not state.boxes.is_running(box):
        message = f"{name} is in box {box}, which is {state.jobs[box].status}, not RUNNING"
        yield Reason(job=name, kind="box", message=message, waits_for=(box,))
    if name in state.triggers.conditions and job.excused in (None, Excused.TIMES):
        yield from unmet_reasons(state, state.triggers.conditions[name], name, "condition")


def unmet_reasons(state: Night, condition: Condition, name: str, kind: str) -> Iterator[Reason]:
    for test in unmet(state, condition, name):
        known = () if isinstance(test, GlobalTest) or test.subject not in state.jobs else (test.job,)
        message = f"{name} needs {as_text(test)}, but {_fact(state, test, name)}"
        is_settable = isinstance(test, GlobalTest) and "=" in test.comparison and test.comparison != "!="
        clears = ("set", f"{test.name}={test.value}") if isinstance(test, GlobalTest) and is_settable else ()
        yield Reason(job=name, kind=kind, message=message, waits_for=known, clears=clears)


def _fact(state: Night, test: Test, dependant: str) -> str:
    if isinstance(test, GlobalTest):
        found = state.globals.get(test.name)
        return f"{test.name} is {found.value[:100]!r}" if found else f"{test.name} is not set"
    if test.instance:
        return foreign_fact(state, test)
    if (job := state.jobs.get(test.job)) is None:
        return f"{test.job} is not defined"
    if job.ordinary and is_hidden_from(state, job, dependant) and test.kind != "n" and not (job.held or job.iced):
        return f"{test.job} was {job.ordinary.phase} before its run for another date, which does not count"
    if test.kind != "n" and not (job.held or job.iced) and is_of_another_run(state, job.name, dependant):
        return f"{test.job} has yet to have its turn in this run of the box"
    fact = f"{test.job} is {job.status}"
    if job.status in FINAL and test.kind == "e":
        fact += " with no exit code" if job.exit_code is None else f" with exit code {job.exit_code}"
    if job.status in FINAL and job.ended_at and test.look_back is not None:
        fact += f" since {clock(state, job.ended_at)}"
    return fact


def foreign_fact(state: Night, test: JobTest) -> str:
    """With its age, as it is only as true as the last report."""
    bridge = state.bridges.get(test.instance or "")
    stale = f"; the bridge to {test.instance} is stale" if bridge and bridge.is_stale else ""
    trouble = stale + (f"; the bridge's last error: {bridge.error}" if bridge and bridge.error else "")
    if (job := state.foreign_jobs.get(test.subject)) is None:
        return f"no status of {test.subject} has come{trouble or f': see `nightrun bridge {test.instance}`'}"
    fact = f"{test.subject} is {job.status}"
    if job.status in FINAL and test.kind == "e":
        fact += " with no exit code" if job.exit_code is None else f" with exit code {job.exit_code}"
    if job.status in FINAL and job.ended_at:
        fact += f" since {clock(state, job.ended_at)}"
    age = timedelta(seconds=max(int((state.now - job.heard_at).total_seconds()), 0))
    return f"{fact}, as reported {format_duration(age)} ago{trouble}"


def has_passed(state: Night, instant: datetime) -> bool:
    """People give times in whole seconds, so the present second has not."""
    return instant < state.now.replace(microsecond=0)


def clock(state: Night, instant: datetime) -> str:
    return f"{instant.astimezone(ZoneInfo(state.zone)):%Y-%m-%d %H:%M:%S %Z}"
