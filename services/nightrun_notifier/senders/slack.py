"""A message to an incoming webhook of Slack. Only Nightrun's own links are markup, and all else is plain text."""

import json
import re
from html import escape
from typing import Any

from nightrun.model.channels import Chat
from nightrun_notifier.rules.rows import Notice
from nightrun_notifier.senders import wording
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.http import post

_MAX_HEADER, _MAX_SECTION = 150, 3000


async def send(chat: Chat, notice: Notice, access: Access) -> None:
    if refusal := await post(chat.url, json.dumps(_message(notice)), access, chat.ca_file):
        code = re.fullmatch(r"[a-z]{1,20}(_[a-z]{1,20}){1,6}", refusal.text.strip())
        raise refusal.failure(code[0] if code else None)


def _message(notice: Notice) -> dict[str, Any]:
    links = [f"<{escape(url, quote=False)}|{name}>" for name, url in wording.safe_links(notice).items()]
    facts = " · ".join(wording.facts(notice))
    texts = [notice.notification.message, wording.repeats(notice)]
    blocks: list[dict[str, Any]] = [
        {"type": "header", "text": _plain(wording.heading(notice), _MAX_HEADER)},
        *({"type": "section", "text": _plain(text)} for text in texts if text and text.strip()),
        *({"type": "section", "text": _markup(link)} for link in links if len(link) <= _MAX_SECTION),
        {"type": "context", "elements": [_plain(facts, _MAX_SECTION // 2)]},
    ]
    if output := notice.leads.output:
        blocks += [
            {"type": "divider"},
            {"type": "context", "elements": [_plain(wording.OUTPUT_FOLLOWS)]},
            {"type": "section", "text": _plain(output, keep_end=True)},
        ]
    # With blocks, `text` is what a phone or a desktop shows as the notification.
    text = _plain(wording.title(notice))["text"]
    inert = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
    return {"text": text, "blocks": blocks, **inert}


def _plain(text: str, most: int = _MAX_SECTION, *, keep_end: bool = False) -> dict[str, Any]:
    escaped = wording.cut(text, most, keep_end=keep_end, spelt=lambda char: escape(char, quote=False))
    return {"type": "plain_text", "text": escaped, "emoji": False}


def _markup(text: str) -> dict[str, Any]:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
