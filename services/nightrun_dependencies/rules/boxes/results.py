"""How a box opens, and when it ends."""

from collections.abc import Iterable

from nightrun import topics
from nightrun.messages.locks import BoxGranted, Withdraw
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import JobTest, tests
from nightrun.model.status import FAILED, Cause, Status
from nightrun_dependencies.rules.boxes import turns
from nightrun_dependencies.rules.jobs import dropped
from nightrun_dependencies.rules.jobs.conditions import is_true
from nightrun_dependencies.rules.jobs.statuses import advance, change, conclude, finish, timer_of
from nightrun_dependencies.rules.runs import lists, tries
from nightrun_dependencies.rules.runs.specification import time_limit
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Again, BoxRanTooLong, Ending, Excused, RetryIsDue, Run, Stage


def open_box(state: Night, run: Run) -> None:
    run.stage, run.started_at = Stage.OPEN, run.started_at or state.now
    advance(state, run, Status.RUNNING, run.cause)
    if run.reopened:
        state.agenda.jobs.update(dict.fromkeys(state.boxes.members_of(run.job), Cause.RERUN))
    else:
        turns.give_turns(state, run.job)
    if not state.boxes.members[run.job].open:
        state.agenda.boxes.running[run.job] = None
    if limit := time_limit(run.definition):
        state.set_timer(timer_of(run), state.now + limit, BoxRanTooLong(run=run.id))


def granted(state: Night, message: BoxGranted) -> None:
    if (run := state.runs.of_try(message.try_id)) is None:
        return
    if run.leaving:
        tries.park(state, run)
        drop_member_run(state, run)
    elif run.definition.for_each:
        lists.open_list(state, run)
    else:
        open_box(state, run)


def review(state: Night, box: str) -> None:
    """After a change in a member of a running box."""
    if (run := state.unfinished_run(box)) and run.stage is Stage.OPEN and (ending := ending_of(state, run)):
        if ending.status is Status.FAILURE and not run.reopened and run.definition.retry.allows_after(run.try_number):
            rest(state, run, ending)
        else:
            close_box(state, run, ending)


def rest(state: Night, run: Run, ending: Ending) -> None:
    """Between two tries of a box. It keeps what it holds, and nothing that waits for its result is released."""
    run.stage, run.again = Stage.RESTING, Again.RETRY
    advance(state, run, Status.RESTART, ending.cause, ending.message)
    _dismiss_members(state, run, ending)
    due = state.now + run.definition.retry.delay_after(run.try_number)
    state.set_timer(timer_of(run), due, RetryIsDue(run=run.id))


def open_again(state: Night, run: Run) -> None:
    """Every member has another turn. One that has run since the box started does not wait for its time again."""
    inside = (state.jobs[name] for name in state.boxes.contents(run.job))
    have_run = [job for job in inside if job.run and job.run > run.id]
    open_box(state, run)
    for job in have_run:
        if job.phase is Status.ACTIVATED:
            state.jobs.put(job).excused = Excused.TIMES


def ending_of(state: Night, run: Run) -> Ending | None:
    box, members = run.definition, state.boxes.members[run.job]
    if (fatal := members.fatal) and not _awaits_rerun(state, run, fatal):
        return Ending(Status.TERMINATED, Cause.TERMINATOR, f"its member {min(fatal)} failed, and is a box terminator")
    if _ends(state, run, box.box_failure):
        return Ending(Status.FAILURE, Cause.MEMBERS, f"box_failure holds: {box.box_failure}")
    if _ends(state, run, box.box_success):
        return Ending(Status.SUCCESS, Cause.MEMBERS)
    if members.open:
        return None
    if members.failed:
        return None if box.box_failure else _failure(state, run.job)
    return None if box.box_success else Ending(Status.SUCCESS, Cause.MEMBERS)


def _ends(state: Night, run: Run, condition: str | None) -> bool:
    if condition is None or not _is_met(state, run.job, condition):
        return False
    named = (test.subject for test in tests(parse_condition(condition).condition) if isinstance(test, JobTest))
    return not _awaits_rerun(state, run, named)


