"""Every attribute of a job, and what becomes of it."""

from nightrun.formats.jil.attributes import alarms, converters, host, needs, times, values, watchers
from nightrun.formats.jil.attributes.converters import Rule, cannot_run, field, runs_without

UNSUPPORTED = "nightrun_unsupported"
"""Not AutoSys's: with it, an export keeps a job from starting that would run wrongly."""
FOR_OPERATORS = {"nightrun_runbook": "runbook", "nightrun_notes": "notes"}
"""Not AutoSys's either."""
LABELS = ("group", "application", "permission", "job_class", "elevated", "interactive")
FLAGS = ("box_terminator", "job_terminator", "auto_hold")
"""Off by default, and named like their keys. They are read and written with no further code."""
STD_FILES = {"std_in_file": "stdin", "std_out_file": "stdout", "std_err_file": "stderr"}
_NOT_SENT = ("notification_template", "notification_id", "service_desk")
_SERVICE_DESK = tuple(f"svcdesk_{what}" for what in ("attr", "desc", "imp", "pri", "sev"))

RULES: dict[str, Rule] = {
    "box_name": field("box", values.name),
    "description": field("description"),
    **{attribute: field(key) for attribute, key in FOR_OPERATORS.items()},
    "condition": converters.condition,
    "box_success": converters.condition,
    "box_failure": converters.condition,
    "status": converters.status,
    "command": field("command"),
    "machine": converters.machine,
    "owner": converters.owner,
    "profile": field("profile"),
    "envvars": converters.envvars,
    "shell": converters.shell,
    **{attribute: converters.std_file(key) for attribute, key in STD_FILES.items()},
    "max_exit_success": converters.max_exit_success,
    "success_codes": converters.success_codes,
    "fail_codes": field("fail_codes"),
    "n_retrys": converters.n_retrys,
    "avg_runtime": converters.avg_runtime,
    "term_run_time": converters.term_run_time,
    **{key: field(key, values.flag) for key in (*FLAGS, "alarm_if_fail", "alarm_if_terminated")},
    **dict.fromkeys(LABELS, converters.label),
    UNSUPPORTED: lambda draft, pair: draft.cannot_run(values.text(pair.value)),
    "resources": needs.resources,
    "chk_files": host.chk_files,
    "ulimit": host.ulimit,
    "blob_input": cannot_run("the job would get no input"),
    "blob_file": cannot_run("the job would get no input"),
    "max_run_alarm": alarms.run_alarm("longer_than"),
    "min_run_alarm": alarms.run_alarm("shorter_than"),
    **dict.fromkeys(alarms.FIXED_TIMES, alarms.fixed_time),
    "heartbeat_interval": runs_without("no heartbeat is expected of it", values.number),
    "priority": needs.priority,
    "job_load": needs.job_load,
    "auto_delete": runs_without("is not deleted afterwards"),
    **dict.fromkeys((*_NOT_SENT, *_SERVICE_DESK), runs_without("this has no effect on its messages")),
}

REPEATABLE = frozenset({"envvars", "ulimit", UNSUPPORTED, *alarms.ADDRESS_KEYS})
JOB_KEYS = frozenset({"job_type", *RULES, *alarms.MAIL_KEYS, *times.KEYS, *watchers.KEYS})
