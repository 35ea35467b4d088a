"""An Adaptive Card to a Workflows webhook of Microsoft Teams. Its text is in TextRuns, which know no Markdown."""

import json
import re
from typing import Any

from nightrun.messages.events import NotificationType
from nightrun.model.channels import Chat
from nightrun_notifier.rules.rows import Notice
from nightrun_notifier.senders import wording
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.http import post

_MAX_CARD = 13_500
"""Characters of ASCII. Teams takes about 28 kB, and counts in UTF-16."""
_MAX_TEXT = 4000
_COLOURS = {NotificationType.ERROR: "attention", NotificationType.WARNING: "warning"}
_OF_THE_MESSAGE = ("InvalidRequestContent", "TriggerInputSchemaMismatch")
"""Any other 400 or 409 may be about the workflow, such as one that is turned off."""
_INSIDE_A_FUNCTION = re.compile(r"(?<=\{)(?=\{\s*(?:DATE|TIME))", re.IGNORECASE)
"""Even a TextRun replaces {{DATE(...)}}, unless that is spread over two."""


async def send(chat: Chat, notice: Notice, access: Access) -> None:
    most = _MAX_TEXT
    while len(body := json.dumps(_message(notice, most), separators=(",", ":"))) > _MAX_CARD:
        most = most * 3 // 4
    if refusal := await post(chat.url, body, access, chat.ca_file):
        found = re.search(r'"code":\s*"([A-Za-z]{1,60})"', refusal.text)
        code = found[1] if found else None
        raise refusal.failure(code, is_of_set_up=refusal.status in (400, 409) and code not in _OF_THE_MESSAGE)


def _message(notice: Notice, most: int) -> dict[str, Any]:
    """No text or link in it is longer than `most`."""
    shown = notice.notification
    body = [
        *_paragraph(
            wording.cut(wording.heading(notice), most), weight="bolder", color=_COLOURS.get(shown.type, "good")
        ),
        *_paragraph(wording.cut(shown.message, most)),
        *_paragraph(wording.repeats(notice) or ""),
        *_paragraph(wording.cut(" · ".join(wording.facts(notice)), most), isSubtle=True),
    ]
    if output := notice.leads.output:
        body += _paragraph(wording.OUTPUT_FOLLOWS, isSubtle=True)
        body += _paragraph(wording.cut(output, most, keep_end=True), fontType="monospace")
    links = [(name, url) for name, url in wording.safe_links(notice).items() if len(url) <= most]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": body,
        "actions": [{"type": "Action.OpenUrl", "title": name, "url": url} for name, url in links],
        "msteams": {"width": "Full"},
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _paragraph(text: str, **style: object) -> list[dict[str, Any]]:
    """A block for each line, as clients differ on a line break within a TextRun."""
    return [
        {
            "type": "RichTextBlock",
            "spacing": "none" if number else "default",
            "inlines": [{"type": "TextRun", "text": part, **style} for part in _INSIDE_A_FUNCTION.split(line)],
        }
        for number, line in enumerate(filter(None, text.split("\n")))
    ]
