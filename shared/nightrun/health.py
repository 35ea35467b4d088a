"""The checks that `nightrun doctor` and the console share. They take the JSON of `GET vitals`, of any release."""

from typing import Any

from nightrun.findings import Finding, fault, or_ok, warning
from nightrun.wording import counted

Row = dict[str, Any]

_LATE = 60.0
_STUCK = 20.0


def services(vitals: Row) -> list[Finding]:
    found = []
    for row in vitals["services"]:
        name = row["service"]
        if not row["active"]:
            cure = f"Start it, or read its log: `nightrun serve {name}`."
            found.append(fault("services", f"no instance of {name} is active", cure))
        elif row.get("frozen"):
            cure = f"Read the log of {name}, and restart it. Restarting a service disturbs no job."
            found.append(fault("services", f"{name} is hung, and no standby has taken over", cure))
    standbys = counted(sum(row["standbys"] for row in vitals["services"]), "standby")
    return or_ok("services", f"each has an active instance, with {standbys} in all", found)


def kafka(vitals: Row) -> list[Finding]:
    if vitals.get("kafka_answers", True):
        return []
    message = "Kafka does not answer the gateway, so the services may not hear each other"
    return [fault("kafka", message, "Check that Kafka is up, and read its log.")]


def forecaster(vitals: Row) -> list[Finding]:
    if vitals.get("forecaster_answers", True):
        return []
    message = "the forecaster does not answer, so deadlines are not kept current, and why and previews have to wait"
    return [warning("forecaster", message, "It is busy after a large change. If this lasts, restart the gateway.")]


def lag(vitals: Row) -> list[Finding]:
    delays = [(row["service"], "a timer", row["timer_seconds"], _LATE) for row in vitals["services"]]
    delays.append(("notifier", "an event", vitals["unnotified_seconds"], _LATE))
    delays.append(("dependencies", "a command", vitals["command_seconds"], _LATE))
    delays += [(name, "a message", seconds, _STUCK) for name, seconds in vitals.get("stuck_seconds", {}).items()]
    late = (
        fault("lag", f"{what} has waited {seconds:,.0f} s for {name}", f"Read the log of {name}, and check its load.")
        for name, what, seconds, limit in delays
        if seconds > limit
    )
    return or_ok("lag", f"no timer, event or command is over {_LATE:.0f} s late", late)


def agents(vitals: Row) -> list[Finding]:
    found = []
    for row in vitals["agents"]:
        name = row["agent"]
        if row["state"] == "silent":
            cure = f"Start its executor, and see that it reaches Kafka. To retire it: `nightrun agent remove {name}`."
            found.append(fault("agents", f"{name} is silent, with {counted(row['running'], 'run')} on it", cure))
        elif row["state"] == "absent":
            cure = f"Start an executor with the variables of `nightrun add-agent {name}`."
            found.append(warning("agents", f"{name} is defined, and has never been heard", cure))
    if not (online := sum(row["state"] == "online" for row in vitals["agents"])):
        found.append(fault("agents", "no agent is online, so no job can run", "See `nightrun agents`."))
    return or_ok("agents", f"{online:,} online, and none silent", found)


def channels(vitals: Row) -> list[Finding]:
    failing = (
        (fault if row["backlog"] else warning)(
            "channels",
            f"{row['channel']} failed at its latest try, and has a backlog of {row['backlog']:,}",
            "`nightrun channels` shows the error. Mend the server, or the channel's definition.",
        )
        for row in vitals["channels"]
        if row["failing"]
    )
    return or_ok("channels", "none is failing", failing)
