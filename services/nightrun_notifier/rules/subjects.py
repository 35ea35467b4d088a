"""What an error is about. Only a success with the same subject is its recovery."""

from datetime import datetime
from zoneinfo import ZoneInfo

from nightrun.messages.events import Event, Notification, NotificationType
from nightrun.model.chain import order_name
from nightrun.model.status import Cause


def subject_of(event: Event) -> str:
    """A job or an order, and the date if that is an earlier one."""
    name = order_name(event.chain, event.order) if event.chain and event.order else event.job
    return f"{name} for {event.business_date}" if event.backdated and event.business_date else name


def clock(moment: datetime, zone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S %Z}"


def notification_of(event: Event, number: int, kind: NotificationType, reason: str, message: str) -> Notification:
    """Its message names the order and an earlier date, as many people read nothing else."""
    about = [
        f"order {event.order} of {event.chain}" if event.order and event.type != "order" else None,
        f"for {event.business_date}" if event.backdated and event.business_date else None,
    ]
    return Notification(
        id=number,
        time=event.time,
        type=kind,
        reason=reason,
        job=event.job,
        run=event.run,
        chain=event.chain,
        order=event.order,
        agent=event.agent if event.cause is Cause.AGENT_SILENT or event.type == "disk" else None,
        message=f"{message} ({', '.join(filter(None, about))})" if any(about) else message,
    )
