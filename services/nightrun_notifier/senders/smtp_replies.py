"""Whether a mail server's refusal is final. In doubt it is not: most can be mended in its settings or in ours."""

import re

_STATUS = re.compile(r"[245]\.([0-9]{1,3}\.[0-9]{1,3})\b")
"""RFC 3463's, without its class."""
_BAD_MAILBOX = ("1.1", "1.2", "1.3", "1.6", "1.10", "2.1")
_BAD_TEXT = ("2.3", "3.4")
_TOO_LARGE = 552
_UNKNOWN = re.compile(r"no such|unknown|not exist|not found|unroute?able", re.IGNORECASE)
# Servers put off their verdict on the client, its greeting and the sender until they hear a recipient.
_ABOUT_US = re.compile(r"\b(sender|helo|ehlo|client|host ?name|relay|auth)", re.IGNORECASE)
_ADDRESS = re.compile(r"\S+@\S+")


def refuses_the_mailbox(code: int, text: str) -> bool:
    """For a reply to RCPT."""
    if code < 500:
        return False
    if status := _STATUS.match(text):
        return status[1] in _BAD_MAILBOX and "sender address" not in text.lower()
    words = _ADDRESS.sub("", text)
    return bool(_UNKNOWN.search(words)) and not _ABOUT_US.search(words)


def refuses_the_text(code: int, text: str) -> bool:
    """For a reply to DATA."""
    status = _STATUS.match(text)
    return code >= 500 and (status[1] in _BAD_TEXT or status[1].startswith("6.") if status else code == _TOO_LARGE)
