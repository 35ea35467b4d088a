"""Kept attributes as those see them who may not change them: only what is known to hold no password."""

import re
from typing import Any

from nightrun.model.channel_masks import HIDDEN
from nightrun.model.kept import kept_attributes

_HARMLESS = re.compile(
    r"owner|machine|timezone|job_type|status|priority|job_load|n_retrys|permission|shell|profile|resources|chk_files"
    r"|ulimit|std_(in|out|err)_file|(success|fail)_codes|max_exit_success|avg_runtime|term_run_time|auto_delete"
    r"|heartbeat_interval|(max|min)_run_alarm|must_(start|complete)_times|alarm_if_(fail|terminated)"
    r"|date_conditions|days_of_week|start_(times|mins)|run_window|(run|exclude)_calendar|continuous"
    r"|watch_(interval|no_change|file(_(min_size|type|recursive|change_type|change_value|owner|groupname))?)"
    r"|send_notification|notification_(id|msg|template|alarm_types|emailaddress(_on_[a-z]+)?)"
    r"|service_desk|svcdesk_(imp|pri|sev)|blob_file"
    r"|type|node_name|agent_name|opsys|port|factor|max_load|character_code|encryption_type|res_type|amount"
    r"|x(type|machine|port|manager|crypt_type)"
    r"|ftp_(server_(name|port)|(local|remote)_name|transfer_(type|direction)|use_ssl)|sp_name"
)
_FREE_TEXT = re.compile(r"command|sql_command|description|condition|box_(success|failure)|envvars")
"""Anybody who may read a job sees such text in its keys too."""
_SECRET_VALUE = re.compile(
    r"pass|pwd|secret|token|credential|crypt|auth|api.?key|identified\s+by|bearer|<auto_blobt>|[:/][^\s:/@]+@",
    re.IGNORECASE,
)


def hide_secrets(body: dict[str, Any]) -> dict[str, Any]:
    """In a definition as it is stored, which it changes and gives back."""
    for part in (body, *body.get("providers", {}).values()):
        if "jil" in part:
            part["jil"] = [f"{key}: {_shown(key, value)}" for key, value in kept_attributes(part["jil"])]
    return body


def _shown(key: str, value: str) -> str:
    is_harmless = _HARMLESS.fullmatch(key) or (_FREE_TEXT.fullmatch(key) and not _SECRET_VALUE.search(value))
    return value if is_harmless else HIDDEN
