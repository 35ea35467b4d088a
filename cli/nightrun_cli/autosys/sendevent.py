"""Turns an event into commands."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

from nightrun.errors import NightrunError, Refused, Unreachable, did_you_mean
from nightrun.model.sendevents import COMMANDS_ON_JOBS
from nightrun.model.signals import signal_name
from nightrun.model.status import SettableStatus
from nightrun_cli.api import Api
from nightrun_cli.autosys import choosing
from nightrun_cli.autosys.program import Flags, Program, Usage, moment, number, refuse

Fields = dict[str, Any]

_ON_MACHINES = {"MACH_ONLINE": "online", "MACH_OFFLINE": "offline"}
_EVENTS = (*COMMANDS_ON_JOBS, *_ON_MACHINES, "SET_GLOBAL")
_STATUSES = get_args(SettableStatus)
_OWN_FLAGS = {"s": "CHANGE_STATUS", "q": "CHANGE_PRIORITY", "k": "SEND_SIGNAL", "A": "ALARM", "G": "SET_GLOBAL"}


def _send(flags: Flags) -> int:
    if "F" in flags:
        refuse(flags, "EJBIGNsTUCqkA", "-F")
        return _send_file(Path(flags["F"]))
    commands = _commands(flags)
    if "U" in flags:
        commands = _cancellations(commands, moment(flags, "T") if "T" in flags else None)
    elif "T" in flags:
        at = {"at": moment(flags, "T").isoformat()}
        commands = [
            each | at if each["command"] == "start" else {"command": "defer", "action": each} | at for each in commands
        ]
    api, status = Api.current(), 0
    for fields in commands:
        reply = api.command(
            fields | ({"comment": flags["C"]} if "C" in flags and "text" not in fields.get("action", fields) else {})
        )
        if not reply["accepted"]:
            # AutoSys's caller never hears that an event did not suit the job's state.
            failed = reply["code"] != Refused.code or fields["command"] in ("delete", "defer") or "U" in flags
            main.warn(reply["message"] if failed else f"the event changed nothing: {reply['message']}")
            status |= failed
    return status


def _commands(flags: Flags) -> list[Fields]:
    if not (event := flags.get("E", "").upper()):
        raise Usage("give -E with an event; see sendevent -h")
    if event not in _EVENTS:
        raise Usage(f"the event {event} is not supported{did_you_mean(event, _EVENTS)}")
    refuse(flags, "".join(letter for letter, owner in _OWN_FLAGS.items() if owner != event), event)
    if event == "SET_GLOBAL":
        refuse(flags, "JBIN", event)
        name, equals, value = flags.get("G", "").partition("=")
        if not (equals or (name and "U" in flags)):
            raise Usage("SET_GLOBAL needs -G NAME=value")
        return [
            {"command": "unset", "name": name}
            if value == "DELETE"
            else {"command": "set", "name": name, "value": value}
        ]
    if event in _ON_MACHINES:
        refuse(flags, "JBI", event)
        if "N" not in flags:
            raise Usage(f"{event} needs -N with a machine")
        return [{"command": "agent", "state": _ON_MACHINES[event], "name": flags["N"]}]
    refuse(flags, "N", event)
    fields: Fields = {"command": COMMANDS_ON_JOBS[event]} | (
        {} if "U" in flags and "s" not in flags else _own_fields(event, flags)
    )
    if event in ("COMMENT", "ALARM") and flags.keys().isdisjoint("JBI"):
        return [fields]
    names = _jobs(flags)
    if event == "DELETEJOB":
        groups = [names] if flags.keys().isdisjoint("TU") else [[name] for name in names]
        return [fields | {"jobs": group, "force": True} for group in groups]
    return [fields | {"job": name} for name in names]


def _own_fields(event: str, flags: Flags) -> Fields:
    match event:
        case "CHANGE_STATUS":
            if (status := flags.get("s", "").upper()) not in _STATUSES:
                raise Usage(f"CHANGE_STATUS needs -s with one of {', '.join(_STATUSES)}; any other is not supported")
            return {"status": status}
        case "CHANGE_PRIORITY":
            from nightrun.formats.jil.attributes.needs import priority_for

            if (priority := number(flags, "q")) is None or priority < 0:
                raise Usage("CHANGE_PRIORITY needs -q with a priority of 0 or more")
            return {"priority": priority_for(priority)}
        case "SEND_SIGNAL":
            if not flags.get("k"):
                raise Usage("SEND_SIGNAL needs -k with a signal's number or name")
            try:
                return {"signals": [signal_name(word) for word in flags["k"].split(",")]}
            except ValueError as error:
                raise Usage(str(error)) from None
        case "COMMENT" | "ALARM":
            if not (text := ": ".join(filter(None, (flags.get("A"), flags.get("C"))))):
                raise Usage(f"{event} needs {'-A with an alarm, or ' * (event == 'ALARM')}-C with a text")
            return {"text": text}
    return {}


def _cancellations(events: list[Fields], at: datetime | None) -> list[Fields]:
    """Of the booked starts or deferred commands that are like these."""
    api, commands = Api.current(), []
    for event in events:
        job = event.get("job") or next(iter(event.get("jobs", ())), None)
        if event["command"] == "start":
            booked = (booking for row in api.get("jobs", pattern=job) for booking in row["booked"])
            found = [(each["at"], {"command": "cancel", "job": job, "run": each["run"]}) for each in booked]
        else:
            alike = (row for row in api.get("deferred", job=job) if row["job"] == job and _is_like(row, event))
            found = [(row["at"], {"command": "cancel-deferred", "number": row["number"]}) for row in alike]
        commands += [command for time, command in found if at in (None, datetime.fromisoformat(time))]
    if not commands:
        raise Refused(f"no such event is waiting{' for that time' if at else ''}")
    return commands


def _is_like(row: Fields, event: Fields) -> bool:
    verbs = ("set", "unset") if event["command"] == "set" and not event["value"] else (event["command"],)
    status = event.get("status") or event.get("state")
    return row["command"] in verbs and row["name"] == event.get("name") and status in (None, row["status"])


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
    for place, line in enumerate(path.read_text("utf-8-sig", "surrogateescape").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            words = shlex.split(line)
            flags = main.flags(words[1:] if words[0] == "sendevent" else words)
            refuse(flags, "F", "-F")
            status |= _send(flags)
        except Unreachable as error:
            raise Unreachable(f"{path}:{place}: {error}") from None
        except (NightrunError, ValueError) as error:
            main.warn(f"{path}:{place}: {error}")
            status = 1
    return status


main: Program = Program(
    "sendevent",
    f"""sendevent -E EVENT [-J JOB | -B GROUP -I APPLICATION] [-s STATUS] [-G NAME=value] [-N MACHINE]
                 [-T "MM/DD/YYYY hh:mm"] [-U] [-C COMMENT] [-q PRIORITY] [-k SIGNAL,...] [-A ALARM]
       sendevent -F FILE
Events: {" ".join(_EVENTS)}""",
    "E:J:B:I:s:G:N:T:UC:F:P:S:q:k:A:M:",
    _send,
    {"-e": "-E", "-j": "-J", "-g": "-G", "-c": "-C", "-K": "-k", "-u": "-U"},
)
