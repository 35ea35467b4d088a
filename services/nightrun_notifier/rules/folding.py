"""Turns a run of like notifications into a first message and counted reminders."""

from hashlib import sha256

from nightrun.messages.events import Event, Notification, NotificationType
from nightrun_notifier.rules.rows import AT_RISK, SAVED, Audience, Delivery, Fold, Notice, Remind
from nightrun_notifier.rules.state import Notifier


def offer(state: Notifier, audience: Audience, event: Event, notice: Notice, *, in_a_storm: bool = False) -> None:
    """In a storm, all jobs' notifications of one reason share a fold."""
    if state.routing.keeps_incidents(audience.channel):
        offer_incident(state, audience, notice)
        return
    notification = notice.notification
    name = _digest(audience, notification.reason) if in_a_storm else _fold_name(audience, event, notification)
    fold = state.folds.get(name)
    if notification.type is NotificationType.RECOVERED and fold:
        _close(state, name)
        if not _is_shared(event):
            notice = fold.latest.model_copy(update={"notification": notification, "incident": notice.incident})
        elif fold.latest.folded:
            _send(state, audience, fold.latest)  # What it held back may be another's, which has not recovered.
        _send(state, audience, notice)
    elif notification.type in (NotificationType.RECOVERED, NotificationType.SUCCESS):
        _send(state, audience, notice)
    else:
        _fold(state, audience, name, notice)


def offer_incident(state: Notifier, audience: Audience, notice: Notice) -> None:
    """Only the repeats of one incident fold, so that each is opened and resolved by itself. A success opens none."""
    name = _digest(audience, notice.incident or "")
    if notice.notification.type is NotificationType.RECOVERED:
        _close(state, name)
        _send(state, audience, notice)
    elif notice.notification.type is not NotificationType.SUCCESS:
        _fold(state, audience, name, notice)


def offer_saved(state: Notifier, audience: Audience, event: Event, notice: Notice, *, in_a_storm: bool) -> None:
    """The RECOVERED of a deadline. Warnings that were held back go first, or one could come after its recovery."""
    if state.routing.keeps_incidents(audience.channel):
        offer_incident(state, audience, notice)
        return
    for name in (_digest(audience, event.job, AT_RISK), _digest(audience, AT_RISK)):
        if fold := state.folds.get(name):
            _close(state, name)
            if fold.latest.folded:
                _send(state, audience, fold.latest)
    if in_a_storm:
        _fold(state, audience, _digest(audience, SAVED), notice)
    else:
        _send(state, audience, notice)


def _fold(state: Notifier, audience: Audience, name: str, notice: Notice) -> None:
    if not _folds(state, audience):
        _send(state, audience, notice)
    elif fold := state.folds.get(name):
        counts = {"folded": fold.latest.folded + 1, "total": fold.latest.total + 1, "since": fold.latest.since}
        state.folds.put(fold).latest = notice.model_copy(update=counts)
    else:
        _send(state, audience, notice)
        first = notice.model_copy(update={"total": 1, "since": notice.notification.time})
        _hold_back(state, Fold(name, audience, first))


def remind(state: Notifier, message: Remind) -> None:
    """An interval with nothing in it ends the fold, so the next notification goes out at once."""
    fold = state.folds[message.fold]
    if not fold.latest.folded:
        _close(state, fold.name)
        return
    _send(state, fold.audience, fold.latest)
    fold.latest = fold.latest.model_copy(update={"folded": 0})
    _hold_back(state, fold)


def _folds(state: Notifier, audience: Audience) -> bool:
    channel = state.routing.channels.get(audience.channel)
    return bool(channel and channel.reminds_every)


def _hold_back(state: Notifier, fold: Fold) -> None:
    channel = state.routing.channels.get(fold.audience.channel)
    if channel and channel.reminds_every:
        state.folds.put(fold)
        state.set_timer(fold.name, state.now + channel.reminds_every, Remind(fold=fold.name))
    else:
        _close(state, fold.name)


def _close(state: Notifier, name: str) -> None:
    state.folds.delete(name)
    state.timers.delete(name)


def _send(state: Notifier, audience: Audience, notice: Notice) -> None:
    number = state.count("delivery")
    state.deliveries.archive(Delivery(number, state.now, audience.channel, notice, audience.recipients, audience.note))


def _is_shared(event: Event) -> bool:
    """Many orders, or many earlier dates, fold together, and apart from the job's own runs."""
    return event.order is not None or event.backdated


def _fold_name(audience: Audience, event: Event, notification: Notification) -> str:
    """All of a job's errors share a fold, which its recovery ends."""
    is_error = notification.type in (NotificationType.ERROR, NotificationType.RECOVERED)
    source = (event.chain if event.type == "order" else event.job) or f"agent {event.agent}"
    key = [source, "" if is_error and event.job else notification.reason]
    if _is_shared(event):
        key.append("earlier dates" if event.backdated else "orders")
    return _digest(audience, *key)


def _digest(audience: Audience, *key: str) -> str:
    """An index limits a key's length."""
    return "fold " + sha256("\n".join([audience.model_dump_json(), *key]).encode()).hexdigest()
