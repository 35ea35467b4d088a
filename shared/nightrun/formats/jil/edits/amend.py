"""What a statement does to definitions that are loaded already.

They are said as JIL, and read with the statement and without it. Only the difference is laid over them, so what JIL
cannot say stays as it is.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from nightrun.errors import Refused
from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.source import Place
from nightrun.formats.common.support import unmarked
from nightrun.formats.common.validation import validate
from nightrun.formats.jil.attributes import alarms, times, values
from nightrun.formats.jil.attributes.table import STD_FILES, UNSUPPORTED
from nightrun.formats.jil.jobs import job_type
from nightrun.formats.jil.pairs import Pair, Statement
from nightrun.formats.jil.reader import JilReader
from nightrun.formats.jil.spelling import SOURCE, as_name
from nightrun.formats.jil.writer import LEFT_OUT, Said, say_job, type_of
from nightrun.model.estate import Definitions
from nightrun.model.job import Job
from nightrun.model.times.schedule import TRIGGERS
from nightrun.model.values import Frozen

_LOADED = Place(SOURCE)
_SAME_AS = {
    "watch_no_change": "watch_interval",
    **alarms.FIXED_TIMES,
    **{times: fixed for fixed, times in alarms.FIXED_TIMES.items()},
}
"""Attributes that a loaded job says with another."""
_REASONS = {
    "machine": "choosing the machine",
    "owner": "a Windows account",
    "shell": "the shell",
    "timezone": "the POSIX time zone",
    "resources": "a real resource",
    "n_retrys": "retrying a whole box",
    **{key: f"a blob as {key}" for key in STD_FILES},
}
"""How the reason begins for which an attribute made a job unsupported, if not with its key."""


def played(
    loaded: Sequence[Said], statement: Statement | None, warnings: list[str], told: Collection[str] = ()
) -> Definitions:
    """Raises Refused. `told` are the codes of warnings that have been given already."""
    reader = JilReader(findings := Findings())
    with suppress(Enough):
        for verb, name, attributes in loaded:
            reader.play(Statement(Pair(verb, as_name(name), _LOADED), [Pair(*each, _LOADED) for each in attributes]))
        if statement:
            reader.play(statement)
        reader.finish()
    problems = findings.problems()
    if errors := [(f"line {p.line}: " if p.line else "") + p.message for p in problems if p.severity == "error"]:
        raise Refused("; ".join(errors))
    warnings += [p.message for p in problems if p.line and p.severity == "warning" and p.code not in told]
    return findings.load(()).definitions


def amended_job(name: str, job: Job, statement: Statement, warnings: list[str], told: Collection[str] = ()) -> Job:
    for pair in statement.pairs:
        with suppress(ValueError):
            if pair.key == "job_type" and job_type(pair.value).replace("FT", "FW") != type_of(job).replace("FT", "FW"):
                raise Refused(f"the type of {name} stays {type_of(job)} for good")
    pairs = [p for p in statement.pairs if p.key != "job_type" and not (p.key == UNSUPPORTED and LEFT_OUT in p.value)]
    given = {pair.key for pair in pairs}
    verb, _, attributes = said = say_job(name, unmarked(job))
    before = played([said], None, []).jobs[name]
    if given & (set(times.KEYS) - {"timezone"}) and _when(before) != _when(job):
        raise Refused(f"JIL cannot say the schedule of {name}: change it in YAML")
    if given & set(alarms.MAIL_KEYS) and before.mail != job.mail:
        raise Refused(f"JIL cannot say the mail of {name}: change it in YAML")
    displaced = {_SAME_AS.get(key) for key in given}
    clears_codes = any(pair.key == "success_codes" and not values.text(pair.value) for pair in pairs)
    if clears_codes and "success_codes" not in dict(attributes):
        displaced.add("max_exit_success")  # The job says its codes with this.
    mended = tuple(f'"{_REASONS.get(key, key)} ' for key in given)
    kept = [(k, v) for k, v in attributes if k not in displaced and not (k == UNSUPPORTED and v.startswith(mended))]
    update = Statement(Pair("update_job", as_name(name), statement.head.place), pairs)
    after = played([(verb, name, kept)], update, warnings, told).jobs[name]
    if before.schedule and not after.schedule:
        job = job.model_copy(update={"schedule": before.schedule})
    if before.retry != after.retry:
        job = job.model_copy(update={"retry": job.retry.model_copy(update={"tries": before.retry.tries})})
    changed: Job = laid_over("jobs", job, before, after)
    return changed if changed.jil == after.jil else changed.model_copy(update={"jil": after.jil})


def laid_over(kind: str, loaded: Frozen, before: Frozen, after: Frozen) -> Any:
    body = _merged(*(each.model_dump(mode="json", exclude_defaults=True) for each in (loaded, before, after)))
    definition, flaws = validate(kind, body)
    if flaws:
        raise Refused("; ".join(flaw.message for flaw in flaws))
    return definition


def _merged(loaded: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    merged = dict(loaded)
    for key in before | after:
        own, old, new = loaded.get(key), before.get(key), after.get(key)
        if old == new:
            continue
        if isinstance(own, dict) and isinstance(old or {}, dict) and isinstance(new or {}, dict):
            new = _merged(own, old or {}, new or {}) or new
        if new is None:
            merged.pop(key, None)
        else:
            merged[key] = new
    return merged


def _when(job: Job) -> list[object]:
    return [getattr(job.schedule, key, None) for key in (*TRIGGERS, "calendar")]
