"""Each member has one turn in each run of its box."""

from nightrun.model.status import Cause, Status
from nightrun_dependencies.rules.boxes import moves, values
from nightrun_dependencies.rules.jobs.dates import follow_box
from nightrun_dependencies.rules.jobs.skips import reason_to_skip
from nightrun_dependencies.rules.jobs.statuses import change, review_boxes, skip
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Excused, JobState, Mark


def give_turns(state: Night, box: str) -> None:
    """When a box starts."""
    _give_contents(state, box, box)
    values.take_back(state, state.boxes.contents(box))
    for name in state.boxes.members_of(box):
        _skip_if_excluded(state, state.jobs[name])


def give_turn(state: Night, name: str, outermost: str) -> None:
    """With all that is inside it. A run from before counts for nothing here, so the turn comes when that has ended."""
    job = state.jobs.put(state.jobs[name])
    if not state.unfinished_run(name):
        activate(state, name)
        if state.job(name).is_box:
            _give_contents(state, name, outermost)
        return
    if job.owed_by not in set(state.boxes.around(outermost)):
        job.owed_by = outermost
    job.sits_out = False
    state.boxes.tally(job)


def activate(state: Night, name: str, cause: Cause = Cause.BOX) -> None:
    job, definition = state.jobs[name], state.job(name)
    job.owed_by, job.sits_out = None, False
    follow_box(state, name)
    if cause is not Cause.RERUN:
        job.leftover = None
    # Tonight's times and events are not for an earlier date to wait for, or to use up.
    job.exit_code, job.message, job.excused = None, None, Excused.TIMES if job.ordinary else None
    if state.boxes.is_running(definition.box) and not job.iced:
        state.agenda.jobs.setdefault(name, cause)
        if definition.auto_hold and not job.held:
            job.held = Mark("auto_hold", state.now)
    change(state, job, Status.ACTIVATED, cause)


def review(state: Night, name: str) -> None:
    """After whatever its last result releases has started."""
    moves.move_if_free(state, name)
    job = state.jobs[name]
    if job.owed_by is None or state.unfinished_run(name):
        return
    if state.boxes.is_live(state.job(name).box):
        give_turn(state, name, job.owed_by if job.owed_by in state.boxes.around(name) else name)
        _skip_if_excluded(state, job)
    else:
        # The box's run has ended without it, like any member that did not get its turn.
        job.owed_by = None
        for each in (name, *state.boxes.contents(name, into_running=False)):
            if not state.unfinished_run(each):
                change(state, state.jobs[each], Status.INACTIVE, Cause.BOX)
    review_boxes(state, name)


def _give_contents(state: Night, box: str, outermost: str) -> None:
    moves.box_starts(state, box, outermost)
    for name in state.boxes.members_of(box):
        if not _has_run_in_an_outer_box(state, state.jobs[name], outermost):
            give_turn(state, name, outermost)


def _has_run_in_an_outer_box(state: Night, job: JobState, starting: str) -> bool:
    """Of a job that has been moved: whether it has run, wherever that was, since a box further out started."""
    if not job.sits_out:
        return False
    outer = (state.jobs[box] for box in state.boxes.around(starting) if state.boxes.is_running(box))
    return any(box.began_in < job.began_in for box in outer)


def _skip_if_excluded(state: Night, job: JobState) -> None:
    """Judged as its turn begins, so that a member that sits this run out does not keep the box open."""
    is_its_turn = job.phase is Status.ACTIVATED and state.boxes.is_running(state.job(job.name).box)
    if is_its_turn and not job.iced and (reason := reason_to_skip(state, job.name)):
        skip(state, job, reason)
