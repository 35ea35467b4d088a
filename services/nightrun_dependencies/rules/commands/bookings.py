"""Starts that are booked for a later time. `start_command` makes them, and judges them when that time comes."""

from nightrun.errors import Refused
from nightrun.model.status import Cause
from nightrun_dependencies.rules.jobs.events import record_skip
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import BookedTimeCame, Booking

MOST_FOR_A_JOB = 1000
_NAMED = 5


def refuse_if_too_many(state: Night, job: str) -> None:
    if len(state.bookings.by_job.get(job, ())) >= MOST_FOR_A_JOB:
        raise Refused(f"{job} has {MOST_FOR_A_JOB:,} booked starts, which is the most: give it a schedule instead")


def book(state: Night, booking: Booking) -> None:
    state.bookings.index(state.bookings.put(booking))
    state.set_timer(_timer_of(booking), booking.at, BookedTimeCame(booking=booking.id))


def overdue(state: Night, job: str) -> list[Booking]:
    return [booking for booking in state.bookings.of_job(job) if booking.at <= state.now]


def wake_overdue(state: Night, job: str) -> None:
    """Those whose time came while a backfill had the job."""
    for booking in overdue(state, job):
        state.set_timer(_timer_of(booking), state.now, BookedTimeCame(booking=booking.id))


def close(state: Night, booking: Booking) -> None:
    booking.ended_at = state.now
    state.bookings.archive(booking)
    state.bookings.unindex(booking)
    state.timers.delete(_timer_of(booking))
    if booking.parent:
        state.agenda.parents[booking.parent] = None


def drop(state: Night, booking: Booking, cause: Cause, reason: str) -> None:
    close(state, booking)
    tell_of_drop(state, booking, cause, reason)


def tell_of_drop(state: Night, booking: Booking, cause: Cause, reason: str) -> None:
    """Whoever cancels a start before it is due needs no warning of that."""
    booking.message = f"a start was booked for {clock(state, booking.at)} {booking.mark}, but {reason}"
    status = state.jobs[booking.job].status
    record_skip(state, booking.job, status, cause, booking.message, alarm=cause is not Cause.CANCEL)


def in_words(state: Night, job: str) -> str:
    booked = state.bookings.of_job(job)
    named = ", ".join(f"run {booking.id} at {clock(state, booking.at)}" for booking in booked[:_NAMED])
    return named + (f" and {len(booked) - _NAMED} more" if booked[_NAMED:] else "")


def _timer_of(booking: Booking) -> str:
    return f"booking {booking.id}"
