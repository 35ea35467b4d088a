"""An operator's commands on runs, statuses and globals. Each raises Refused before it changes anything."""

from typing import NamedTuple

from nightrun import topics
from nightrun.errors import Refused, Unable, did_you_mean
from nightrun.messages.commands import Complete, RaiseEvent, Remark, SendSignal, SetPriority
from nightrun.messages.locks import Reprioritize, SignalRuns
from nightrun.model.parameters import refuse_unless_variables
from nightrun.model.patterns import no_such_job
from nightrun.model.status import RUNNING, Cause, Status
from nightrun_dependencies.rules.boxes import results
from nightrun_dependencies.rules.commands import bookings, marks
from nightrun_dependencies.rules.commands.marks import is_running
from nightrun_dependencies.rules.jobs import dates, dropped, raises, triggers
from nightrun_dependencies.rules.jobs.conditions import is_true
from nightrun_dependencies.rules.jobs.events import record_notice
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.jobs.statuses import change, conclude, deactivate_contents, finish
from nightrun_dependencies.rules.runs import completion, tries
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Global, JobState, Mark, Run, Stage

_NOT_STARTED = (Stage.IN_LINE, Stage.PARKED)


class Done(NamedTuple):
    message: str
    run: int | None = None
    order: int | None = None
    left_alone: tuple[str, ...] = ()
    """Of several jobs, those that refused."""
    backfill: int | None = None


def runs_to_kill(state: Night, job: JobState, number: int | None = None) -> list[Run]:
    if not (runs := [run for run in _unfinished(state, job, number) if run.whole or run.stage not in _NOT_STARTED]):
        raise Refused(f"{job.name} is {job.status} and has not started: use cancel")
    return runs


def kill(state: Night, job: JobState, number: int | None, mark: Mark) -> Done:
    runs = runs_to_kill(state, job, number)
    for run in runs:
        results.terminate(state, run, Cause.KILL, f"killed {mark}")
    return _ended("killed" if runs[0].stage is Stage.OVER else "killing", runs)


def runs_to_cancel(state: Night, job: JobState, number: int | None = None) -> list[Run]:
    if not (runs := [run for run in _unfinished(state, job, number) if run.stage in _NOT_STARTED and not run.whole]):
        raise Refused(f"{is_running(job.name, job.status)}: use kill")
    return runs


def cancel(state: Night, job: JobState, number: int | None, mark: Mark) -> Done:
    booked = [booking for booking in state.bookings.of_job(job.name) if number in (None, booking.id)]
    if booked and number is None and (booked[1:] or job.run in state.runs):
        unfinished = f"its run {job.run} is {job.status}, and " if job.run in state.runs else ""
        choices = f"{unfinished}it is booked to start: {bookings.in_words(state, job.name)}"
        raise Refused(f"name what to cancel of {job.name} with --run: {choices}")
    if booked:
        bookings.drop(state, booked[0], Cause.CANCEL, f"it was canceled {mark}")
        return Done(f"canceled run {booked[0].id} of {job.name}, booked for {clock(state, booked[0].at)}", booked[0].id)
    runs = runs_to_cancel(state, job, number)
    for run in runs:
        finish(state, run, Ending(Status.CANCELED, Cause.CANCEL, f"canceled {mark}"))
    return _ended("canceled", runs)


def runs_to_abandon(state: Night, job: JobState, number: int | None = None) -> list[Run]:
    if not (runs := [run for run in _at_work(state, job, number) if run.status is Status.UNKNOWN]):
        raise Refused(f"{job.name} is {job.status}: only an UNKNOWN run can be abandoned")
    return runs


def abandon(state: Night, job: JobState, number: int | None, mark: Mark) -> Done:
    runs = runs_to_abandon(state, job, number)
    for run in runs:
        # Should the agent return after all, the try must not go on beside the run that takes its place.
        tries.stop(state, run, Cause.ABANDON, f"abandoned {mark}")
        tries.end_last_try(state, run, Ending(Status.FAILURE, Cause.LOST, f"abandoned {mark}"))
    return _ended("abandoned", runs)


def _at_work(state: Night, job: JobState, number: int | None) -> list[Run]:
    """With the runs of its items in place of one that goes through a list."""
    return state.at_work(_unfinished(state, job, number))


def _unfinished(state: Night, job: JobState, number: int | None) -> list[Run]:
    """An item's run is among them only if it is named."""
    if (item := state.runs.get(number or 0)) and item.whole and item.job == job.name:
        return [item]
    if not (runs := [run for run in state.runs.of_job(job.name) if number in (None, run.id)]):
        booked = "; `cancel` drops a booked start" if state.bookings.by_job.get(job.name) else ""
        raise Refused(f"{job.name} is {job.status}, and has no unfinished run{f' {number}' if number else ''}{booked}")
    return runs


def _ended(verb: str, runs: list[Run]) -> Done:
    which = f"run {runs[0].id}" if len(runs) == 1 else f"{len(runs)} runs"
    return Done(f"{verb} {which} of {runs[0].job}" + ("" if runs[1:] else f", for {runs[0].date}"), runs[0].id)


def set_priority(state: Night, job: JobState, command: SetPriority) -> Done:
    lists = [run for run in _unfinished(state, job, command.run) if run.stage is Stage.ITEMS]
    if not (runs := lists + [run for run in _at_work(state, job, command.run) if run.stage in _NOT_STARTED]):
        raise Refused(f"{job.name} is {job.status}, and waits in no line")
    if command.priority > (most := min(run.definition.highest_priority for run in runs)):
        raise Refused(f"priority {command.priority} is above the maximum of {job.name}, {most}")
    for run in runs:
        state.runs.put(run).definition = run.definition.model_copy(update={"priority": command.priority})
        if run.stage is Stage.IN_LINE:
            state.send(topics.LOCKS, Reprioritize(run=run.id, priority=command.priority))
    return _ended(f"gave priority {command.priority} to", runs)


