"""A trial of a channel. It travels by PostgreSQL's NOTIFY, so one that no notifier hears is never sent later."""

from nightrun.model.values import Frozen

REQUESTS, ANSWERS = "nightrun_trial_requests", "nightrun_trial_answers"


class TrialRequest(Frozen):
    id: str
    channel: str
    by: str


class TrialAnswer(Frozen):
    """A first one says that the notifier has begun."""

    id: str
    is_over: bool
    error: str | None = None
