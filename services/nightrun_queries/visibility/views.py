"""For each class of report: whose it is, and what others see of it.

A class or a field that is not listed here is shown only to the team that it belongs to.
"""

import shlex
from typing import Any

from nightrun.messages.commands import Preview
from nightrun.messages.events import AcknowledgedNotification, Notification
from nightrun.model.condition_parser import parse_condition
from nightrun.model.conditions import GlobalTest
from nightrun.reports import (
    backfills,
    calendars,
    capacity,
    channels,
    deadlines,
    folders,
    forecast,
    graphs,
    grid,
    history,
    jobs,
    shift,
    timeline,
    tonight,
    uses,
    vitals,
    windows,
)
from nightrun_queries.visibility.redaction import Changes, Test, View
from nightrun_queries.visibility.sight import Sight

_STATES = {
    "failed": "has failed",
    "hold": "is on hold",
    "ice": "is on ice",
    "running": "is running",
    "members": "is running",
    "retry": "has failed, and will try again",
    "time": "waits for its time",
    "request": "waits to be started",
    "box": "waits for its box",
    "backfill": "has a backfill",
    "stopped_backfill": "has a backfill that has stopped",
    "booked": "has a start booked",
    "deferred": "has a command deferred",
    "override": "has an override",
    "condition": "waits for its condition",
}
"""By a reason's kind, what it says of another team's job."""


def _nobodys(report: Any, sight: Sight) -> bool:
    return False


def _job(report: Any, sight: Sight) -> bool:
    return sight.hears_of(report.job)


def _heard(report: Any, sight: Sight) -> bool:
    return sight.hears_of(report.job, report.chain, getattr(report, "agent", None))


def _named(kind: str, field: str) -> Test:
    return lambda report, sight: sight.reads.may_read(kind, getattr(report, field))


def _acts_on_job(report: Any, sight: Sight) -> bool:
    return sight.may_act_on(report.job)


def _all(public: str) -> View:
    """For a report that is about no one thing."""
    return View(_nobodys, public)


def _user(user: capacity.User, sight: Sight) -> bool:
    return sight.reads.has("chains" if user.order else "jobs", user.job)


def _contended(kind: str, field: str) -> Test:
    """A team also sees what no team lists, and what its own jobs hold or await."""

    def is_shown(report: capacity.Contended, sight: Sight) -> bool:
        name = getattr(report, field)
        is_used = any(_user(each, sight) for each in (*report.holders, *report.waiters))
        return is_used or sight.reads.has(kind, name) or not sight.reads.ownership.teams_of(kind, name)

    return is_shown


def _job_detail(job: tonight.JobDetail, sight: Sight, is_own: bool) -> Changes:
    box = job.rerun_box or job.job
    allowed = (verb for verb in job.actions if sight.may_act_on(box if verb == "rerun" else job.job))
    return {"actions": list(allowed), "withheld": None if is_own else sight.reads.lacks("jobs", job.job)}


def _order_actions(order: jobs.OrderReport | shift.StoppedOrder, sight: Sight, is_own: bool) -> Changes:
    return {"actions": []} if order.actions and not sight.acts.has("chains", order.chain) else {}


def _reason(reason: jobs.Reason, sight: Sight, is_own: bool) -> Changes:
    changes: Changes = {"cure": reason.cure if is_own and reason.cure and _may_give(reason.cure, sight) else None}
    if not is_own:
        teams = ", ".join(sorted(sight.reads.ownership.teams_of("jobs", reason.job)))
        whose = f"only team {teams} sees more" if teams else "it is no team's, so no more is shown"
        state = f"{reason.job} {_STATES.get(reason.kind, 'waits')}; {whose}"
        changes["message"] = reason.message if reason.kind == "pause" else state
    return changes


def _without_repeats(why: jobs.Why, sight: Sight, is_own: bool) -> Changes:
    """Several reasons of one kind would read the same, for a job of which no more is told."""
    first = {(each.job, each.kind): each for each in reversed(why.reasons)}
    kept = (each for each in why.reasons if each is first[each.job, each.kind] or sight.reads.has("jobs", each.job))
    return {"reasons": tuple(kept)}


def _may_give(cure: str, sight: Sight) -> bool:
    match shlex.split(cure)[1:]:
        case ["set", assignment]:
            return sight.acts.has("globals", assignment.partition("=")[0])
        case ["raise", event]:
            return sight.acts.has("events", event)
        case ["resume-order" | "confirm-order", chain, _]:
            return sight.acts.has("chains", chain)
        case ["agent", _, name]:
            return sight.acts.has_alone("agents", name)
        case [_, job, *_]:
            return sight.may_act_on(job)
    return sight.acts.is_everything


