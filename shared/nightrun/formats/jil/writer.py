"""Prints definitions as `autorep -q` does. Each is read back, so that what JIL cannot say is found and named."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta

from nightrun.formats.common.findings import singular
from nightrun.formats.common.selection import nested
from nightrun.formats.jil.attributes import alarms, converters, needs, times, values, watchers
from nightrun.formats.jil.attributes.table import FLAGS, FOR_OPERATORS, LABELS, STD_FILES, UNSUPPORTED
from nightrun.formats.jil.others import noun_and_name
from nightrun.formats.jil.read_back import WORD, differing, read_back, surely_says
from nightrun.formats.jil.spelling import as_assignment, as_name, as_value, quoted, spelling, written
from nightrun.model.capacity import Agent, Queue, Resource
from nightrun.model.channel_masks import HIDDEN
from nightrun.model.estate import Definitions
from nightrun.model.job import DEFAULT_AGENT, Job
from nightrun.model.kept import KeptStatement, kept_attributes
from nightrun.model.status import Status
from nightrun.model.values import ExitCodes, Frozen
from nightrun.model.warnings import FixedTime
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
    return _checked(name, job)[0]


def say_machine(name: str, machine: Agent | Queue) -> Said:
    said: list[tuple[str, object]]
    if isinstance(machine, Agent):
        said, members = [("type", "a"), ("max_load", machine.max_load)], {}
    else:
        said, members = [("type", "v"), ("description", _text(machine.description))], machine.providers
    kept = [each for each in kept_attributes(machine.jil) if each[0] != said[1][0]]
    attributes = _with(_given(iter(said)), kept)
    for member, provider in members.items():
        attributes += [("machine", member), *kept_attributes(provider.jil)]
    return "insert_machine", name, attributes


def say_other(key: str, statement: KeptStatement) -> Said:
    noun, name = noun_and_name(key)
    return f"insert_{noun}", name, kept_attributes(statement.jil)


def say_resource(name: str, resource: Resource) -> list[Said]:
    common = [("res_type", resource.kind[0].upper()), ("description", _text(resource.description))]
    amounts = [*resource.per_agent.items()] or [("", resource.amount or 0)]
    return [
        ("insert_resource", name, _given(iter([*common, ("machine", machine), ("amount", amount)])))
        for machine, amount in amounts
    ]


def type_of(job: Job) -> str:
    if job.unsupported and (foreign := re.fullmatch(r"job type (.+) is not supported", job.unsupported[0])):
        return as_name(foreign[1])
    if watch := job.watch:
        return "FW" if watch.trust_existing or (watch.min_size and watch.until == "present") else "FT"
    return "BOX" if job.is_box else "CMD"


def _given(attributes: _Maybe) -> Attributes:
    return [(key, str(value)) for key, value in attributes if value is not None and value != ""]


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
    yield "condition", job.condition
    yield "box_success", job.box_success
    yield "box_failure", job.box_failure
    yield "description", job.description and quoted(job.description)
    for attribute, key in FOR_OPERATORS.items():
        yield attribute, (text := getattr(job, key)) and quoted(text)
    for attribute, key in STD_FILES.items():
        if (path := getattr(job, key)) is not None:
            yield attribute, quoted(path or " ")
    yield from _alarms(job)
    yield "shell", job.shell
    yield "profile", job.profile and quoted(job.profile)
    for name, value in job.env.items():
        yield "envvars", as_assignment(name, value)
    if job.chk_files:
        yield "chk_files", _text(" ".join(f"{as_name(path)} {size}" for path, size in job.chk_files.items()))
    if job.ulimit:
        yield from (("ulimit", f'{letter}="{limits}"') for letter, limits in job.ulimit.items())
    yield from _endings(job)
    yield from _needs(job)
    yield from _watch(job.watch, type_of(job)) if job.watch else ()
    for key in FLAGS:
        if getattr(job, key):
            yield key, 1
    yield "status", job.initial_status
    for key, text in job.labels.items():
        if (key in LABELS and key != "permission") or (key in ("machine", "job_load") and job.is_box):
            yield key, _text(text)


def _times(job: Job) -> _Maybe:
    is_on = bool(job.schedule or job.skip_on or job.run_window or (job.is_box and job.zone))
    yield "date_conditions", int(is_on)
    if not is_on:
        for key, text in job.labels.items():
            if key in times.KEYS[1:]:
                yield key, quoted(text) if ":" in text and '"' not in text else _text(text)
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
    for key in ("must_start", "must_complete") if job.warn else ():
        if isinstance(limit := getattr(job.warn, key, None), dict):
            minutes = sorted((start + after) // _MINUTE for start, after in limit.items())
            yield f"{key}_times", quoted(", ".join(f"{each // 60:02}:{each % 60:02}" for each in minutes))
        elif isinstance(limit, FixedTime):
            yield f"nightrun_{key}", quoted(str(limit))
        elif limit is not None:
            yield f"{key}_times", f"+{limit // _MINUTE}"
    yield "timezone", job.zone


def _alarms(job: Job) -> _Maybe:
    for key, field in (("max_run_alarm", "longer_than"), ("min_run_alarm", "shorter_than")) if job.warn else ():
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
    were_listed = job.jil and any(line.startswith(("success_codes: ", "max_exit_success: ")) for line in job.jil)
    if converters.is_up_to_a_maximum(job.success_codes) and not were_listed:
        yield "max_exit_success", job.success_codes[0][1] or None
    else:
        yield "success_codes", _codes(job.success_codes)
    yield "fail_codes", _codes(job.fail_codes) if job.fail_codes else None
    yield "n_retrys", job.retry.tries and min(job.retry.tries - 1, 9_999)
    yield "term_run_time", job.terminate_after and job.terminate_after // _MINUTE
    yield "avg_runtime", job.expected_duration and max(round(job.expected_duration / _MINUTE), 1)


def _codes(codes: ExitCodes) -> str:
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in codes)


def _needs(job: Job) -> _Maybe:
    yield "priority", job.priority and (*needs.PRIORITY_STEPS, needs.PRIORITY_STEPS[-1] + 1)[100 - job.priority]
    yield "job_load", job.load or None
    if not job.resources:
        return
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


def _with(attributes: Attributes, kept: Attributes) -> Attributes:
    """Kept attributes take the place of those that the keys give."""
    waiting: dict[str, Attributes] = {}
    for each in kept:
        waiting.setdefault(each[0], []).append(each)
    replaced = set(waiting)
    if not replaced.isdisjoint(watchers.KEYS):
        replaced |= set(watchers.KEYS)
    if "send_notification" in replaced:
        replaced |= set(alarms.MAIL_KEYS)
    merged: Attributes = []
    for key, value in attributes:
        merged += waiting.pop(key, []) if key in replaced else [(key, value)]
    return merged + [each for rest in waiting.values() for each in rest]


def _checked(name: str, job: Job) -> tuple[Said, list[str]]:
    """Also gives the keys that JIL cannot say."""

    def read(attributes: Attributes) -> Frozen | None:
        return read_back("jobs", name, _statement(("insert_job", name, attributes)))

    own, kept = _given(_job(job)), kept_attributes(job.jil) if job.jil else []
    attributes = _with(own, kept) if kept else own
    if surely_says(name, job, attributes):
        return ("insert_job", name, attributes), []
    if lost := differing(job, read(attributes)):
        marks = [(UNSUPPORTED, quoted(reason)) for reason in job.unsupported]
        attributes = _with(own, _still_true(job, kept, lambda some: read(_with(own, some) + marks)))
        found_again = getattr(read(attributes), "unsupported", ())
        attributes += [mark for mark, reason in zip(marks, job.unsupported, strict=True) if reason not in found_again]
        lost = differing(job, read(attributes))
    if any(written(*each) is None for each in kept):
        lost.append("jil")
    return ("insert_job", name, attributes), lost


def _still_true(job: Job, kept: Attributes, read_with: Callable[[Attributes], Frozen | None]) -> Attributes:
    """The kept attributes that contradict no key. A key may have been changed since they were read."""
    groups: dict[str, Attributes] = {}
    for key, value in kept:
        is_watch = job.watch and (key == "job_type" or key in watchers.KEYS)
        groups.setdefault("watch" if is_watch else "mail" if key in alarms.MAIL_KEYS else key, []).append((key, value))
    if not groups:
        return []
    true: Attributes = []
    without = read_with([])
    for group in groups.values():
        back = read_with(true + group)
        if back and without and set(differing(job, back)).isdisjoint(differing(without, back)):
            true += group
    return true


KINDS = ("agents", "queues", "resources", "statements", "jobs")
LEFT_OUT = "JIL cannot say its"
LACKS = "# Lacks: "
_FOR_PEOPLE = frozenset({"description", "runbook", "notes", "labels", "monitor", "expected_duration"})
_AFTER_JOBS = ("insert_blob", "insert_monbro")
_ONLY_ALARMS = frozenset({*FOR_OPERATORS, *alarms.FIXED_TIMES})


def write_jil(definitions: Definitions, *, for_autosys: bool = False) -> str:
    """For AutoSys, it has no attribute of Nightrun's own, and begins with a list of what it lacks."""
    blocks, last, lacks = list[str](), list[str](), list[str]()
    for kind in KINDS[:-1]:
        for name, each in definitions.of_kind(kind).items():
            if kind == "statements":
                said = [say_other(name, each)]
            else:
                said = say_resource(name, each) if kind == "resources" else [say_machine(name, each)]
            text = "\n".join(map(_statement, said))
            lacks += _hidden(f"{singular(kind)} {name}", said[0][2])
            if kind == "statements":
                lost = [key for key, value in said[0][2] if written(key, value) is None]
            else:
                lost = differing(each, read_back(kind, name, text))
            if lost:
                is_left_out = kind != "statements" and not _FOR_PEOPLE.issuperset(lost)
                text = _note(lost) + ("# So it is left out.\n" if is_left_out else text)
                lacks.append(f"{singular(kind)} {name}: {', '.join(lost)}" + "; it is left out" * is_left_out)
            (last if said[0][0] in _AFTER_JOBS else blocks).append(_banner(name, "") + text)
    for name, depth in nested(definitions.jobs):
        job, indent = definitions.jobs[name], " " * depth
        text = _for_autosys(name, job, indent, lacks) if for_autosys else _insert_job(name, job, indent)
        blocks.append(_banner(name, indent) + text)
    if others := [kind for kind, named in definitions if named and kind not in KINDS]:
        last.append(f"\n# JIL has no {', '.join(others)}: `nightrun export` prints them as YAML.\n")
        lacks.append(f"all {', '.join(others)}")
    heading = "".join(f"{LACKS}{' '.join(each.split())}\n" for each in lacks) if for_autosys else ""
    return heading + "\n".join(blocks + last)