def _awaits_rerun(state: Night, run: Run, deciding: Iterable[str]) -> bool:
    """Results from before a rerun end the box only once nothing in it can go on."""
    ends = (state.jobs[name].ended_at for name in deciding if name in state.jobs)
    if not run.reopened or any(end and end > run.submitted_at for end in ends):
        return False
    return any(name in state.agenda.jobs or state.unfinished_run(name) for name in state.boxes.contents(run.job))


def review_reopened(state: Night, member: str) -> None:
    """The member may have been the last that such a box waited for."""
    for box in state.boxes.around(member):
        if (run := state.unfinished_run(box)) and run.reopened:
            state.agenda.boxes.running[box] = None


def review_idle(state: Night, name: str) -> None:
    """After a member of a box that is not running was forced or overruled."""
    job, box, members = state.jobs[name], state.job(name), state.boxes.members[name]
    if job.held or job.iced or job.phase not in (Status.INACTIVE, Status.SUCCESS, Status.FAILURE):
        return
    taking_part = (each for each in map(state.jobs.__getitem__, members.all) if not each.sits_out)
    statuses = {Status.INACTIVE if each.owed_by else each.status for each in taking_part}
    if _is_met(state, name, box.box_failure):
        ending = Ending(Status.FAILURE, Cause.MEMBERS, f"box_failure holds: {box.box_failure}")
    elif _is_met(state, name, box.box_success) or statuses <= {Status.SUCCESS, Status.ON_ICE}:
        ending = Ending(Status.SUCCESS, Cause.MEMBERS)
    elif members.failed and not box.box_failure:
        ending = _failure(state, name)
    else:
        return
    if ending.status is not job.phase:
        conclude(state, job, ending)


def _is_met(state: Night, box: str, condition: str | None) -> bool:
    return condition is not None and is_true(state, parse_condition(condition).condition, box)


def _failure(state: Night, box: str) -> Ending:
    failed = state.in_order(state.boxes.members[box].failed)
    more = f" and {len(failed) - 5} more" if len(failed) > 5 else ""
    return Ending(Status.FAILURE, Cause.MEMBERS, f"{', '.join(failed[:5])}{more} did not succeed")


def ran_too_long(state: Night, run: Run) -> None:
    close_box(state, run, tries.overrun(run.definition))


def close_box(state: Night, run: Run, ending: Ending, phase: Status | None = None) -> None:
    run.params = run.params | state.jobs[run.job].params
    tries.end_run(state, run, ending, phase)
    _dismiss_members(state, run, ending)


def _dismiss_members(state: Night, run: Run, ending: Ending) -> None:
    """Running members carry on, unless they ask to end with a box that fails. Waiting ones never start."""
    for name in state.boxes.contents(run.job, into_running=False):
        job, member_run = state.jobs[name], state.unfinished_run(name)
        if job.sits_out:
            continue
        if member_run is None:
            if job.phase is Status.ACTIVATED:
                change(state, job, Status.INACTIVE, Cause.BOX)
        elif member_run.stage is Stage.PARKED:
            drop_member_run(state, member_run)
        elif member_run.definition.job_terminator and ending.status is not Status.SUCCESS:
            member_run.leaving = True
            terminate(state, member_run, Cause.TERMINATOR, f"its box {run.job} ended as {ending.status}")
        elif member_run.stage is Stage.IN_LINE and member_run.cause is not Cause.FORCE_START:
            state.runs.put(member_run).leaving = True
            state.send(topics.LOCKS, Withdraw(run=member_run.id))


def terminate(state: Night, run: Run, cause: Cause, message: str) -> None:
    """Kills a run, of a box or of a command."""
    if run.stage is Stage.OPEN:
        close_box(state, run, Ending(Status.TERMINATED, cause, message))
    else:
        tries.stop(state, run, cause, message)


def drop_member_run(state: Night, run: Run) -> None:
    ending = Ending(Status.CANCELED, Cause.BOX, "its box ended before it could start")
    job, box = state.jobs[run.job], state.job(run.job).box
    if state.boxes.is_running(box) and not job.sits_out:
        job.owed_by = job.owed_by or box  # It has been reopened while this run was being withdrawn.
    finish(state, run, ending, phase=Status.INACTIVE)
    if not job.owed_by and not any(state.jobs[each].phase in FAILED for each in state.boxes.around(run.job)):
        dropped.warn(state, job, Cause.BOX, f"its box ended before its run {run.id} could start")
