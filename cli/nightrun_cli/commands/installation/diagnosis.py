"""What the API's vital signs say is wrong, and what to do about it."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from nightrun.errors import NightrunError, Unreachable
from nightrun.findings import Finding, fault, ok, or_ok, warning
from nightrun.health import Row, agents, channels, forecaster, kafka, lag, services
from nightrun.messages.agent import FIRST_VERSION
from nightrun_cli.api import Api, tls_context
from nightrun_cli.commands.pausing import signed
from nightrun_cli.display.output import counted
from nightrun_infra.doctor.tls_checks import check_certificate

_SKEWED = 5.0
_ON_THE_ROUND_TRIP = ("gateway", "dependencies", "locks", "calendar")
_SET_CLOCKS = "Keep each host's clock by NTP."


def check_api(api: Api) -> Iterator[Finding]:
    try:
        before, vitals, after = datetime.now(UTC), api.get("vitals"), datetime.now(UTC)
        yield ok("gateway", f"{api.url} answers")
        if api.url.startswith("https:"):
            yield check_certificate(api.url, tls_context())
        yield from services(vitals)
        yield from kafka(vitals)
        yield from forecaster(vitals)
        if all(row["active"] for row in vitals["services"] if row["service"] in _ON_THE_ROUND_TRIP):
            yield _round_trip(api)
        yield from lag(vitals)
        yield from agents(vitals)
        yield from versions(vitals)
        yield from clocks(vitals, before, after)
        yield from dead_letters(vitals)
        yield from channels(vitals)
        yield _pause(api.get("pause")["paused"])
        yield from _calendars(api.get("calendars"))
        yield from _folders(api.get("folders", errors_only=True))
        yield from (Finding(**row) for row in api.get("sign-on"))
    except Unreachable as error:
        cure = "Check the address, that a gateway runs and reaches PostgreSQL, and that gateway's log."
        yield fault("gateway", str(error).removesuffix(" Run `nightrun up`.").removesuffix("."), cure)
    except NightrunError as error:
        yield fault("gateway", str(error), "Check NIGHTRUN_URL and NIGHTRUN_TOKEN. A viewer's token is enough.")
    except ValueError:
        yield fault("gateway", f"what answers at {api.url} is not Nightrun", "Check NIGHTRUN_URL.")


def _round_trip(api: Api) -> Finding:
    began = time.monotonic()
    try:
        reply = api.post("ping", {})
    except Unreachable as error:
        stuck = sorted({link["receiver"] for link in api.get("vitals")["links"] if link["unacknowledged"]})
        where = " and ".join(stuck) or "the deciding gateway"
        cure = f"Check that Kafka is up, and read the log of {where}. Restarting a service disturbs no job."
        return fault("round trip", f"{error}: messages wait for {where}", cure)
    if not reply["accepted"]:
        return fault("round trip", reply["message"], "Read the logs of the gateway and dependencies.")
    return ok("round trip", f"{reply['message']} in {(time.monotonic() - began) * 1000:,.0f} ms")


def versions(vitals: Row) -> list[Finding]:
    own = vitals.get("version", FIRST_VERSION)
    others = (
        warning(
            "versions",
            f"agent {row['agent']} has Nightrun {row['version']}, and the scheduler has {own}",
            "Upgrade the older one, and restart it. A job that needs what its agent lacks fails to start.",
        )
        for row in vitals["agents"]
        if row.get("version") not in (None, own)
    )
    return or_ok("versions", f"the scheduler and its agents have Nightrun {own}", others)


def clocks(vitals: Row, before: datetime, after: datetime) -> list[Finding]:
    """PostgreSQL read its clock between the two times, which are by this host's."""
    now = datetime.fromisoformat(vitals["now"])
    leads = [
        ("this host", "PostgreSQL's", (min(max(now, before), after) - now).total_seconds()),
        ("the gateway", "PostgreSQL's", vitals["gateway_ahead"]),
        *((f"agent {row['agent']}", "the scheduler's", row["clock_ahead"] or 0) for row in vitals["agents"]),
    ]
    skewed = (
        warning(
            "clocks",
            f"the clock of {name} seems {abs(lead):,.0f} s {'ahead of' if lead > 0 else 'behind'} {other}",
            _SET_CLOCKS,
        )
        for name, other, lead in leads
        if abs(lead) > _SKEWED
    )
    return or_ok("clocks", f"none is seen to differ by over {_SKEWED:.0f} s", skewed)


def dead_letters(vitals: Row) -> list[Finding]:
    found = [
        warning(
            "dead letters",
            f"{row['service']} set {counted(row['dead_letters'], 'message')} aside in the last day",
            f"Read {row['service']}.dead_letters, and check the jobs it names. It is a fault in Nightrun: report it.",
        )
        for row in vitals["services"]
        if row["dead_letters"]
    ]
    if junk := vitals["junk_commands"]:
        message = f"{counted(junk, 'record')} on nightrun.commands could not be answered in the last day"
        found.append(warning("dead letters", message, "Read gateway.junk, and mend the program that wrote there."))
    return or_ok("dead letters", "none in the last day", found)


def _pause(paused: Row | None) -> Finding:
    if paused:
        return warning("pause", f"no job starts: it was paused {signed(paused)}", "`nightrun resume` ends that.")
    return ok("pause", "not paused")


def _calendars(rows: list[Row]) -> list[Finding]:
    notices = dict.fromkeys(notice for row in rows for notice in row["warnings"])
    ending = (warning("calendars", notice, "Mend its file, and apply it.") for notice in notices)
    return or_ok("calendars", "none runs out soon", ending)


def _folders(rows: list[Row]) -> list[Finding]:
    faulty = (
        fault("folders", f"{row['folder']} has {counted(len(row['problems']), 'error')}", "See `nightrun folders`.")
        for row in rows
    )
    return or_ok("folders", "no watched folder has an error", faulty)
