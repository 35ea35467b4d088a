"""The attributes that come nearest to a definition. Whoever uses them reads them back, to see what they leave out."""

import re
from collections.abc import Iterator
from datetime import timedelta

from nightrun.formats.jil import alarms, needs, times
from nightrun.formats.jil.attributes import LABELS, UNSUPPORTED
from nightrun.formats.jil.spelling import as_assignment, as_name, as_value, quoted
from nightrun.formats.support import with_unsupported_marked
from nightrun.model.capacity import Agent, Queue, Resource
from nightrun.model.job import Job
from nightrun.model.values import ExitCodes
from nightrun.model.watch import Watch

Attributes = list[tuple[str, str]]
Said = tuple[str, str, Attributes]
"""A subcommand, the name that it acts on, and its attributes."""
_Maybe = Iterator[tuple[str, object]]
"""A value that is None or empty is left out."""

_MINUTE = timedelta(minutes=1)
_CRON = re.compile(r"([0-9,]+) ([0-9]+|\*) \* \* (\*|[0-6](?:,[0-6])*)")
_DAYS = ("su", "mo", "tu", "we", "th", "fr", "sa")
_FREE = {"on_failure": "Y", "always": "N", None: "A"}
_TRIGGERS = {"present": "CREATE", "gone": "DELETE", "grown": "EXPAND", "shrunk": "SHRINK", "changed": "UPDATE"}


def say_job(name: str, job: Job) -> Said:
    return "insert_job", name, _given(_job(job))


def say_machine(name: str, machine: Agent | Queue) -> Said:
    if isinstance(machine, Agent):
        return "insert_machine", name, _given(iter([("type", "a"), ("max_load", machine.max_load)]))
    said = [("type", "v"), ("description", _text(machine.description)), *(("machine", m) for m in machine.providers)]
    return "insert_machine", name, _given(iter(said))


def say_resource(name: str, resource: Resource) -> list[Said]:
    common = [("res_type", resource.kind[0].upper()), ("description", _text(resource.description))]
    amounts = [*resource.per_agent.items()] or [("", resource.amount or 0)]
    return [
        ("insert_resource", name, _given(iter([*common, ("machine", machine), ("amount", amount)])))
        for machine, amount in amounts
    ]


def type_of(job: Job) -> str:
    if foreign := re.fullmatch(r"job type (.+) is not supported", job.unsupported[0] if job.unsupported else ""):
        return as_name(foreign[1])
    if watch := job.watch:
        return "FW" if watch.trust_existing or (watch.min_size and watch.until == "present") else "FT"
    return "BOX" if job.is_box else "CMD"


def _given(attributes: _Maybe) -> Attributes:
    return [(key, str(value)) for key, value in attributes if value not in (None, "")]


def _text(text: str | None) -> str | None:
    return as_value(text) if text else None


def _job(job: Job) -> _Maybe:
    yield "job_type", type_of(job)
    yield "box_name", job.box and as_name(job.box)
    yield "command", _text(job.command)
    # A list of one is told from a single machine by naming it twice.
    yield "machine", job.agent or ", ".join(job.agents * (2 if len(job.agents) == 1 else 1))
    yield "owner", job.owner and as_name(job.owner)
    yield "permission", _text(job.labels.get("permission"))
    yield from _times(job)
    yield from ((key, getattr(job, key)) for key in ("condition", "box_success", "box_failure"))
    yield "description", job.description and quoted(job.description)
    for stream in ("in", "out", "err"):
        if (path := getattr(job, f"std{stream}")) is not None:
            yield f"std_{stream}_file", quoted(path or " ")
    yield from _alarms(job)
    yield "shell", job.shell
    yield "profile", job.profile and quoted(job.profile)
    yield from (("envvars", as_assignment(name, value)) for name, value in job.env.items())
    yield from _endings(job)
    yield from _needs(job)
    yield from _watch(job.watch, type_of(job)) if job.watch else ()
    yield from ((key, 1) for key in ("box_terminator", "job_terminator", "auto_hold") if getattr(job, key))
    yield "status", job.initial_status
    labels = {*LABELS, *(("machine", "job_load") if job.is_box else ())} - {"permission"}
    yield from ((key, _text(text)) for key, text in job.labels.items() if key in labels)
    found_again = with_unsupported_marked(job.model_copy(update={"unsupported": ()})).unsupported
    yield from ((UNSUPPORTED, quoted(reason)) for reason in job.unsupported if reason not in found_again)


