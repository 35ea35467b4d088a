"""For other programs: send Nightrun commands, and consume its notifications. See docs/guides/client.md."""

from nightrun.client.blocking import BlockingClient
from nightrun.client.client import Client
from nightrun.client.delivery import Delivery, Redelivery
from nightrun.client.subscription import Subscription
from nightrun.errors import NightrunError, Refused, Unreachable
from nightrun.messages.events import Notification
from nightrun.messages.replies import Reply

__all__ = [
    "BlockingClient",
    "Client",
    "Delivery",
    "NightrunError",
    "Notification",
    "Redelivery",
    "Refused",
    "Reply",
    "Subscription",
    "Unreachable",
]
