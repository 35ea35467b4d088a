"""Reads <job>."""

import re
from typing import Any

from nightrun.errors import did_you_mean
from nightrun.formats.common.source import Fault
from nightrun.formats.jobscheduler.commands import read_commands
from nightrun.formats.jobscheduler.draft import Draft, flag, number, only, required, seconds
from nightrun.formats.jobscheduler.includes import parameters
from nightrun.formats.jobscheduler.run_time import read_run_time
from nightrun.formats.jobscheduler.scripts import read_command
from nightrun.formats.jobscheduler.tree import Element

_MAX_TRIES = 1_000_000
"""As good as for ever, and the most that `retry` takes."""
_LOCK_USE = ("lock", "name", "exclusive")
_RUNS_WITHOUT = {
    "priority": "normal",
    "ignore_signals": "",
    "min_tasks": "0",
}
"""Each with the value that asks for nothing."""


def read_job(draft: Draft, job: Element) -> None:
    tasks = number(job, "tasks")
    draft.serves_orders = flag(job, "order")
    draft.put("dialect", "jobscheduler", job)
    draft.put("description", job.get("title"), job)
    draft.put("tasks", tasks or None, job)
    draft.put("stop_on_error", flag(job, "stop_on_error", default=True), job)
    draft.put("initial_status", None if flag(job, "enabled", default=True) and tasks != 0 else "ON_HOLD", job)
    draft.put("timeout", None if job.get("timeout") == "never" else seconds(job, "timeout") or None, job)
    draft.put("queue", draft.reference(job.get("process_class")), job)
    draft.put("params", parameters(draft, job.below("params")), job)
    read_command(draft, job)
    _warnings(draft, job)
    _locks(draft, job)
    _setback(draft, job)
    _delays_after_error(draft, job)
    read_commands(draft, job)
    _unsupported(draft, job)
    if run_time := only(job, "run_time"):
        read_run_time(draft, run_time)


def _warnings(draft: Draft, job: Element) -> None:
    """JobScheduler's percentage is a share of the mean, and Nightrun's a difference from it."""
    warn: dict[str, object] = {}
    for key, direction in (("longer_than", 1), ("shorter_than", -1)):
        if share := re.fullmatch(r"([0-9]{1,6}) ?%", job.get(f"warn_if_{key}") or ""):
            warn[key] = f"{direction * (int(share[1]) - 100)}%"
        elif limit := seconds(job, f"warn_if_{key}"):
            warn[key] = limit
    draft.put("warn", warn or None, job)


def _locks(draft: Draft, job: Element) -> None:
    exclusive: dict[str, bool] = {}
    for use in job.children("lock.use"):
        name = str(draft.reference(use.get("lock") or use.get("name") or required(use, "lock")))
        unknown = [key for key in use.attributes if key not in _LOCK_USE]
        for key in unknown[:3]:
            message = f"<lock.use> has no attribute {key}, so {name} is taken exclusively"
            draft.warn(use, "unknown-key", message + did_you_mean(key[:99], _LOCK_USE))
        wanted = flag(use, "exclusive", default=True) or bool(unknown)
        if exclusive.setdefault(name, wanted) != wanted:
            raise Fault(use.line, "conflict", f"lock {name} is used both exclusively and shared")
        draft.lines["locks" if wanted else "shared_locks",] = use.line
    draft.data["locks"] = [name for name in exclusive if exclusive[name]]
    draft.data["shared_locks"] = [name for name in exclusive if not exclusive[name]]


def _count(element: Element, key: str) -> int:
    required(element, key)
    return number(element, key) or 0


def _setback(draft: Draft, job: Element) -> None:
    setback: dict[str, Any] = {"tries": _MAX_TRIES, "delays": {}}
    for entry in job.children("delay_order_after_setback"):
        count = _count(entry, "setback_count")
        if flag(entry, "is_maximum"):
            setback["tries"] = min(count + 1, _MAX_TRIES)
        else:
            required(entry, "delay")
        if (delay := seconds(entry, "delay")) is not None:
            setback["delays"][max(count, 1)] = delay
        draft.put("setback", setback, entry)


def _delays_after_error(draft: Draft, job: Element) -> None:
    retry: dict[str, Any] = {"tries": _MAX_TRIES, "delays": {}, "requeue": True}
    entries = list(job.children("delay_after_error"))
    for entry in entries:
        count = max(_count(entry, "error_count"), 1)
        if required(entry, "delay").lower() == "stop":
            retry["tries"] = min(count, retry["tries"])
        else:
            retry["delays"][count] = seconds(entry, "delay")
    if entries and draft.serves_orders:
        # There it delays the job's next task. With stop_on_error the order stays, and here waits for an operator.
        draft.goes_without(entries[0], "<delay_after_error> on an order job")
    elif entries:
        draft.put("retry", retry, entries[0])
        draft.data["stop_on_error"] = retry["tries"] < _MAX_TRIES


def _unsupported(draft: Draft, job: Element) -> None:
    for monitor in job.children("monitor", "monitor.use"):
        draft.unsupported(f"the monitor {monitor.get('name') or monitor.get('monitor') or f'of line {monitor.line}'}")
    for element in job.children("start_when_directory_changed", "login"):
        draft.unsupported(f"<{element.tag}>")
    if job.get("credentials_key"):
        draft.unsupported("credentials_key")
    if (job.get("stderr_log_level") or "").lower() == "error":
        draft.unsupported('stderr_log_level="error"')
    for key, harmless in _RUNS_WITHOUT.items():
        if (job.get(key) or harmless) != harmless:
            draft.goes_without(job, key)
    for setting in (setting for settings in job.children("settings") for setting in settings.children()):
        if setting.tag.startswith("mail_on_") and setting.text.lower() not in ("", "no", "false", "0"):
            draft.goes_without(setting, f"<{setting.tag}>")