def _times(job: Job) -> _Maybe:
    is_on = bool(job.schedule or job.skip_on or job.run_window or (job.is_box and job.zone))
    yield "date_conditions", int(is_on)
    if not is_on:
        yield from ((key, _text(text)) for key, text in job.labels.items() if key in times.KEYS[1:])
    if job.schedule:
        lines = [found.groups() for line in job.schedule.cron if (found := _CRON.fullmatch(line))]
        if lines and not job.schedule.calendar:
            days = lines[0][2]
            yield "days_of_week", "all" if days == "*" else ",".join(_DAYS[int(day)] for day in days.split(","))
        yield "run_calendar", _text(job.schedule.calendar)
        if lines and lines[0][1] == "*":
            yield "start_mins", lines[0][0]
        elif clocks := [f"{h:0>2}:{m:0>2}" for minutes, h, _ in lines if h != "*" for m in minutes.split(",")]:
            yield "start_times", quoted(", ".join(clocks))
    yield "exclude_calendar", _text(job.skip_on)
    yield "run_window", job.run_window and quoted(job.run_window)
    for key in ("must_start", "must_complete"):
        if isinstance(limit := getattr(job.warn, key, None), dict):
            minutes = sorted((start + after) // _MINUTE for start, after in limit.items())
            yield f"{key}_times", quoted(", ".join(f"{each // 60:02}:{each % 60:02}" for each in minutes))
        elif limit is not None:
            yield f"{key}_times", f"+{limit // _MINUTE}"
    yield "timezone", job.zone


def _alarms(job: Job) -> _Maybe:
    for key, field in (("max_run_alarm", "longer_than"), ("min_run_alarm", "shorter_than")):
        if isinstance(limit := getattr(job.warn, field, None), timedelta):
            yield key, limit // _MINUTE
    yield "alarm_if_fail", int(job.alarm_if_fail)
    yield "alarm_if_terminated", int(job.alarm_if_terminated)
    if not job.mail:
        return
    first = job.mail[0]
    is_general = len(first.on) > 1 or first.on == ("failure",)
    yield "send_notification", "F" if is_general and "success" not in first.on else 1
    yield "notification_alarm_types", "ALL" if is_general and "warning" in first.on else None
    yield "notification_msg", first.message and quoted(first.message)
    suffixes = {occasion: f"_on_{suffix}" for suffix, occasion in alarms.OCCASIONS.items()}
    for mail in job.mail:
        for suffix in [""] if mail is first and is_general else [suffixes[on] for on in mail.on]:
            yield from ((f"notification_emailaddress{suffix}", _text(address)) for address in mail.to)


def _endings(job: Job) -> _Maybe:
    if len(job.success_codes) == 1 and job.success_codes[0][0] == 0 and job.success_codes[0][1] < 2**31:
        yield "max_exit_success", job.success_codes[0][1] or None
    else:
        yield "success_codes", _codes(job.success_codes)
    yield "fail_codes", _codes(job.fail_codes or ())
    yield "n_retrys", job.retry.tries and min(job.retry.tries - 1, 9_999)
    yield "term_run_time", job.terminate_after and job.terminate_after // _MINUTE


def _codes(codes: ExitCodes) -> str:
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in codes)


def _needs(job: Job) -> _Maybe:
    yield "priority", job.priority and (*needs.PRIORITY_STEPS, needs.PRIORITY_STEPS[-1] + 1)[100 - job.priority]
    yield "job_load", job.load or None
    requests = (
        f"({as_name(name)}, QUANTITY={str(amount).upper()}, FREE={_FREE[job.keep_resources.get(name)]})"
        for name, amount in job.resources.items()
    )
    yield "resources", " AND ".join(requests)


def _watch(watch: Watch, kind: str) -> _Maybe:
    yield "watch_file", as_value(watch.file)
    trigger = _TRIGGERS[watch.until] if watch.wait else "EXIST" if watch.until == "present" else "NOTEXIST"
    yield "watch_file_type", None if (kind, trigger) == ("FW", "CREATE") else trigger
    yield "watch_file_min_size", watch.min_size or None
    if watch.wait and watch.until != "gone":
        yield "watch_interval", int(watch.steady.total_seconds())
    for measure, amount in (
        ("DELTA", watch.by or None),
        ("PERCENT", watch.by_percent or None),
        ("SIZE", watch.max_size),
    ):
        if amount is not None and watch.until in ("grown", "shrunk"):
            yield from (("watch_file_change_type", measure), ("watch_file_change_value", amount))
            break
    yield "watch_file_recursive", 1 if watch.recursive else None
    yield "watch_file_owner", watch.owner and as_name(watch.owner)
    yield "watch_file_groupname", watch.group and as_name(watch.group)
