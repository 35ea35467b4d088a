"""The attributes of file watchers (FW) and file triggers (FT)."""

import re
from datetime import timedelta
from typing import Any

from nightrun.errors import did_you_mean
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.model.values import parse_duration
from nightrun.model.watch import MAX_SIZE

TYPES = ("FW", "FT")
KEYS = frozenset(
    {"watch_file", "watch_interval", "watch_no_change", "continuous"}
    | {
        f"watch_file_{what}"
        for what in ("min_size", "type", "recursive", "owner", "groupname", "change_type", "change_value", "win_user")
    }
)

_UNTIL = {
    **dict.fromkeys(("CREATE", "GENERATE", "EXIST"), "present"),
    **dict.fromkeys(("DELETE", "NOTEXIST"), "gone"),
    "EXPAND": "grown",
    "SHRINK": "shrunk",
    "UPDATE": "changed",
}
_LOOK_ONCE = ("EXIST", "NOTEXIST")


def apply_watch(draft: Draft, kind: str) -> None:
    if not (pair := draft.pair("watch_file")):
        draft.faulty = True
        draft.findings.error(draft.place, "missing", f"job {draft.name}: a job of type {kind} needs watch_file")
        draft.cannot_run("it has no file to watch")
        return
    trigger = draft.parsed("watch_file_type", lambda value: _one_of(value, *_UNTIL)) or "CREATE"
    watch: dict[str, Any] = {
        "file": values.text(pair.value),
        "until": _UNTIL[trigger],
        "wait": trigger not in _LOOK_ONCE,
        "min_size": draft.parsed("watch_file_min_size", _size),
        "recursive": draft.parsed("watch_file_recursive", values.flag),
        "owner": draft.parsed("watch_file_owner", values.name),
        "group": draft.parsed("watch_file_groupname", values.name),
    }
    watch |= _change(draft, trigger) | _steadiness(draft, trigger)
    if kind == "FW" and not watch["min_size"]:
        watch["trust_existing"] = True
    if draft.parsed("continuous", values.flag):
        draft.cannot_run("continuous is not supported (the watcher would end at the first file)")
    if draft.pair("watch_file_win_user"):
        draft.cannot_run("watch_file_win_user is not supported (agents run on Linux)")
    draft.set("watch", {key: value for key, value in watch.items() if value is not None}, pair)


def _steadiness(draft: Draft, trigger: str) -> dict[str, timedelta]:
    given = {
        "watch_no_change": draft.parsed("watch_no_change", _period),
        "watch_interval": draft.parsed("watch_interval", lambda value: parse_duration(values.number(value))),
    }
    periods = [period for period in given.values() if period is not None]
    if trigger not in ("DELETE", *_LOOK_ONCE):
        return {"steady": max(periods, default=timedelta(minutes=1))}
    for key, period in given.items():
        if period:
            draft.warn(draft.pairs[key][-1], "unsupported", f"{key} has no effect with watch_file_type {trigger}")
    return {}


def _change(draft: Draft, trigger: str) -> dict[str, int]:
    measure = draft.parsed("watch_file_change_type", lambda value: _one_of(value, "SIZE", "DELTA", "PERCENT"))
    if (amount := draft.parsed("watch_file_change_value", _size)) is None:
        return {}
    if trigger in ("EXPAND", "SHRINK") and measure in ("DELTA", "PERCENT"):
        return {"by" if measure == "DELTA" else "by_percent": amount}
    if trigger in ("CREATE", "GENERATE") and measure in ("SIZE", None):
        return {"min_size": amount}
    if trigger in ("EXPAND", "SHRINK") and measure:
        return {"min_size" if trigger == "EXPAND" else "max_size": amount}
    how = f"watch_file_change_type {measure}" if measure else "no watch_file_change_type"
    draft.cannot_run(f"watch_file_change_value with {trigger} and {how} is not supported")
    return {}


def _one_of(value: str, *words: str) -> str:
    if (word := values.text(value).upper()) not in words:
        raise ValueError(f"must be one of {', '.join(words)}, not {value!r}{did_you_mean(word, words)}")
    return word


def _period(value: str) -> timedelta:
    if not (found := re.fullmatch(r"([0-9]{1,6}) ?([smhd]?)", values.text(value).lower())):
        raise ValueError(f"must be minutes, or a number with S, M, H or D, not {value!r}")
    return parse_duration(found[1] + (found[2] or "m"))


def _size(value: str) -> int:
    found = re.fullmatch(r"([0-9]{1,16}) ?([KMG]?)B?", values.text(value).upper())
    if not found or (size := int(found[1]) << 10 * ("", "K", "M", "G").index(found[2])) > MAX_SIZE:
        raise ValueError(f"must be bytes, or a number with K, M or G, not {value!r}")
    return size
