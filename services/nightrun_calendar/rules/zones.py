"""A job that names no zone has that of the nearest box around it that does."""

from nightrun.model import nesting
from nightrun.model.estate import Revision
from nightrun_calendar.rules.state import Box, Calendar, Key, Scheduled


def zone_of(state: Calendar, scheduled: Scheduled) -> str:
    return nesting.zone_of(scheduled, state.boxes.get) or state.zone


def revise(state: Calendar, revision: Revision) -> set[Key]:
    """Returns the scheduled jobs whose zone this changes."""
    boxes: dict[str, Box | None] = dict.fromkeys(revision.removed.get("jobs", ()))
    for name, job in revision.put.jobs.items():
        boxes[name] = Box(name, job.zone, job.box) if job.is_box and (job.zone or job.box) else None
    if not (boxes := {name: box for name, box in boxes.items() if box != state.boxes.get(name)}):
        return set()
    before = [(member, zone_of(state, member)) for member in state.schedules.values() if member.box]
    for name, box in boxes.items():
        if box:
            state.boxes.put(box)
        else:
            state.boxes.delete(name)
    return {("jobs", member.job) for member, zone in before if zone != zone_of(state, member)}
