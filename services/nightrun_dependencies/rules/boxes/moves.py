"""A change of box takes effect when the boxes concerned next start, so that no run loses or repeats a member."""

from dataclasses import replace
from functools import cache

from nightrun.model.conditions import JobTest
from nightrun.model.estate import Revision
from nightrun.model.job import Job
from nightrun.model.status import FAILURES, Cause, Status
from nightrun_dependencies.rules.jobs import dropped
from nightrun_dependencies.rules.jobs.statuses import change, deactivate_contents, review_boxes
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Definition, Move


def redefined(state: Night, revision: Revision) -> list[Definition]:
    """The rows of the known jobs that a revision changes, each still in its present box if that remains."""
    removed = set(revision.removed.get("jobs", ()))

    @cache
    def remains(box: str) -> bool:
        return box not in removed and revision.put.jobs.get(box, state.job(box)).is_box

    def row_of(name: str, wanted: Job) -> Definition:
        old = state.definitions[name]
        if (box := old.job.box) and not remains(box):
            box = next(filter(remains, state.boxes.around(name)), None)
        if wanted.box == box:
            return Definition(name, old.position, wanted)
        is_new = old.move is None or old.move.to != wanted.box
        move = old.move if old.move and not is_new else Move(wanted.box, wanted.condition, state.counted("event"))
        loses_a_test = any(isinstance(test, JobTest) and test.subject in removed for test in old.job.all_tests())
        keeps_condition = move.condition == wanted.condition and box == old.job.box and not loses_a_test
        for_now = {"box": box, "condition": (old.job if keeps_condition else wanted).condition}
        return Definition(
            name, old.position, wanted.model_copy(update=for_now), replace(move, condition=wanted.condition)
        )

    rows = [row_of(name, job) for name, job in revision.put.jobs.items() if name in state.jobs]
    for name in sorted(state.boxes.moving - removed - revision.put.jobs.keys()):
        if (box := state.job(name).box) and not remains(box):
            rows.append(row_of(name, _moved(state.definitions[name])))
    return rows


def move_if_free(state: Night, name: str, *, at_a_start: bool = False) -> bool:
    if (move := state.definitions[name].move) is None or state.jobs[name].ordinary:
        return False
    if move.to and name in (move.to, *state.boxes.around(move.to)):
        return False  # The new box has yet to move out of this one.
    is_awaited = move.awaited_by is not None and state.boxes.is_live(move.to)
    kept_by = boxes_that_keep(state, name, for_a_rerun=bool(move.to) and not (at_a_start or is_awaited))
    if kept_by and not (is_awaited and not at_a_start and _has_had_its_turn(state, name, kept_by)):
        return False
    _move(state, name, move.awaited_by if is_awaited else None)
    return True


def boxes_that_keep(state: Night, name: str, *, for_a_rerun: bool) -> list[str]:
    """Those around it whose run began before the move and is under way, or has failed and may yet be mended."""
    move, boxes = state.definitions[name].move, (state.jobs[box] for box in state.boxes.around(name))
    return [
        box.name
        for box in boxes
        if move and box.run and box.began_in <= move.made_in
        if box.run in state.runs or (for_a_rerun and box.phase in FAILURES)
    ]


def box_starts(state: Night, box: str, outermost: str) -> None:
    """Members that have been moved out leave it. Those that have been moved in come, or are waited for."""
    if not state.boxes.moving or state.jobs[outermost].ordinary:
        return
    for name in state.boxes.members_of(box):
        move_if_free(state, name, at_a_start=True)
    for name in state.in_order(state.boxes.members[box].arriving):
        row = state.definitions[name]
        if move_if_free(state, name, at_a_start=True) or row.move is None:
            continue
        around = {box, *state.boxes.around(box)}
        if name in around:
            continue
        if around.isdisjoint(boxes_that_keep(state, name, for_a_rerun=False)):
            _replace(state, replace(row, move=replace(row.move, awaited_by=outermost, counts_there=False)))
            state.agenda.boxes.turns[name] = None
        elif state.jobs[row.job.box or box].phase is not Status.ACTIVATED:  # Else that may be waiting for this box.
            _replace(state, replace(row, move=replace(row.move, awaited_by=None, counts_there=True)))


def _has_had_its_turn(state: Night, name: str, kept_by: list[str]) -> bool:
    members = state.boxes.members[state.job(name).box or ""]
    is_in_their_runs = set(kept_by) <= set(filter(state.boxes.is_running, state.boxes.sharing_its_run(name)))
    is_done = is_in_their_runs and name not in members.open and name not in members.failed
    return is_done and not _is_tested_in(state, name, kept_by)


def _is_tested_in(state: Night, name: str, boxes: list[str]) -> bool:
    """A second turn elsewhere would change what these boxes' conditions see."""
    moved = {name, *state.boxes.contents(name)}
    dependants = {dependant for each in moved for dependant in state.triggers.job_tests.get(each, ())} - moved
    if any(box in boxes for dependant in dependants for box in state.boxes.around(dependant)):
        return True
    running = (run.definition for run in map(state.unfinished_run, boxes) if run)
    return any(isinstance(test, JobTest) and test.subject in moved for box in running for test in box.all_tests())


def _move(state: Night, name: str, owed_by: str | None) -> None:
    job, row = state.jobs.put(state.jobs[name]), state.definitions[name]
    review_boxes(state, name)
    state.agenda.boxes.turns.update(dict.fromkeys(box for box in state.boxes.around(name) if box in state.boxes.moving))
    _replace(state, Definition(name, row.position, _moved(row)))
    if state.job(name).box:
        dropped.forget_condition(state, job, Cause.DEFINED, "it has been moved into a box")
    job.owed_by = owed_by
    job.sits_out = not owed_by and any(state.jobs[box].run for box in state.boxes.around(name))
    state.boxes.tally(job)
    review_boxes(state, name)
    if job.phase is Status.ACTIVATED:
        change(state, job, Status.INACTIVE, Cause.DEFINED)
        deactivate_contents(state, name)
    if not state.job(name).box and (job.due or job.raises):
        state.agenda.jobs.setdefault(name, Cause.SCHEDULE)


def _moved(row: Definition) -> Job:
    return row.job.model_copy(update={"box": row.move.to, "condition": row.move.condition}) if row.move else row.job


def _replace(state: Night, row: Definition) -> None:
    state.unindex(row.name)
    state.definitions.put(row)
    state.index(row.name)
