"""A POST of the notification as JSON, or of what the channel's template makes of it."""

from nightrun.model import templates
from nightrun.model.channels import Webhook
from nightrun_notifier.rules.rows import Notice
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.http import post
from nightrun_notifier.senders.wording import as_json, title


async def send(hook: Webhook, notice: Notice, access: Access) -> None:
    values = _values(notice)
    headers = {name: templates.fill_header(value, values, access.expand) for name, value in hook.headers.items()}
    headers["idempotency-key"] = str(notice.notification.id or notice.incident)
    body = templates.fill_body(hook.body, hook.encoding, values, access.expand) if hook.body else as_json(notice)
    if refusal := await post(hook.url, body, access, hook.ca_file, headers):
        raise refusal.failure()


def _values(notice: Notice) -> templates.Values:
    known = notice.model_dump(mode="json") | notice.notification.model_dump(mode="json") | notice.leads.model_dump()
    return {name: known.get(name) for name in templates.FIELDS} | {"title": title(notice)}
