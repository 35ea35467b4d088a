"""The command that each of `sendevent`'s events on a job stands for."""

COMMANDS_ON_JOBS = {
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
