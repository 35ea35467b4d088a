"""A channel as those see it who may not change it: without what could be a password."""

import re

from nightrun.model.channels import SECRET, Channel, Chat, Email, Jms, Monitor, PagerDuty, Webhook, split_login

HIDDEN = "${HIDDEN}"
"""A secret that nobody has set, so that a channel which is loaded with it keeps its messages and says why."""

_AFTER_HOST = re.compile(r"([^/]*//[^/?#]*/?)(.*)", re.DOTALL)


def masked(channel: Channel) -> Channel:
    hidden: dict[str, object]
    match target := channel.target:
        case Email():
            hidden = {"smtp": _without_login(target.smtp)}
        case Jms():
            hidden = {"url": _without_login(target.url)}
        case Webhook():
            hidden = {"url": _without_path(_without_login(target.url)), "headers": _values(target.headers)}
            if target.body:
                # Any part of it may be a key. With no Content-Type, it still loads as JSON.
                headers = {name: value for name, value in target.headers.items() if name.lower() != "content-type"}
                hidden |= {"body": f'"{HIDDEN}"', "headers": _values(headers)}
        case Chat():
            hidden = {"url": _without_path(_without_login(target.url))}
        case PagerDuty():
            hidden = {"key": _hide(target.key), "url": target.url and _without_path(_without_login(target.url))}
        case Monitor():
            hidden = {"env": _values(target.env)}
        case _:
            return channel
    return channel.model_copy(update={channel.kind: target.model_copy(update=hidden)})


def _hide(text: str) -> str:
    """Text that names a secret has its password there."""
    return text if not text or SECRET.search(text) else HIDDEN


def _values(named: dict[str, str]) -> dict[str, str]:
    return {name: _hide(value) for name, value in named.items()}


def _without_login(url: str) -> str:
    """A user with no password is often a key."""
    rest, user, password = split_login(url)
    login = f"{user}:{_hide(password)}" if password else _hide(user)
    return rest.replace("://", f"://{login}@", 1) if login else rest


def _without_path(url: str) -> str:
    """Chat and paging services know a sender by its URL alone."""
    found = _AFTER_HOST.fullmatch(url)
    return f"{found[1].rstrip('/')}/{HIDDEN}" if found and _hide(found[2]) != found[2] else url