def send_signal(state: Night, job: JobState, command: SendSignal, request_id: str) -> Done:
    if state.job(job.name).is_box:
        raise Refused(f"{job.name} is a box, and only its members have processes")
    runs = [run for run in _at_work(state, job, command.run) if run.stage is Stage.GRANTED]
    if any(run.status is Status.UNKNOWN for run in runs):
        raise Unable(f"{job.name} is UNKNOWN, as its agent is silent, so no signal was sent")
    if not runs:
        raise Refused(f"{job.name} is {job.status}, and has no process")
    state.send(topics.LOCKS, SignalRuns(id=request_id, runs=tuple(run.id for run in runs), signals=command.signals))
    return Done("passed to the locks service, whose reply replaces this one")


def remark(state: Night, command: Remark, mark: Mark) -> Done:
    """The audit trail has the text already."""
    if command.job and command.job not in state.jobs:
        raise no_such_job(command.job, state.jobs)
    if command.command == "alarm":
        record_notice(state, "alarm", command.job or "", Cause.ALARM, f"Alarm raised {mark}: {command.text}")
    return Done(f"recorded the {command.command}")


def check_set_status(state: Night, job: JobState) -> None:
    """An open box may be overruled once no job in it runs."""
    if (run := state.unfinished_run(job.name)) is None or run.stage is not Stage.OPEN:
        marks.refuse_if_running(job)
        return
    for name in state.boxes.contents(job.name):
        if not state.job(name).is_box and state.jobs[name].phase in RUNNING:
            raise Refused(f"{is_running(job.name, job.phase)}, and so is its member {name}: let that end, or use kill")


def _close_stuck_box(state: Night, box: Run, ending: Ending) -> None:
    """Boxes inside it that are open get no result, so that they release nothing, and are free for its next run."""
    inner = [
        run for name in state.boxes.contents(box.job) for run in state.runs.of_job(name) if run.stage is Stage.OPEN
    ]
    for run in (box, *inner):
        if run.stage is Stage.OPEN:
            if run is box and ending.status is not Status.INACTIVE:
                results.close_box(state, run, ending)
            else:
                results.close_box(state, run, Ending(Status.CANCELED, ending.cause, ending.message), Status.INACTIVE)


def set_status(state: Night, job: JobState, status: Status, mark: Mark) -> Done:
    """It ends a hold or ice, and a waiting run. The end of a hold starts nothing."""
    check_set_status(state, job)
    if job.held:
        job.held = None
        for forget in (dropped.forget_times, dropped.forget_condition):
            forget(state, job, Cause.SET_STATUS, f"its status was set {mark}")
    if job.iced:
        marks.thaw(state, job, Cause.SET_STATUS)
    job.owed_by, job.sits_out = None, False
    ending = Ending(status, Cause.SET_STATUS, f"set {mark}")
    if (box := state.unfinished_run(job.name)) and box.stage is Stage.OPEN:
        _close_stuck_box(state, box, ending)
    else:
        dates.follow_box(state, job.name)
        for run in state.runs.of_job(job.name):
            finish(state, run, Ending(Status.CANCELED, Cause.SET_STATUS, ending.message), phase=Status.INACTIVE)
        conclude(state, job, ending)
    deactivate_contents(state, job.name)
    for name in state.boxes.contents(job.name, into_running=False) if status is Status.INACTIVE else ():
        if not state.unfinished_run(name):
            change(state, state.jobs[name], Status.INACTIVE, Cause.BOX)
    apart = f" in the run for {state.jobs[job.ordinary.scope].date}, and not tonight" if job.ordinary else ""
    return Done(f"{job.name} is {status}{apart}")


def complete(state: Night, command: Complete, mark: Mark, caller: Run | None) -> Done:
    run = completion.run_meant(state, command, caller)
    return Done(completion.complete(state, run, command.status, mark), run.id)


def raise_event(state: Night, command: RaiseEvent, own: tuple[str, ...] | None) -> Done:
    refuse_unless_variables(command.params)
    event = command.event
    if given := raises.store(state, event, command.params, own):
        listeners, short = list(given), [name for name in given if given[name] != command.params]
        message = f"raised {event} for {', '.join(listeners[:20])}" + (" and more" if listeners[20:] else "")
        if short:
            message += f"; another team's job gets only the parameters that its params name: {', '.join(short[:20])}"
        return Done(message)
    known = [name for name, jobs in state.triggers.listeners.items() if jobs and name != event]
    return Done(f"raised {event}, which no job waits for{did_you_mean(event, known)}")


def set_global(state: Night, name: str, value: str, mark: Mark) -> Done:
    state.globals.put(Global(name, value, mark.at, mark.by))
    for run in (state.runs[number] for number in sorted(state.runs.by_global.get(name, ()))):
        if run.stage is Stage.IN_LINE:
            tries.amend(state, run)
    for dependant, tests in state.triggers.global_tests.get(name, {}).items():
        if any(is_true(state, test, dependant) for test in tests):
            triggers.trigger(state, dependant, state.agenda.caller)
    return Done(f"set {name}")


def unset_global(state: Night, name: str) -> Done:
    if name not in state.globals:
        raise Refused(f"the global {name} is not set")
    state.globals.delete(name)
    return Done(f"unset {name}")