def _for_autosys(name: str, job: Job, indent: str, lacks: list[str]) -> str:
    """A job that would run wrongly without what it lacks is inserted on hold."""
    (verb, _, attributes), lost = _checked(name, job)
    lost += [values.text(value) for key, value in attributes if key == UNSUPPORTED]
    is_held = not _FOR_PEOPLE.issuperset(lost)
    lost += [key.removeprefix("nightrun_") for key, _ in attributes if key in _ONLY_ALARMS]
    attributes = [each for each in attributes if not each[0].startswith("nightrun_")]
    if not job.is_box and "machine" not in dict(attributes):
        attributes.append(("machine", DEFAULT_AGENT))
    if is_held := is_held and job.initial_status is not Status.ON_ICE:
        attributes = _with(attributes, [("status", Status.ON_HOLD.value)])
    if lost:
        lacks.append(f"job {name}: {', '.join(lost)}" + "; it is inserted ON_HOLD" * is_held)
    lacks += _hidden(f"job {name}", attributes)
    return _statement((verb, name, attributes), indent)


def _hidden(what: str, attributes: Attributes) -> list[str]:
    return [f"{what}: {key}, which only its editors may export" for key, value in attributes if value == HIDDEN]


def _insert_job(name: str, job: Job, indent: str) -> str:
    said, lost = _checked(name, job)
    verb, _, attributes = said
    text = _statement(said, indent)
    if not lost:
        return text
    if _FOR_PEOPLE.issuperset(lost):
        return _note(lost, indent) + text
    reason = UNSUPPORTED, quoted(f"{LEFT_OUT} {', '.join(lost)}")
    text = _statement((verb, name, [*attributes, reason]), indent)
    if read_back("jobs", name, text) is None:
        text = _statement((verb, name, [*(each for each in attributes if each[0] in ("job_type", "box_name")), reason]))
    return _note(lost, indent) + text


def _banner(name: str, indent: str) -> str:
    return f"\n{indent}/* ----------------- {name} ----------------- */ \n\n"


def _note(lost: list[str], indent: str = "") -> str:
    return f"{indent}# {LEFT_OUT} {', '.join(lost)}: `nightrun export` prints it whole, as YAML.\n"


def _statement(said: Said, indent: str = "") -> str:
    verb, name, attributes = said
    lines = [f"{indent}{verb}: {name if WORD.fullmatch(name) else written(verb, as_name(name)) or quoted(name)}"]
    for key, value in attributes:
        if key == "job_type" and verb == "insert_job":
            lines[0] += f"   job_type: {written(key, value)} "
        elif spelt := spelling(key, value):
            lines.append(f"{key}: {spelt[0]}")
    return f"\n{indent}".join(lines) + "\n"
