"""Reports on jobs, globals and machines."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

from nightrun.errors import Refused
from nightrun_cli.api import Api
from nightrun_cli.autosys import choosing, statuses
from nightrun_cli.autosys.layout import clock, heading, row
from nightrun_cli.autosys.program import Flags, Program, number, one_of, refuse
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun.reports.as_json import AgentReport, GlobalReport, JobReport, RunReport, RunWithTries, TryReport


_SUMMARY = {"Job Name": 64, "Last Start": 20, "Last End": 20, "ST/Ex": 5, "Run/Ntry": 8, "Pri/Xit": 7}
_GLOBALS = {"Global Name": 27, "Value": 27, "Last Changed": 20}
_MACHINES = {"Machine Name": 35, "Max Load": 10, "Current Load": 12, "Factor": 7, "O/S": 11, "Status": 6}
_DETAIL = f"""
  Status/[Event]  Time                 Ntry ES  ProcessTime           Machine
  {"-" * 14}  {"-" * 21} --  --  {"-" * 21} {"-" * 16}"""
_STATES = {"online": "Online", "offline": "Offline", "silent": "Missing", "absent": "Missing"}
_NEVER_RAN = {"status": "INACTIVE", "run": None, "start": None, "end": None, "exit_code": None}
_BANNER = re.compile(r"^[ \t]*/\* -{17} (.*) -{17} \*/", re.MULTILINE)


def _report(flags: Flags) -> None:
    form = one_of(flags, "sdq", "s")
    if "G" in flags:
        refuse(flags, "JBIMdqrL", "-G")
        lines = _globals(Api.current(), flags["G"])
    elif "M" in flags:
        refuse(flags, "JBIdqrL", "-M")
        lines = _machines(Api.current(), flags["M"])
    elif form == "q":
        refuse(flags, "r", "-q")
        print(_definitions(Api.current(), flags), end="")
        return
    else:
        lines = _jobs(Api.current(), flags, in_detail=form == "d")
    print("\n".join(lines))


def _jobs(api: Api, flags: Flags, *, in_detail: bool) -> Iterator[str]:
    run = number(flags, "r") or 0
    found = choosing.tree(api, flags)
    is_queued = any(job["status"] == "QUE_WAIT" for _, job in found)
    agents: list[AgentReport] = api.get("agents") if is_queued else []
    priorities = {waiter["run"]: waiter["priority"] for agent in agents for waiter in agent["waiters"]}
    yield heading(_SUMMARY)
    shown = 0
    for depth, job in found:
        past: RunWithTries | None = None
        if run or in_detail:
            past = api.get("job/run", job=job["job"], run=run or job["run"] or 0)
        if run > 0 and past is None:
            continue
        tries = past["tries"] if past else []
        if run:
            job = cast(
                "JobReport", {**job, **(past["run"] if past else _NEVER_RAN), "try": len(tries), "noexec": False}
            )
        last = priorities.get(job["run"]) if job["status"] == "QUE_WAIT" else job["exit_code"] if job["end"] else None
        numbers = f"{job['run']}/{job['try'] or 1}" if job["run"] else "0/0"
        name = " " * depth + job["job"]
        yield row(
            _SUMMARY,
            name,
            clock(job["start"]),
            clock(job["end"]),
            statuses.code(job["status"], job["noexec"]),
            numbers,
            last,
        )
        if in_detail:
            yield from _events(tries or ([past["run"]] if past else []))
        shown += 1
    if run > 0 and not shown:
        raise Refused(f"none of these jobs has a run {run}")


def _events(tries: Sequence[TryReport | RunReport]) -> Iterator[str]:
    yield _DETAIL
    for each in tries:
        for status, stamp in (("RUNNING", each["start"]), (statuses.nearest(each["status"]), each["end"])):
            if stamp:
                time, agent = clock(stamp), each.get("agent") or ""
                yield f"  {status:<16}{time}{each.get('try', 1):5d}  PD  {time:<22}{agent}".rstrip()
        if each["message"]:
            yield f"    <{printable(each['message'])}>"
    yield ""


def _definitions(api: Api, flags: Flags) -> str:
    found = choosing.tree(api, flags)
    names = [job["job"] for _, job in found]
    if not names:
        return ""
    pattern = choosing.glob(names[0]) if all(depth for depth, _ in found[1:]) else "*"
    text = api.get_bytes("export", format="jil", pattern=pattern)[0].decode()
    banners = list(_BANNER.finditer(text))
    ends = [banner.start() for banner in banners[1:]] + [len(text)]
    parts = {banner[1]: text[banner.start() : end] for banner, end in zip(banners, ends, strict=False)}
    if missing := [name for name in names if name not in parts]:
        raise Refused(f"{missing[0]} cannot be written as JIL: use `nightrun export`")
    return "\n" + "".join(parts[name] for name in names)


def _globals(api: Api, name: str) -> Iterator[str]:
    yield heading(_GLOBALS)
    rows: list[GlobalReport] = api.get("globals")
    for found in choosing.named(rows, "name", name, "global"):
        yield row(_GLOBALS, found["name"], found["value"], clock(found["set_at"]))


def _machines(api: Api, name: str) -> Iterator[str]:
    yield heading(_MACHINES)
    rows: list[AgentReport] = api.get("agents")
    for found in choosing.named(rows, "agent", name, "machine"):
        most = "---" if found["max_load"] is None else found["max_load"]
        yield row(_MACHINES, found["agent"], most, found["load"], "1.00", "Sys Agent", _STATES[found["state"]])


main = Program(
    "autorep",
    """autorep -J JOB|ALL [-B GROUP] [-I APPLICATION] [-s | -d | -q] [-r RUN] [-L DEPTH] [-w]
       autorep -G GLOBAL|ALL
       autorep -M MACHINE|ALL""",
    "J:B:I:G:M:sdqr:L:w",
    _report,
    {"-j": "-J", "-m": "-M", "-g": "-G", "-R": "-r", "-l": "-L", "-l0": "-L0"},
)
