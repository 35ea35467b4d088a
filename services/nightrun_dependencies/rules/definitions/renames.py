"""A job that is renamed is the same job, so that a new name repeats no work and loses none."""

from dataclasses import replace

from nightrun_dependencies.rules.backfills.lookup import backfill_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Definition


def carry_over(state: Night, old: str, new: str) -> None:
    """Neither the job nor a box around it has an unfinished run."""
    members = state.boxes.members[old]
    rows = [state.definitions[name] for name in (old, *state.in_order(members.all | members.arriving))]
    for row in rows:
        state.unindex(row.name)
    state.jobs.put(replace(state.jobs[old], name=new))
    state.jobs.delete(old)
    state.definitions.delete(old)
    for row in rows:
        state.index(state.definitions.put(_following(row, old, new)).name)
    if backfill := backfill_of(state, new):
        state.backfills.put(backfill).job = new
    for booking in state.bookings.of_job(old):
        state.bookings.unindex(booking)
        booking.job, booking.command = new, booking.command.model_copy(update={"job": new})
        state.bookings.index(state.bookings.put(booking))


def _following(row: Definition, old: str, new: str) -> Definition:
    job = row.job.model_copy(update={"box": new}) if row.job.box == old else row.job
    move = replace(row.move, to=new) if row.move and row.move.to == old else row.move
    return Definition(new if row.name == old else row.name, row.position, job, move)
