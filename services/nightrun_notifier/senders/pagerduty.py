"""An event for PagerDuty's Events API v2, which opens an incident, adds to it or resolves it."""

import json
import re
from typing import Any

from nightrun.messages.events import NotificationType
from nightrun.model.channels import PagerDuty
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.rows import TRIAL, Notice
from nightrun_notifier.senders import wording
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.http import post

_SEVERITIES = {NotificationType.ERROR: "error", NotificationType.WARNING: "warning"}
_MAX_MESSAGE = 10_000
"""With the other fields, well within the 512 kB of an event."""


async def send(service: PagerDuty, notice: Notice, access: Access) -> None:
    shown = notice.notification
    if shown.type is NotificationType.SUCCESS and shown.reason != TRIAL:
        return  # It was queued while the channel was of another kind.
    key = access.expand(service.key).strip()
    if not PagerDuty.is_key(key):
        raise Failure(f"{service.key} is not an integration key, which has 32 letters and digits")
    action = {"event_action": "resolve"} if shown.type is NotificationType.RECOVERED else _trigger(notice)
    event = {"routing_key": key, "dedup_key": notice.incident or f"nightrun-{shown.id}", **action}
    if refusal := await post(service.address, json.dumps(event), access, service.ca_file):
        is_of_key = refusal.status == 400 and bool(re.search("routing.key", refusal.text, re.IGNORECASE))
        why = "PagerDuty does not know the key: check it, and the region" if is_of_key else None
        # A resolve that passed its trigger would leave the incident open.
        raise refusal.failure(why, is_of_set_up=is_of_key, may_be_passed=False)


def _trigger(notice: Notice) -> dict[str, Any]:
    shown, links = notice.notification, wording.safe_links(notice)
    details = wording.as_fields(notice) | {"message": wording.cut(shown.message, _MAX_MESSAGE)}
    payload = {
        "summary": wording.title(notice),
        "source": wording.cut(shown.agent or shown.job or "Nightrun", 255),
        "severity": _SEVERITIES.get(shown.type, "info"),
        "timestamp": shown.time.isoformat(timespec="milliseconds"),
        "class": shown.reason,
        "custom_details": details,
    }
    hrefs = [{"href": url, "text": name} for name, url in links.items()]
    return {"event_action": "trigger", "client": "Nightrun", "payload": payload, "links": hrefs}
