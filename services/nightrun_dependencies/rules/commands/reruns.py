"""`rerun BOX --from JOB`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from nightrun.errors import Refused
from nightrun.messages.commands import Rerun
from nightrun.messages.past_runs import PastRun
from nightrun.model.patterns import no_such_job
from nightrun.model.status import FAILED, FINAL, Cause, Status
from nightrun_dependencies.rules.boxes.turns import activate
from nightrun_dependencies.rules.boxes.values import take_back
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs import earlier_dates, starting
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Excused, JobState

_NAMED = 20


def box_to_rerun(state: Night, name: str) -> JobState | None:
    """The outermost box around the job that has started."""
    started = [state.jobs[box] for box in state.boxes.around(name) if state.jobs[box].started_at]
    return started[-1] if started else None


def rerun(state: Night, box: JobState, command: Rerun, past: PastRun | None) -> Done:
    assert command.first
    refuse_unless_member(state, box, command.first)
    return reopen(state, box, [command.first], run_to_bring_back(state, box, command, past))


def reopen(state: Night, box: JobState, firsts: list[str], past: PastRun | None, *, failed_items: bool = False) -> Done:
    if past:
        earlier_dates.reopen(state, past)
    else:
        _refuse_unless_it_has_run(box)
    again = _downstream(state, box.name, firsts)
    around = _boxes_between(state, box.name, again) - again
    _refuse_if_busy(state, box, again, around)
    # One that follows another waits for it again.
    followers = _downstream(state, box.name, firsts, with_firsts=False) if firsts[1:] else set()
    leaders = {name for name in firsts if name not in followers and state.jobs[name].phase in FINAL}
    turns = list(_turns(state, box.name, again, around))
    if not state.boxes.is_running(box.name):
        box.excused = Excused.REOPENS
        starting.submit(state, box.name, Cause.RERUN)
    for job, excused in turns:
        activate(state, job.name, Cause.RERUN)
        job.excused = Excused.CONDITION if job.name in leaders else excused or job.excused
        if job.leftover:
            job.leftover = replace(job.leftover, is_wanted=failed_items and job.name in firsts)
        if excused is Excused.TIMES:
            job.ended_in = 0  # So that a look-back of 0 sees what its last run saw.
    take_back(state, (job.name for job, _ in turns))
    first_turns = [job.name for job, _ in turns if job.name not in again and job.name not in around]
    return Done(_summary(state, box, again, first_turns), box.run)


def check_rerun(state: Night, box: JobState, first: str, day: date | None = None) -> None:
    """For the box's current run. `rerun` makes the same checks, and may bring back an earlier run between them."""
    refuse_unless_member(state, box, first)
    run_to_bring_back(state, box, Rerun.model_validate({"job": box.name, "from": first, "date": day}), None)
    _refuse_unless_it_has_run(box)
    again = _downstream(state, box.name, [first])
    _refuse_if_busy(state, box, again, _boxes_between(state, box.name, again) - again)


def _refuse_unless_it_has_run(box: JobState) -> None:
    if box.run is None or box.started_at is None:
        raise Refused(f"box {box.name} has not run: use start")


def _refuse_if_busy(state: Night, box: JobState, again: set[str], around: set[str]) -> None:
    for name in state.in_order(again):
        if run := state.unfinished_run(name):
            raise Refused(f"{name} would run again, but its run {run.id} is unfinished: it is {run.status}")
    for name in state.in_order(around | {box.name}):
        if state.jobs[name].owed_by:
            raise Refused(f"box {name} is still in a run from before, and gets its turn when that has ended")
        if state.unfinished_run(name) and not state.boxes.is_running(name):
            raise Refused(f"box {name} has a run that has not started: it is {state.jobs[name].status}")


def refuse_unless_member(state: Night, box: JobState, first: str) -> None:
    if not state.job(box.name).is_box:
        how = "`rerun --failed-items` without --from, or " if state.job(box.name).for_each else ""
        raise Refused(f"{box.name} is not a box: use {how}force-start")
    if first not in state.jobs:
        raise no_such_job(first, state.jobs)
    if box.name not in state.boxes.around(first):
        raise Refused(f"{first} is not in box {box.name}")
    if box.held or box.iced:
        raise Refused(f"box {box.name} is {box.status}")


