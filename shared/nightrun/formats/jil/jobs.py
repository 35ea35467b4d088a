"""Turns a job's attributes, once no statement can change them, into its definition."""

from contextlib import suppress
from functools import lru_cache

from nightrun.errors import did_you_mean
from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.support import with_unsupported_marked
from nightrun.formats.common.validation import define, warn_of_lookalikes
from nightrun.formats.jil.attributes import alarms, values, watchers
from nightrun.formats.jil.attributes.draft import Draft
from nightrun.formats.jil.attributes.table import JOB_KEYS, REPEATABLE, RULES
from nightrun.formats.jil.attributes.times import DEADLINES, apply_times
from nightrun.formats.jil.keywords import KEYWORDS, is_slip
from nightrun.formats.jil.pairs import Pair, Statement
from nightrun.model.job import FILE, Job, keys_with
from nightrun.model.kept import kept_lines
from nightrun.model.watch import Watch

_TEXTS = ("command", "env", *keys_with(FILE))
_OF_WATCHERS = frozenset(watchers.KEYS)
_ALIASES = {"C": "CMD", "B": "BOX", "F": "FW"}
_MISTYPED = {
    **dict.fromkeys(("COMMAND", "CDM", "MCD", "CM", "CMDD", "CMMD", "COMD"), "CMD"),
    **dict.fromkeys(("BXO", "OBX", "BO", "BX", "BOXX"), "BOX"),
}


@lru_cache(maxsize=64)
def job_type(value: str) -> str:
    word = values.name(value).upper()
    if word in _MISTYPED:
        raise ValueError(f"{value} is not a job type; did you mean {_MISTYPED[word]}?")
    return _ALIASES.get(word, word)


def check_update(name: str, statement: Statement, findings: Findings) -> None:
    """Reports the faults of an `update_job` that are faults whatever the job is like."""
    draft = Draft(name, statement.head.place, Findings())
    draft.assign([pair for pair in statement.pairs if pair.key not in DEADLINES])
    with suppress(Enough):
        define_job(draft, incomplete=True)
    for problem in draft.findings.problems():
        if problem.severity == "error" and problem.code in ("unknown-key", "bad-value", "bad-condition"):
            findings.error(draft.place._replace(line=problem.line), problem.code, problem.message)
    _check_texts(draft, findings)


def _check_texts(draft: Draft, findings: Findings) -> None:
    """They are only part of a job, so they are put into one that is not validated."""
    texts = {key: value for key, value in draft.fields.items() if key in _TEXTS}
    if pair := draft.pair("watch_file"):
        draft.set("watch", Watch.model_construct(file=values.text(pair.value)), pair)
        texts["watch"] = draft.fields["watch"]
    job = with_unsupported_marked(Job.model_construct(**texts))
    warn_of_lookalikes(findings, draft.name, job, draft.locate)
    for reason in job.unsupported:
        findings.warning(draft.place, "unsupported", f"job {draft.name}: {reason}; starting it will fail")


def define_job(draft: Draft, *, incomplete: bool = False) -> None:
    fill_fields(draft)
    define(draft.findings, "jobs", draft.name, draft.fields, draft.locate, incomplete=incomplete or draft.faulty)


def fill_fields(draft: Draft) -> None:
    kind = draft.parsed("job_type", job_type) or ("unknown" if draft.faulty else "CMD")
    foreign = kind not in ("CMD", "BOX", *watchers.TYPES)
    if kind == "BOX":
        draft.fields["type"] = "box"
    elif foreign:
        draft.cannot_run(f"job type {kind} is not supported")
    if not (JOB_KEYS.issuperset(draft.pairs) and JOB_KEYS.issuperset(draft.empty)):
        _report_unknown(draft, foreign=foreign)
    for key, pairs in draft.pairs.items():
        if key in _OF_WATCHERS and kind in ("CMD", "BOX"):
            draft.error(pairs[0], "conflict", f"belongs to a file watcher, and this is a {kind} job")
        elif key == "command" and kind in watchers.TYPES:
            draft.kept.add(key)
            draft.warn(pairs[0], "unsupported", "a file watcher runs no command: this one has no effect")
        elif key in JOB_KEYS:
            if len(pairs) > 1 and key not in REPEATABLE:
                pairs = [_last_of(draft, pairs)]
            for pair in pairs if key in RULES else ():
                try:
                    RULES[key](draft, pair)
                except ValueError as error:
                    draft.bad_value(pair, error)
    if kind in watchers.TYPES:
        watchers.apply_watch(draft, kind)
    apply_times(draft)
    alarms.apply_mail(draft)
    if foreign or kind in watchers.TYPES:
        draft.kept.update(key for key in draft.pairs if key not in JOB_KEYS or key in watchers.KEYS)
        if kind in watchers.TYPES or draft.parsed("job_type", values.name) != kind:
            draft.kept.add("job_type")
    if draft.kept:
        _keep(draft)
    if reasons := draft.fields.get("unsupported"):
        reasons[foreign:] = sorted(reasons[foreign:])  # The order of the attributes makes no difference.


def _report_unknown(draft: Draft, *, foreign: bool) -> None:
    for key, pair in (draft.empty | {key: pairs[0] for key, pairs in draft.pairs.items()}).items():
        if key not in JOB_KEYS and (not foreign or is_slip(key)):
            draft.error(pair, "unknown-key", f"unknown attribute{did_you_mean(key, KEYWORDS)}")


def _keep(draft: Draft) -> None:
    kept = [
        (key, pair.value)
        for key in draft.kept
        for pair in draft.pairs.get(key, [])[-1 if key in JOB_KEYS and key not in REPEATABLE else 0 :]
    ]
    if kept:
        draft.fields["jil"] = kept_lines(kept)


def _last_of(draft: Draft, pairs: list[Pair]) -> Pair:
    *earlier, last = pairs
    if differing := next((pair for pair in earlier if pair.value != last.value), None):
        draft.warn(last, "repeated-key", f"this {last.key} replaces the one on line {differing.place.line}")
    return last
