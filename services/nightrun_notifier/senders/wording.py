"""A notice as text for people, and as JSON for programs."""

import json
from collections.abc import Callable
from itertools import accumulate
from textwrap import indent
from typing import Any
from urllib.parse import quote

from nightrun.messages.events import NotificationType
from nightrun.model.templates import one_line
from nightrun_notifier.rules.rows import SAVED, TRIAL, Notice

OUTPUT_FOLLOWS = "The end of its error output:"
_MAX_TITLE = 400


def as_fields(notice: Notice) -> dict[str, Any]:
    fields = notice.notification.model_dump(mode="json") | notice.leads.model_dump(exclude_none=True)
    return fields | notice.model_dump(mode="json", include={"folded", "total", "since"}) if notice.since else fields


def as_json(notice: Notice) -> str:
    """One line of ASCII."""
    return json.dumps(as_fields(notice))


def heading(notice: Notice) -> str:
    shown = notice.notification
    count = f" ({notice.folded:,} more)" if _is_reminder(notice) else ""
    kind = "TEST" if shown.reason == TRIAL else shown.type
    return one_line(f"{kind}{count} {shown.job or shown.agent or 'scheduler'}")


def title(notice: Notice) -> str:
    return one_line(f"[Nightrun] {heading(notice)}: {notice.notification.message}"[:_MAX_TITLE])


def subject(notice: Notice) -> str:
    # The mail library would decode what looks like an encoded word, line breaks and all.
    return title(notice).replace("=?", "= ?")


def body(notice: Notice, note: str | None) -> str:
    links = "\n".join(f"{name}: {link}" for name, link in _links(notice).items())
    # Last and quoted, so that nothing that a job prints can pass for Nightrun's own words.
    output = notice.leads.output and f"{OUTPUT_FOLLOWS}\n" + indent(notice.leads.output, "> ", lambda _: True)
    paragraphs = [notice.notification.message, note, repeats(notice), links, "\n".join(facts(notice)), output]
    return "\n\n".join(filter(None, paragraphs))


def repeats(notice: Notice) -> str | None:
    if notice.since and _is_reminder(notice):
        total = f"{notice.total:,} in all since {notice.since:%F %T %Z}"
        return f"Reminder: {notice.folded:,} more since the last message, {total}. This is the latest."
    return f"Errors since {notice.since:%F %T %Z}: {notice.total:,}." if notice.since else None


def facts(notice: Notice) -> list[str]:
    shown = notice.notification
    named = {
        "Job": shown.job,
        "Run": shown.run,
        "Chain": shown.chain,
        "Order": shown.order,
        "Agent": shown.agent,
        "Reason": shown.reason,
        "Time": f"{shown.time:%F %T %Z}",
        "Notification": shown.id,
    }
    return [f"{name}: {value}" for name, value in named.items() if value]


def safe_links(notice: Notice) -> dict[str, str]:
    """With no character that could end a link and begin other markup."""
    return {name: quote(url, safe="%/:?#[]@!$&'()*+,;=", errors="replace") for name, url in _links(notice).items()}


def cut(text: str, most: int, *, keep_end: bool = False, spelt: Callable[[str], str] = str) -> str:
    """Printable lines of at most `most` UTF-16 units, once each character is `spelt`. An ellipsis marks a cut."""
    step = -1 if keep_end else 1
    parts = [spelt(char if char in "\n\t" else one_line(char)) for char in text[::step][: most + 1]]
    ends = list(accumulate(len(part.encode("utf-16-le")) // 2 for part in parts))
    if ends and ends[-1] > most:
        parts = [*(part for part, end in zip(parts, ends, strict=True) if end < most), "…"]
    return "".join(parts[::step])


def _links(notice: Notice) -> dict[str, str]:
    return {name: url for name, url in (("Console", notice.leads.url), ("Runbook", notice.leads.runbook)) if url}


def _is_reminder(notice: Notice) -> bool:
    shown = notice.notification
    return notice.folded > 0 and (shown.type is not NotificationType.RECOVERED or shown.reason == SAVED)
