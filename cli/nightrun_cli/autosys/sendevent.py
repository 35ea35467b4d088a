"""Turns an event into commands."""

import re
import shlex
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

from nightrun.errors import NightrunError, Refused, Unreachable, did_you_mean
from nightrun.model.status import SettableStatus
from nightrun_cli.api import Api
from nightrun_cli.autosys import choosing
from nightrun_cli.autosys.program import Flags, Program, Usage, moment, refuse

Fields = dict[str, Any]

_ON_JOBS = {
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
    "RELEASE_RESOURCE": "release",
}
_ON_MACHINES = {"MACH_ONLINE": "online", "MACH_OFFLINE": "offline"}
_EVENTS = (*_ON_JOBS, *_ON_MACHINES, "SET_GLOBAL")
_STATUSES = get_args(SettableStatus)
_NOT_TAKEN = re.compile(r"there is no (job|agent) named|(a job's|a viewer's|this|the) token|(it|the command) expired")
"""Refusals of the event itself. Any other is for a job's state, which AutoSys's caller never hears of."""


def _send(flags: Flags) -> int:
    if "F" in flags:
        refuse(flags, "EJBIGNsTUC", "-F")
        return _send_file(Path(flags["F"]))
    commands = _commands(flags)
    api, status = Api.current(), 0
    for fields in commands:
        reply = api.command(fields | ({"comment": flags["C"]} if "C" in flags else {}))
        if not reply["accepted"]:
            failed = fields["command"] == "delete" or _NOT_TAKEN.match(reply["message"])
            main.warn(reply["message"] if failed else f"the event changed nothing: {reply['message']}")
            status |= bool(failed)
    return status


def _commands(flags: Flags) -> list[Fields]:
    if not (event := flags.get("E", "").upper()):
        raise Usage("give -E with an event; see sendevent -h")
    if event not in _EVENTS:
        raise Usage(f"the event {event} is not supported{did_you_mean(event, _EVENTS)}")
    refuse(flags, "TU" * (event != "STARTJOB") + "s" * (event != "CHANGE_STATUS"), event)
    if event == "SET_GLOBAL":
        refuse(flags, "JBIN", event)
        name, equals, value = flags.get("G", "").partition("=")
        if not equals:
            raise Usage("SET_GLOBAL needs -G NAME=value")
        return [
            {"command": "unset", "name": name}
            if value == "DELETE"
            else {"command": "set", "name": name, "value": value}
        ]
    if event in _ON_MACHINES:
        refuse(flags, "JBIG", event)
        if "N" not in flags:
            raise Usage(f"{event} needs -N with a machine")
        return [{"command": "agent", "state": _ON_MACHINES[event], "name": flags["N"]}]
    refuse(flags, "GN", event)
    fields: Fields = {"command": _ON_JOBS[event]}
    if "T" in flags:
        fields["at"] = moment(flags, "T").isoformat()
    if event == "CHANGE_STATUS":
        if (status := flags.get("s", "").upper()) not in _STATUSES:
            raise Usage(f"CHANGE_STATUS needs -s with one of {', '.join(_STATUSES)}; any other is not supported")
        fields["status"] = status
    names = _jobs(flags)
    if "U" in flags:
        return _unbook(names, moment(flags, "T") if "T" in flags else None)
    if event == "DELETEJOB":
        return [fields | {"jobs": names, "force": True}]
    return [fields | {"job": name} for name in names]


def _unbook(names: list[str], at: datetime | None) -> list[Fields]:
    commands = [
        {"command": "cancel", "job": row["job"], "run": booking["run"]}
        for name in names
        for row in Api.current().get("jobs", pattern=name)
        for booking in row["booked"]
        if at in (None, datetime.fromisoformat(booking["at"]))
    ]
    if not commands:
        raise Refused(f"no start is booked{' for that time' if at else ''}")
    return commands


def _jobs(flags: Flags) -> list[str]:
    if "J" in flags:
        refuse(flags, "BI", "-J")
        if choosing.is_wild(flags["J"]):
            raise Usage("a pattern is not supported here: name one job, or use -B or -I")
        return [flags["J"]]
    if "B" not in flags and "I" not in flags:
        raise Usage("give -J with a job, -B with a group or -I with an application")
    if not (rows := choosing.jobs(Api.current(), flags)):
        raise Refused("no job has that group or application")
    return [row["job"] for row in rows]


def _send_file(path: Path) -> int:
    status = 0
    for number, line in enumerate(path.read_text("utf-8-sig", "surrogateescape").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            words = shlex.split(line)
            flags = main.flags(words[1:] if words[0] == "sendevent" else words)
            refuse(flags, "F", "-F")
            status |= _send(flags)
        except Unreachable as error:
            raise Unreachable(f"{path}:{number}: {error}") from None
        except (NightrunError, ValueError) as error:
            main.warn(f"{path}:{number}: {error}")
            status = 1
    return status


main: Program = Program(
    "sendevent",
    f"""sendevent -E EVENT [-J JOB | -B GROUP -I APPLICATION] [-s STATUS] [-G NAME=value] [-N MACHINE]
                 [-T "MM/DD/YYYY hh:mm"] [-U] [-C COMMENT]
       sendevent -F FILE
Events: {" ".join(_EVENTS)}""",
    "E:J:B:I:s:G:N:T:UC:F:P:S:",
    _send,
    {"-e": "-E", "-j": "-J", "-g": "-G", "-c": "-C"},
)
