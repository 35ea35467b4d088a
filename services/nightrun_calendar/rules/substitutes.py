"""Which of the stored schedules are in force for a job or a standing order."""

from nightrun.schedules.terms import Term, terms_in
from nightrun_calendar.rules.state import Calendar, Scheduled
from nightrun_calendar.rules.zones import zone_of


def terms_of(state: Calendar, scheduled: Scheduled) -> list[Term]:
    use = scheduled.schedule.use or ""
    names = (use, *sorted(state.substitutes[use])) if use in state.shared else ()
    shared = [state.shared[name].schedule for name in names]
    return terms_in(scheduled.schedule, shared, zone_of(state, scheduled), state.calendar_set)
