from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nightrun.messages.events import Notification
from nightrun.model.channels import Channel
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.rows import Delivery, Notice
from nightrun_notifier.senders import send

NOW = datetime(2028, 5, 8, 2, 10, tzinfo=UTC)
AWKWARD = 'é\r\nBcc: x@example.com\n\n.\n=?utf-8?q?a=0D=0AX:_y?= \\n:"; touch made; $(touch made) ${SECRET}'


def delivery(recipients: tuple[str, ...] = (), **fields: Any) -> Delivery:
    usual = {"id": 7, "time": NOW, "type": "ERROR", "reason": "failed", "job": "load", "run": 3, "message": "It failed"}
    return Delivery(1, NOW, "channel", Notice(notification=Notification(**usual | fields)), recipients)


async def attempt(channel: dict[str, Any], folder: Path = Path(), **fields: Any) -> Failure | None:
    return await send(Channel.model_validate(channel), delivery(**fields), folder)
