"""Kept attributes as those see them who may not change them: without what could be a password."""

import re
from typing import Any

from nightrun.model.channel_masks import HIDDEN
from nightrun.model.kept import kept_attributes

_SECRET_WORD = r"pass|pwd|secret|token|credential|crypt|auth|api.?key"
_SECRET_KEY = re.compile(rf"{_SECRET_WORD}|key|blob|connect|header|param|(?:^|_)pw(?:_|$)")
_SECRET_VALUE = re.compile(rf"{_SECRET_WORD}|identified\s+by|bearer|<auto_blobt>|[:/][^\s:/@]+@", re.IGNORECASE)
_HARMLESS = re.compile(r"owner|machine|timezone|watch_\w+|notification_\w+|encryption_type")


def hide_secrets(body: dict[str, Any]) -> None:
    """In a definition as it is stored."""
    for part in (body, *body.get("providers", {}).values()):
        if "jil" in part:
            part["jil"] = [f"{key}: {_shown(key, value)}" for key, value in kept_attributes(part["jil"])]


def _shown(key: str, value: str) -> str:
    is_secret = not _HARMLESS.fullmatch(key) and (_SECRET_KEY.search(key) or _SECRET_VALUE.search(value))
    return HIDDEN if is_secret else value
