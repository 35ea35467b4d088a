"""AutoSys's events on jobs, and the verbs that they are here."""

VERBS = {
    "STARTJOB": "start",
    "FORCE_STARTJOB": "force-start",
    "KILLJOB": "kill",
    "DELETEJOB": "delete",
    "JOB_ON_HOLD": "hold",
    "JOB_OFF_HOLD": "off-hold",
    "JOB_ON_ICE": "ice",
    "JOB_OFF_ICE": "off-ice",
    "JOB_ON_NOEXEC": "noexec",
    "JOB_OFF_NOEXEC": "off-noexec",
    "CHANGE_STATUS": "set-status",
    "CHANGE_PRIORITY": "set-priority",
    "SEND_SIGNAL": "signal",
    "RELEASE_RESOURCE": "release",
    "COMMENT": "comment",
    "ALARM": "alarm",
}
_EVENTS = {verb: event for event, verb in VERBS.items()} | {"alarm": "*** ALARM ***"}


def in_a_report(verb: str) -> str:
    return f"[{_EVENTS.get(verb) or verb.upper().replace('-', '_')}]"
