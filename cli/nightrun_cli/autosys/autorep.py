"""Reports on jobs, globals, machines and resources."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nightrun.errors import Refused
from nightrun_cli.api import Api
from nightrun_cli.autosys import choosing, job_history, job_report, statuses
from nightrun_cli.autosys.layout import clock, heading, row
from nightrun_cli.autosys.program import Flags, Program, Usage, number, one_of, refuse

if TYPE_CHECKING:
    from nightrun.reports.as_json import AgentReport, GlobalReport, QueueReport, ResourceReport


_GLOBALS = {"Global Name": 27, "Value": 27, "Last Changed": 20}
_MACHINES = {"Machine Name": 35, "Max Load": 10, "Current Load": 12, "Factor": 7, "O/S": 11, "Status": 6}
_RESOURCES = {"Resource Name": 35, "Type": 4, "Machine": 20, "Defined": 10, "Available": 10}
_HOLDERS = {"": 1, "Job Name": 64, "Run": 10, "Amount": 10}
_STATES = {"online": "Online", "offline": "Offline", "silent": "Missing", "absent": "Missing"}
_QUEUED = ("QUE_WAIT", "RESWAIT", "PEND_MACH")
_BANNER = re.compile(r"\n[ \t]*/\* -{17} (.*) -{17} \*/")


def _report(flags: Flags) -> None:
    form = one_of(flags, "sdqo", "s")
    if "G" in flags:
        refuse(flags, "JBIMVQdqorL", "-G")
        lines = _globals(Api.current(), flags["G"])
    elif "M" in flags:
        refuse(flags, "JBIVQdqorL", "-M")
        lines = _machines(Api.current(), flags["M"])
    elif "V" in flags:
        refuse(flags, "JBIQqorL", "-V")
        lines = _resources(Api.current(), flags["V"], in_detail=form == "d")
    elif form in "qo":
        refuse(flags, "rQ", f"-{form}")
        print((_definitions if form == "q" else _overrides)(Api.current(), flags), end="")
        return
    else:
        lines = _jobs(Api.current(), flags, in_detail=form == "d")
    print("\n".join(lines))


def _jobs(api: Api, flags: Flags, *, in_detail: bool) -> Iterator[str]:
    if "Q" in flags:
        refuse(flags, "r", "-Q")
        wanted = [flags["Q"].upper()] if flags["Q"].upper() in _QUEUED else _QUEUED
        flags = {"J": flags["Q"] if wanted is _QUEUED else "ALL"} | flags
        tree = [(0, job) for _, job in choosing.tree(api, flags) if statuses.nearest(job["status"]) in wanted]
    else:
        tree = choosing.tree(api, flags)
    if run := number(flags, "r"):
        jobs = job_history.earlier(api, tree, run, number(flags, "L"), in_detail=in_detail)
    else:
        jobs = job_history.current(api, tree, in_detail=in_detail)
    if "t" in flags:
        zones = api.get("job/zones", pattern=choosing.glob(flags.get("J", "ALL")))
        jobs = (job._replace(zone=zones.get(job.job)) for job in jobs)
    return job_report.lines(jobs, narrow="n" in flags)


def _overrides(api: Api, flags: Flags) -> str:
    if number(flags, "o"):
        raise Usage("an override other than the pending one, -o 0, is not supported: see `nightrun audit`")
    names = [job["job"] for _, job in choosing.tree(api, flags) if job["override"]]
    return "".join("\n" + api.get_bytes("job/override", job=name)[0].decode() for name in names)


def _definitions(api: Api, flags: Flags) -> str:
    if flags.get("J") == "ALL" and flags.keys().isdisjoint("BIL") and api.get("whoami")["role"]:
        # Nothing is left out for a role over the whole installation, so the jobs need not be listed first.
        return api.get_bytes("export", format="jil", pattern="*")[0].decode()
    found = choosing.tree(api, flags)
    names = [job["job"] for _, job in found]
    if not names:
        return ""
    pattern = choosing.glob(names[0]) if all(depth for depth, _ in found[1:]) else "*"
    text = api.get_bytes("export", format="jil", pattern=pattern)[0].decode()
    banners = list(_BANNER.finditer(text))
    ends = [banner.start() + 1 for banner in banners[1:]] + [len(text)]
    parts = {banner[1]: text[banner.start() + 1 : end] for banner, end in zip(banners, ends, strict=False)}
    if missing := [name for name in names if name not in parts]:
        readable = api.get("definitions", kind="jobs").get("jobs", {})
        if unwritten := next((name for name in missing if name in readable), None):
            raise Refused(f"{unwritten} cannot be written as JIL: use `nightrun export`")
        if len(missing) == len(names):
            raise Refused(f"{missing[0]} is not your team's, so this token may not read its definition")
    left_out = f"/* Jobs that are not your team's are left out: {len(missing)} */\n" if missing else ""
    return "\n" + "".join(parts.get(name, "") for name in names) + left_out


def _globals(api: Api, name: str) -> Iterator[str]:
    yield heading(_GLOBALS)
    rows: list[GlobalReport] = api.get("globals")
    for found in choosing.named(rows, "name", name, "global"):
        yield row(_GLOBALS, found["name"], found["value"], clock(found["set_at"]))


def _machines(api: Api, name: str) -> Iterator[str]:
    yield heading(_MACHINES)
    agents: list[AgentReport] = api.get("agents")
    queues: list[QueueReport] = api.get("queues")
    pools = {queue["queue"]: list(queue["providers"]) for queue in queues if queue["providers"]}
    own = {agent["agent"]: agent for agent in agents}
    aliases = {
        alias.casefold(): agent
        for agent in agents
        for alias in (agent["agent"], *agent["answers_to"])
        if agent["version"]
    }
    for found in choosing.named([{"name": each} for each in own | pools], "name", name, "machine"):
        if (machine := found["name"]) not in pools:
            yield _machine(machine, own[machine])
        for member in pools.get(machine, ()):
            yield _machine(f"{machine}.{member}", aliases.get(member.casefold()) or aliases.get("*") or own.get(member))


def _machine(name: str, agent: AgentReport | None) -> str:
    most, load, state = (agent["max_load"], agent["load"], agent["state"]) if agent else (None, 0, "absent")
    return row(_MACHINES, name, "---" if most is None else most, load, "1.00", "Sys Agent", _STATES[state])


def _resources(api: Api, name: str, *, in_detail: bool) -> Iterator[str]:
    yield heading(_RESOURCES)
    rows: list[ResourceReport] = [found for found in api.get("resources") if found["defined"]]
    for found in choosing.named(rows, "resource", name, "resource"):
        kind, amount = (found["kind"] or "")[:1].upper(), found["amount"] or 0
        yield row(
            _RESOURCES, found["resource"], kind, ",".join(found["agents"]) or "---", amount, amount - found["used"]
        )
        if in_detail and found["holders"]:
            yield heading(_HOLDERS)
            yield from (
                row(_HOLDERS, "", each["job"], each["run"] or "kept", each["amount"]) for each in found["holders"]
            )
            yield ""


main = Program(
    "autorep",
    """autorep -J JOB|ALL [-B GROUP] [-I APPLICATION] [-s | -d | -q | -o 0] [-r RUN] [-L DEPTH] [-n] [-t] [-w]
       autorep -Q [JOB|ALL|QUE_WAIT|RESWAIT|PEND_MACH]
       autorep -G GLOBAL|ALL
       autorep -M MACHINE|POOL|ALL
       autorep -V RESOURCE|ALL [-d]""",
    "J:B:I:G:M:V:Q:sdqo:r:L:wnt",
    _report,
    {"-j": "-J", "-m": "-M", "-g": "-G", "-R": "-r", "-l": "-L"},
    {"Q": "ALL", "o": "0"},
)
