"""`rerun --failed-items`. It raises Refused before it changes anything."""

from dataclasses import replace

from nightrun.errors import Refused
from nightrun.messages.commands import Rerun
from nightrun.messages.past_runs import Leftover, PastRun, Result
from nightrun.model.status import Cause, Status
from nightrun.wording import counted
from nightrun_dependencies.rules.commands import reruns
from nightrun_dependencies.rules.commands.actions import Done
from nightrun_dependencies.rules.jobs import starting
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Submission


def rerun(state: Night, job: JobState, command: Rerun, past: PastRun | None) -> Done:
    box, firsts, past = check(state, job, command, past)
    counts = ", ".join(f"{counted(left.count, 'item')} of {name}" for name, left in list(firsts.items())[:20])
    if box:
        done = reruns.reopen(state, box, list(firsts), past, failed_items=True)
        return done._replace(message=f"{done.message}; it repeats only {counts}")
    is_apart = past is not None and (command.date is not None or past.date != job.date)
    given = Submission(date=past.date if past else job.date, backdated=is_apart, leftover=firsts[job.name])
    if past:  # The new run takes the items over, so that none is repeated twice.
        state.past_runs.archive(replace(past, results={job.name: replace(past.results[job.name], leftover=None)}))
    run = starting.submit(state, job.name, Cause.RERUN, given)
    return Done(f"run {run.id} of {job.name}, for {run.date}, repeats {counts}", run.id)


def check(
    state: Night, job: JobState, command: Rerun, past: PastRun | None
) -> tuple[JobState | None, dict[str, Leftover], PastRun | None]:
    """Gives the box to reopen, if any, the items to repeat by job, and the run to bring back."""
    first = command.first or job.name
    if command.first:
        reruns.refuse_unless_member(state, job, first)
    box = _box_of(state, job, command)
    if (mended := box or job).held or mended.iced:
        raise Refused(f"{mended.name} is {mended.status}")
    if run := state.unfinished_run(first) if not state.job(first).is_box else None:
        raise Refused(f"run {run.id} of {first} is unfinished: let it end, or kill it")
    past = earlier_run(state, job, command, past) or reruns.run_to_bring_back(state, mended, command, past)
    lists = [name for name in (first, *state.boxes.contents(first)) if state.job(name).for_each]
    if not lists:
        hint = f": to repeat those of the jobs that follow it, use `rerun {job.name} --failed-items`"
        raise Refused(
            f"{first} has no for_each, nor has any job in it, so there are no items{hint * (job.name != first)}"
        )
    results = {name: past.results.get(name) if past else state.jobs[name] for name in lists}
    if not (firsts := {name: left for name, result in results.items() if (left := _leftover(result))}):
        chains = state.chains.by_job.get(first)
        hint = f": an order of chain {chains[0]} goes through its whole list when it is resumed" if chains else ""
        if past and command.run_of_items:
            hint = f" in run {past.run}: it had none, or a later run has taken them over"
        elif state.job(first).on_event and not box:
            hint = f" in its latest run: for an earlier one, give --run with its number from `nightrun runs {first}`"
        raise Refused(f"{first} has no failed items to repeat{hint}")
    return box, firsts, past


def earlier_run(state: Night, job: JobState, command: Rerun, past: PastRun | None) -> PastRun | None:
    """The one that `--run` names, of a job that is in no box."""
    definition = state.job(job.name)
    is_named = past is not None and past.run == command.run_of_items and past.run != job.run
    return past if is_named and definition.for_each and not definition.box else None


def _box_of(state: Night, job: JobState, command: Rerun) -> JobState | None:
    """A member is mended within the run of its box, unless it has since run for another date by itself."""
    if state.job(job.name).is_box:
        return job
    box = reruns.box_to_rerun(state, job.name)
    return box if box and (command.date or box.date == job.date) else None


def _leftover(result: JobState | Result | None) -> Leftover | None:
    return result.leftover if result and result.phase is not Status.SUCCESS else None
