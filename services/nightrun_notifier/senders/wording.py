"""A notice as text for people, and as JSON for programs."""

import json
from textwrap import indent

from nightrun.messages.events import NotificationType
from nightrun_notifier.rules.rows import SAVED, Notice

_MAX_SUBJECT = 400


def as_json(notice: Notice) -> str:
    """One line of ASCII."""
    fields = notice.notification.model_dump(mode="json") | notice.leads.model_dump(exclude_none=True)
    if notice.since:
        fields |= notice.model_dump(mode="json", exclude={"notification"})
    return json.dumps(fields)


def subject(notice: Notice) -> str:
    shown = notice.notification
    count = f" ({notice.folded:,} more)" if _is_reminder(notice) else ""
    line = f"[Nightrun] {shown.type}{count} {shown.job or shown.agent or 'scheduler'}: {shown.message}"[:_MAX_SUBJECT]
    # The mail library would decode what looks like an encoded word, line breaks and all.
    return "".join(char if char.isprintable() else " " for char in line).replace("=?", "= ?")


def body(notice: Notice, note: str | None) -> str:
    shown = notice.notification
    paragraphs = [shown.message, note]
    if notice.since and _is_reminder(notice):
        total = f"{notice.total:,} in all since {notice.since:%F %T %Z}"
        paragraphs.append(f"Reminder: {notice.folded:,} more since the last message, {total}. This is the latest.")
    elif notice.since:
        paragraphs.append(f"Errors since {notice.since:%F %T %Z}: {notice.total:,}.")
    facts = {
        "Job": shown.job,
        "Run": shown.run,
        "Chain": shown.chain,
        "Order": shown.order,
        "Agent": shown.agent,
        "Reason": shown.reason,
        "Time": f"{shown.time:%F %T %Z}",
        "Notification": shown.id,
    }
    lines = [f"{name}: {value}" for name, value in facts.items() if value]
    leads = notice.leads
    links = [f"{name}: {link}" for name, link in (("Console", leads.url), ("Runbook", leads.runbook)) if link]
    # Last and quoted, so that nothing that a job prints can pass for Nightrun's own words.
    output = leads.output and "The end of its error output:\n" + indent(leads.output, "> ", lambda _: True)
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(links), "\n".join(lines), output]))


def _is_reminder(notice: Notice) -> bool:
    shown = notice.notification
    return notice.folded > 0 and (shown.type is not NotificationType.RECOVERED or shown.reason == SAVED)
