"""Acknowledges notifications, and remembers where subscriptions begin, which Kafka may forget."""

from typing import assert_never

from nightrun.errors import Forbidden, Refused, did_you_mean
from nightrun.messages.commands import Acknowledge, OnNotifications, Subscribe, Unsubscribe
from nightrun.messages.replies import FullReply, Subscribed
from nightrun.model.values import Frozen
from nightrun.selectors import SelectorError, parse_selector
from nightrun_gateway.rules.state import Acknowledged, Audited, Gateway, Subscription

MAX_SUBSCRIPTIONS = 10_000


class Raised(Frozen):
    """What the notifier had stored when a command came in."""

    latest: int = 0
    unacknowledged: tuple[int, ...] = ()
    """Of those that the command names."""
    unknown: tuple[int, ...] = ()
    foreign: tuple[int, ...] = ()
    """Those that are about nothing of the sender's teams."""


def decide(state: Gateway, audited: Audited, command: OnNotifications, raised: Raised) -> FullReply:
    subscription = None
    try:
        match command:
            case Acknowledge():
                message = acknowledge(state, audited, command, raised)
            case Subscribe():
                message, subscription = f"subscribed as {command.name}", subscribe(state, command, raised)
            case Unsubscribe():
                message = unsubscribe(state, command.name)
            case _:
                assert_never(command)
    except SelectorError as error:
        return FullReply(id=audited.id, accepted=False, message=str(error), code="invalid")
    except Refused as refusal:
        return FullReply.refusing(audited.id, refusal)
    return FullReply(id=audited.id, accepted=True, message=message, subscription=subscription)


def acknowledge(state: Gateway, audited: Audited, command: Acknowledge, raised: Raised) -> str:
    if command.all == bool(command.ids):
        raise Refused("give either ids or all")
    if raised.unknown:
        raise Refused(f"there is no notification {', '.join(map(str, raised.unknown[:10]))}; none was acknowledged")
    if raised.foreign:
        raise Forbidden(f"notification {raised.foreign[0]} is about nothing of your team's; none was acknowledged")
    for number in raised.unacknowledged:
        state.acknowledgements.archive(Acknowledged(number, audited.id, state.now, audited.actor, command.comment))
    count = len(raised.unacknowledged)
    earlier = len(set(command.ids)) - count
    done = f"acknowledged {count:,} notification{'' if count == 1 else 's'}"
    return f"{done}; {earlier:,} had been acknowledged before" if earlier > 0 else done


def subscribe(state: Gateway, command: Subscribe, raised: Raised) -> Subscribed:
    name, selector = command.name, command.selector.strip()
    parse_selector(command.selector)
    if name not in state.subscriptions and len(state.subscriptions) >= MAX_SUBSCRIPTIONS:
        raise Refused(f"there are at most {MAX_SUBSCRIPTIONS:,} subscriptions and queues: unsubscribe from one")
    row = state.subscriptions.get(name) or Subscription(name, state.now, raised.latest, command.queue, selector)
    if row.queue != command.queue:
        raise Refused(f"{name} is a {'queue' if row.queue else 'durable subscription'}: choose another name")
    if row.queue and row.selector != selector:
        has = f"the selector {row.selector}" if row.selector else "no selector"
        raise Refused(f"the consumers of a queue share one selector, and {name} has {has}")
    state.subscriptions.put(row).selector = selector
    # The time keeps a subscription that is made again from finding the old one's offsets.
    return Subscribed(group=f"nightrun.subscription.{name}.{int(row.created.timestamp() * 1000)}", after=row.after)


def unsubscribe(state: Gateway, name: str) -> str:
    if name not in state.subscriptions:
        raise Refused(f"there is no subscription or queue {name}{did_you_mean(name, state.subscriptions)}")
    state.subscriptions.delete(name)
    return f"unsubscribed {name}"