def _depends(found: jobs.Depends, sight: Sight, is_own: bool) -> Changes:
    dependants = {job: tests if sight.reads.has("jobs", job) else [] for job, tests in found.dependants.items()}
    return {"dependants": dependants, "withheld": not is_own}


def _tested(tested: jobs.Tested, sight: Sight, is_own: bool) -> Changes:
    test = None if tested.job else parse_condition(tested.text).condition
    return {"current": None} if isinstance(test, GlobalTest) and not sight.reads.may_read("globals", test.name) else {}


def _runbook(book: history.Runbook, sight: Sight, is_own: bool) -> Changes:
    sources = {"runbook": book.runbook_from, "notes": book.notes_from}
    hidden = [key for key, job in sources.items() if job and not sight.reads.has("jobs", job)]
    return dict.fromkeys([*hidden, *(f"{key}_from" for key in hidden)])


def _months(report: calendars.MonthsReport, sight: Sight) -> bool:
    return sight.reads.may_read(f"{report.kind}s", report.name)


def _has_folder(report: folders.FolderReport, sight: Sight) -> bool:
    return sight.reads.has("chains", report.chain) if report.chain else sight.reads.has("folders", report.folder)


def _folder(report: folders.FolderReport, sight: Sight) -> bool:
    return _has_folder(report, sight) or bool(_own_problems(report, sight, True)["problems"])


def _own_problems(report: folders.FolderReport, sight: Sight, is_own: bool) -> Changes:
    """A team's folder may lie within a hot folder."""
    is_whole = _has_folder(report, sight)
    return {"problems": tuple(each for each in report.problems if is_whole or sight.reads.has("folders", each.file))}


def _edge(edge: graphs.Edge, sight: Sight) -> bool:
    """Its label is a part of its target's condition, unless it leads to a chain's step."""
    return edge.target not in sight.outline.jobs or sight.reads.has("jobs", edge.target)


def _edge_label(edge: graphs.Edge, sight: Sight, is_own: bool) -> Changes:
    return {} if is_own else {"label": "…"}


def _path_step(step: deadlines.PathStep, sight: Sight, is_own: bool) -> Changes:
    is_plain = is_own or step.waits_for is None or step.waits_for in sight.outline.jobs
    return {"waits_for": step.waits_for if is_plain else "something that only its team sees"}


def _missed(missed: forecast.Missed, sight: Sight, is_own: bool) -> Changes:
    return {} if is_own else {"message": missed.reason.replace("_", " ")}


def _left_out(is_own: Test, **more: Any) -> View:
    return View(is_own, None, **more)


_JOB = "job status box run try_number start end exit_code next_start type noexec monitor date booked"
_LINE = f"{_JOB} group marks deadline"
_RUN = "job run status start end exit_code date"

