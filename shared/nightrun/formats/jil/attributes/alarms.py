"""The attributes that ask for alarms and for mail."""

import re
from datetime import timedelta
from typing import Any

from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.attributes.converters import Rule
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.pairs import Pair
from nightrun.model.values import MAX_DURATION
from nightrun.model.warnings import DEADLINE_KINDS, parse_fixed_time

_ADDRESS = "notification_emailaddress"
OCCASIONS = {"success": "success", "failure": "failure", "terminated": "terminated", "alarm": "warning"}
ADDRESS_KEYS = (_ADDRESS, *(f"{_ADDRESS}_on_{occasion}" for occasion in OCCASIONS))
MAIL_KEYS = (*ADDRESS_KEYS, "send_notification", "notification_msg", "notification_alarm_types")
_MAIL_KEYS = frozenset(MAIL_KEYS)
FIXED_TIMES = {f"nightrun_{kind}": f"{kind}_times" for kind in DEADLINE_KINDS}
"""Not AutoSys's, whose deadlines all belong to a start time. Each is with the attribute that it stands in for."""


def run_alarm(key: str) -> Rule:
    def rule(draft: Draft, pair: Pair) -> None:
        if minutes := values.number(pair.value, MAX_DURATION // timedelta(minutes=1)):
            set_warning(draft, key, timedelta(minutes=minutes), pair)

    return rule


def fixed_time(draft: Draft, pair: Pair) -> None:
    if draft.pair(other := FIXED_TIMES[pair.key]):
        draft.error(pair, "conflict", f"cannot be used together with {other}")
    else:
        set_warning(draft, other.removesuffix("_times"), parse_fixed_time(values.text(pair.value)), pair)


def set_warning(draft: Draft, key: str, value: object, pair: Pair) -> None:
    draft.set("warn", draft.fields.get("warn", {}) | {key: value}, pair)


def deadlines(written: str, start_times: str | None) -> timedelta | dict[timedelta, timedelta]:
    """`+minutes` for every start, or one time for each of `start_times`, where 24:00 and later are the next days."""
    words = values.items(written)
    if len(set(words)) == 1 and re.fullmatch(r"\+[0-9]{1,6}", words[0]):
        return timedelta(minutes=int(words[0]))
    limits = sorted(_clock(word, hours=72) for word in words)
    if start_times is None:
        raise ValueError(
            "times of day need start_times: write minutes after each start instead, such as +10, "
            "or give one time of day as nightrun_must_start or nightrun_must_complete"
        )
    starts = sorted({_clock(word, hours=24) for word in values.items(start_times)})
    if len(starts) != len(limits):
        raise ValueError(f"has {len(limits)} times for {len(starts)} start_times: give one for each")
    if any(limit < start for start, limit in zip(starts, limits, strict=True)):
        raise ValueError("a time is before its start: for the next day, add 24 hours, so that 01:00 is 25:00")
    return {start: limit - start for start, limit in zip(starts, limits, strict=True)}


def _clock(word: str, hours: int) -> timedelta:
    hour, minute = values.clock(word, hours)
    return timedelta(hours=hour, minutes=minute)


def apply_mail(draft: Draft) -> None:
    if _MAIL_KEYS.isdisjoint(draft.pairs):
        return
    switch = draft.pair("send_notification")
    endings = draft.parsed("send_notification", _endings)
    given = draft.pairs.keys() & MAIL_KEYS
    if not (endings and _ADDRESS in given and given <= {_ADDRESS, "send_notification", "notification_msg"}):
        draft.kept |= given
    if not (switch and endings):
        return
    occasions = [*endings, *(["warning"] if draft.pair("notification_alarm_types") else [])]
    wanted = {_ADDRESS: occasions} | {f"{_ADDRESS}_on_{suffix}": [on] for suffix, on in OCCASIONS.items()}
    message = draft.parsed("notification_msg", values.text)
    mail: list[dict[str, Any]] = []
    for key, on in wanted.items():
        written = " ".join(values.text(pair.value) for pair in draft.pairs.get(key, ()))
        if to := re.findall(r"[^\s,;]+", written):
            mail.append({"to": to, "on": on, "message": message})
    if mail:
        draft.set("mail", mail, switch)
    else:
        draft.warn(switch, "no-address", f"send_notification is on, but it has no {_ADDRESS}")


def _endings(value: str) -> list[str]:
    if values.text(value).lower() in ("f", "2"):
        return ["failure"]
    return ["success", "failure", "terminated"] if values.flag(value) else []