def run_to_bring_back(state: Night, box: JobState, command: Rerun, past: PastRun | None) -> PastRun | None:
    """None if the box has the run that is meant."""
    day, inside = command.date, [state.jobs[name] for name in (box.name, *state.boxes.contents(box.name))]
    if box.ordinary and day == box.date:
        return None
    if borrowed := next((job for job in inside if job.ordinary), None):
        choice = f"give --date {box.date} to go on with that run, or " if box.ordinary else ""
        raise Refused(f"{borrowed.name} has an unfinished run for {borrowed.date}: {choice}let it end, or kill it")
    if day is None or (day == box.date and (past is None or past.results[box.name].began_in <= box.began_in)):
        return None
    if past is None:
        raise Refused(f"no run of {box.name} for {day} is on record: `start {box.name} --date {day}` makes one")
    if past.box != box.name:
        what = f"--from {command.first or box.name}{' --failed-items' * command.failed_items}"
        raise Refused(f"{box.name} ran in {past.box}: use `rerun {past.box} {what} --date {day}`")
    for job in (*inside, *(state.jobs[name] for name in state.boxes.around(box.name))):
        if run := state.unfinished_run(job.name):
            raise Refused(f"{job.name} has an unfinished run for {run.date}: let it end before you rerun {day}")
    return past


def _downstream(state: Night, box: str, firsts: list[str], *, with_firsts: bool = True) -> set[str]:
    """The jobs, what waits for one or for a box around it, and so on. `n` only keeps jobs apart, so is left out."""
    inside = set(state.boxes.contents(box))
    again: set[str] = set()
    followed, pending, reached = set(), list(firsts), set[str]()
    while pending:
        if (name := pending.pop()) in again:
            continue
        again.add(name)
        pending += state.boxes.members_of(name)
        for changed in (name, *state.boxes.around(name)):
            if changed in inside and changed not in followed:
                followed.add(changed)
                for dependant, tests in state.triggers.job_tests.get(changed, {}).items():
                    if dependant in inside and any(test.kind != "n" for test in tests):
                        pending.append(dependant)
                        reached.update((dependant, *state.boxes.contents(dependant)) if not with_firsts else ())
    return again if with_firsts else reached


def _boxes_between(state: Night, box: str, names: set[str]) -> set[str]:
    return {around for name in names for around in state.boxes.around(name)} & set(state.boxes.contents(box))


def _turns(state: Night, box: str, again: set[str], around: set[str]) -> Iterator[tuple[JobState, Excused | None]]:
    """A box on the way to a job that runs again is reopened, so that what has succeeded in it is not repeated."""
    for job in (state.jobs[name] for name in state.boxes.members_of(box)):
        if job.iced:
            continue
        if job.name in around and job.phase in (*FINAL, Status.RUNNING) and job.started_at and not job.sits_out:
            if job.phase in FINAL:
                yield job, Excused.REOPENS
            yield from _turns(state, job.name, again, around)
        elif job.name in again or job.name in around or (job.phase is Status.INACTIVE and not job.sits_out):
            for each in (state.jobs[name] for name in (job.name, *state.boxes.contents(job.name, into_running=False))):
                if not state.unfinished_run(each.name):
                    yield each, Excused.TIMES if each.phase in FINAL else each.excused


def _summary(state: Night, box: JobState, again: set[str], first_turns: list[str]) -> str:
    names = [name for name in state.in_order(again) if not state.jobs[name].iced]
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    notes = [f"run {box.run} of {box.name}, for {box.date}, runs {', '.join(names[:_NAMED]) or 'nothing'}{more} again"]
    if first_turns:
        more = f" and {len(first_turns) - _NAMED} more" if first_turns[_NAMED:] else ""
        notes.append(f"{', '.join(first_turns[:_NAMED])}{more} never ran in it, and will too")
    if box.ordinary:
        notes.append("it releases nothing outside the box")
    stuck = [state.jobs[name] for name in state.boxes.contents(box.name)]
    notes += [f"{job.name} is still {job.status}" for job in stuck if job.status in (*FAILED, Status.ON_HOLD)][:_NAMED]
    return "; ".join(notes)
