"""Fetches what `autorep -J` prints: the jobs as they stand, or as they ran in an earlier run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from nightrun.errors import Refused
from nightrun_cli.api import Api
from nightrun_cli.autosys import events
from nightrun_cli.autosys.job_report import Event, Summary

if TYPE_CHECKING:
    from nightrun.reports.as_json import (
        AgentReport,
        DeferredReport,
        GivenCommand,
        JobReport,
        MemberRun,
        RunReport,
        RunWithTries,
        TryReport,
    )

Tree = Sequence[tuple[int, "JobReport"]]


def current(api: Api, tree: Tree, *, in_detail: bool) -> Iterator[Summary]:
    is_queued = any(job["status"] == "QUE_WAIT" for _, job in tree)
    agents: list[AgentReport] = api.get("agents") if is_queued else []
    priorities = {waiter["run"]: waiter["priority"] for agent in agents for waiter in agent["waiters"]}
    deferred: list[DeferredReport] = api.get("deferred") if in_detail else []
    for depth, job in tree:
        last = priorities.get(job["run"]) if job["status"] == "QUE_WAIT" else job["exit_code"] if job["end"] else None
        summary = Summary(
            job["job"], job["status"], job["start"], job["end"], job["run"], job["try"], last, depth, job["noexec"]
        )
        if in_detail:
            past = _events(api, job["job"], api.get("job/run", job=job["job"], run=job["run"] or 0))
            summary = summary._replace(events=[*past, *_to_come(job, deferred)], override=job["override"])
        yield summary


def earlier(api: Api, tree: Tree, run: int, most: int | None, *, in_detail: bool) -> Iterator[Summary]:
    """`run` chooses the run of each outermost job. Beneath a box come its members as they ran in that run."""
    members: defaultdict[str | None, list[str]] = defaultdict(list)
    for depth, job in tree:
        members[job["box"] if depth else None].append(job["job"])
    boxes = {job["job"] for _, job in tree if job["type"] == "box"}

    def beneath(
        name: str, past: RunWithTries | None, depth: int, ran: dict[str, dict[str, MemberRun]]
    ) -> Iterator[Summary]:
        summary = _of_run(name, past, depth)
        yield summary._replace(events=_events(api, name, past) if past else []) if in_detail else summary
        if most is None or depth != most:
            own = ran.get(name, {})
            # Some may have left the box since.
            for member in dict.fromkeys([*members.get(name, ()), *own]):
                yield from beneath(member, own.get(member), depth + 1, ran)

    shown, pending = 0, members[None][::-1]
    while pending:
        name = pending.pop()
        past: RunWithTries | None = api.get("job/run", job=name, run=run)
        if past is None and run > 0:
            pending += members.get(name, [])[::-1]  # The number may be a member's.
            continue
        ran: dict[str, dict[str, MemberRun]] = {}
        for each in api.get("job/run/members", job=name, run=past["run"]["run"]) if past and name in boxes else ():
            ran.setdefault(each["box"], {})[each["run"]["job"]] = each
        yield from beneath(name, past, 0, ran)
        shown += 1
    if run > 0 and not shown:
        raise Refused(f"none of these jobs has a run {run}")


def _of_run(name: str, past: RunWithTries | None, depth: int) -> Summary:
    if past is None:
        return Summary(name, "INACTIVE", depth=depth)
    run = past["run"]
    return Summary(
        name, run["status"], run["start"], run["end"], run["run"], len(past["tries"]), run["exit_code"], depth
    )


def _events(api: Api, name: str, past: RunWithTries | None) -> list[Event]:
    given: list[GivenCommand] = api.get("job/run/commands", job=name, run=past["run"]["run"] if past else None)
    found = [
        Event(
            events.in_a_report(each["command"]),
            each["at"],
            notes=_notes(each["status"], each["text"], each["comment"], f"by {each['by']}"),
        )
        for each in given
    ]
    tries: list[tuple[TryReport | RunReport, int, str]] = []
    if past:
        tries += [(each, each["try"], each["agent"] or "") for each in past["tries"]] or [(past["run"], 1, "")]
    for each, number, agent in tries:
        if each["start"]:
            found.append(Event("RUNNING", each["start"], number, agent))
        if each["end"]:
            found.append(Event(each["status"], each["end"], number, agent, _notes(each["message"])))
    return sorted(found, key=lambda event: datetime.fromisoformat(event.time))


def _to_come(job: JobReport, deferred: list[DeferredReport]) -> list[Event]:
    found = [Event(events.in_a_report("start"), booking["at"], state="UP") for booking in job["booked"]]
    for each in deferred:
        if each["job"] == job["job"]:
            notes = _notes(each["status"], each["comment"], f"by {each['by']}")
            found.append(Event(events.in_a_report(each["command"]), each["at"], notes=notes, state="UP"))
    return sorted(found, key=lambda event: datetime.fromisoformat(event.time))


def _notes(*texts: str | None) -> list[str]:
    return [text for text in texts if text]