VIEWS: dict[type, View] = {
    # Jobs and their runs.
    jobs.JobReport: View(_job, _JOB),
    jobs.BookedStart: _all("run at"),
    jobs.TryReport: View(_job, f"{_RUN} try_number agent cause again whole item_number"),
    jobs.RunReport: View(_job, f"{_RUN} parent"),
    jobs.RunWithTries: _all("run tries"),
    jobs.MemberRun: _all("run tries depth box"),
    jobs.GivenCommand: View(public=None),
    jobs.Why: View(_nobodys, "job status root reasons", _without_repeats),
    jobs.Reason: View(_job, "kind job depth", _reason),
    jobs.Depends: View(public="holds scheduled", mend=_depends),
    jobs.JobCondition: View(_job, "job", lambda row, sight, is_own: {"withheld": not is_own}),
    jobs.Tested: View(public=None, mend=_tested),
    backfills.BackfillReport: _left_out(lambda row, sight: sight.reads.has("jobs", row.job)),
    history.HistoryPage: View(public="lines has_more"),
    history.HistoryLine: View(public=f"{_RUN.removeprefix('job ')} try_number agent has_failed whole item_number"),
    history.Runbook: View(mend=_runbook),
    tonight.Tonight: _all("counts jobs stopped_orders"),
    tonight.JobLine: View(_job, _LINE, may_act=_acts_on_job),
    tonight.JobDetail: View(_job, f"{_LINE} origin boxes is_scheduled", _job_detail, _acts_on_job),
    tonight.JobMark: View(public="kind by at"),
    tonight.JobResult: _all("run status start end"),
    grid.Grid: _all("box dates earlier later total rows"),
    grid.GridRow: View(_job, "job depth is_box cells"),
    grid.GridCell: View(public="latest run runs has_more_runs earlier_failures"),
    grid.GridResult: View(public="source status run tries at"),
    # What is to come.
    tonight.DeadlinePage: _all("counts deadlines"),
    deadlines.DeadlineReport: View(
        _job, "job kind deadline expected slack_seconds state pessimistic blocked_by clear_by"
    ),
    deadlines.PathStep: View(_job, "job start end guessed", _path_step),
    forecast.ForecastRun: View(_job, "job type box agent start end status guessed"),
    forecast.WhatIf: _all(
        "accepted message until starts ends queued dropped global_change expect once_resumed approximate "
        "blocked released moved missed worsened saved"
    ),
    Preview: _all("facts digest"),
    forecast.Moved: _all("job was becomes"),
    forecast.Missed: View(_job, "job reason time", _missed),
    forecast.GlobalChange: _left_out(_named("globals", "name")),
    timeline.PredictedTimeline: _all("since now until monitored monitored_total lanes total predicted"),
    timeline.Lane: View(_job, "job boxes is_box status next_start runs runs_left_out deadlines openings"),
    timeline.Bar: _all("run status start end"),
    timeline.Deadline: _all("kind due at met"),
    # Drawings.
    graphs.LiveGraph: _all("graph statuses deadlines orders orders_at"),
    graphs.Graph: _all("width height nodes edges nodes_left_out edges_left_out"),
    graphs.Node: _all("id label kind job box hidden frame"),
    graphs.Edge: View(_edge, "source target bends path label_at is_label_beside", _edge_label),
    graphs.Choices: _all("choices total"),
    graphs.Choice: _all("kind name status deadline members orders"),
    # The shift.
    shift.ShiftReport: _all("since until paused failures dropped open_boxes orders alarms marks overrides left_out"),
    shift.PauseReport: _all("paused running waiting"),
    shift.Signed: _all("by at comment"),
    shift.BusyRun: _all("job run status agent start"),
    shift.Failure: _left_out(_heard),
    shift.Action: View(_job, "by at command job"),
    shift.DroppedStarts: _left_out(_job),
    shift.OpenBox: _left_out(_job),
    shift.MarkReport: _left_out(_job, may_act=_acts_on_job),
    shift.PendingOverride: _left_out(_job),
    shift.StoppedOrder: _left_out(_named("chains", "chain"), mend=_order_actions),
    jobs.NoticeReport: _left_out(_named("boards", "board")),
    jobs.OrderReport: _left_out(_named("chains", "chain"), mend=_order_actions),
    Notification: _left_out(_heard),
    AcknowledgedNotification: _left_out(_heard),
    # Capacity.
    capacity.User: View(_user, "job run agent priority status mode amount units", may_act=_acts_on_job),
    capacity.LockReport: _left_out(_contended("locks", "lock")),
    capacity.QueueReport: _left_out(_contended("queues", "queue")),
    capacity.ResourceReport: _left_out(
        _contended("resources", "resource"), may_act=lambda row, sight: sight.acts.has_alone("resources", row.resource)
    ),
    capacity.AgentReport: _left_out(
        _contended("agents", "agent"), may_act=lambda row, sight: sight.acts.has_alone("agents", row.agent)
    ),
    # Other things with names.
    jobs.GlobalReport: _left_out(_named("globals", "name")),
    uses.GlobalPage: _all("total globals"),
    uses.GlobalUse: _left_out(
        _named("globals", "name"), may_act=lambda row, sight: sight.acts.has("globals", row.name)
    ),
    uses.CalendarUse: _left_out(_named("calendars", "name")),
    calendars.CalendarReport: _left_out(_named("calendars", "name")),
    calendars.MonthsReport: _left_out(_months),
    windows.WindowReport: _left_out(_named("windows", "window")),
    channels.ChannelReport: _left_out(_named("channels", "channel")),
    folders.FolderReport: _left_out(_folder, mend=_own_problems),
    # The scheduler's own health.
    **dict.fromkeys(
        (vitals.Vitals, vitals.GatewayVitals),
        _all(
            "now paused services links agents awaited channels runs start_delay events unnotified unnotified_seconds "
            "junk_commands command_seconds version gateway_ahead kafka_answers forecaster_answers stuck_seconds"
        ),
    ),
    vitals.ServiceVitals: _all("service active frozen standbys overdue_timers timer_seconds dead_letters"),
    vitals.LinkVitals: _all("sender receiver sent unacknowledged"),
    vitals.AgentVitals: _all("agent state version running clock_ahead"),
    vitals.Awaited: _all("kind name waiters"),
    vitals.ChannelVitals: _left_out(_named("channels", "channel")),
}
