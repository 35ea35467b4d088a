"""The reports as `json.loads` gives them, for the type checker. `make docs` writes this file."""

# fmt: off
# ruff: noqa: UP013
from typing import TypedDict

Action = TypedDict("Action", {
    "by": "str",
    "at": "str",
    "comment": "str | None",
    "command": "str",
    "job": "str",
    "detail": "str | None",
})

AgentReport = TypedDict("AgentReport", {
    "defined": "bool",
    "holders": "list[User]",
    "waiters": "list[User]",
    "agent": "str",
    "state": "str",
    "used": "int",
    "slots": "int",
    "load": "int",
    "max_load": "int | None",
    "answers_to": "list[str]",
    "version": "str | None",
    "read_only": "bool",
})

BackfillReport = TypedDict("BackfillReport", {
    "number": "int",
    "job": "str",
    "status": "str",
    "first": "str",
    "last": "str",
    "total": "int",
    "done": "int",
    "skipped": "int",
    "date": "str | None",
    "run": "int | None",
    "message": "str | None",
    "by": "str",
    "start": "str",
    "end": "str | None",
})

BookedStart = TypedDict("BookedStart", {
    "run": "int",
    "at": "str",
})

CalendarReport = TypedDict("CalendarReport", {
    "name": "str",
    "description": "str | None",
    "next_day": "str | None",
    "runs_out": "str | None",
    "warnings": "list[str]",
})

DayReport = TypedDict("DayReport", {
    "date": "str",
    "runs": "bool",
    "first_start": "str | None",
    "holiday": "bool",
    "clock_change": "int",
})

DeadlineReport = TypedDict("DeadlineReport", {
    "job": "str",
    "kind": "str",
    "deadline": "str",
    "expected": "str | None",
    "slack_seconds": "int | None",
    "state": "str",
    "pessimistic": "str | None",
    "blocked_by": "str | None",
    "clear_by": "str | None",
    "cause": "str | None",
})

DeferredReport = TypedDict("DeferredReport", {
    "number": "int",
    "at": "str",
    "by": "str",
    "job": "str | None",
    "command": "str",
    "name": "str | None",
    "status": "str | None",
    "comment": "str | None",
})

Depends = TypedDict("Depends", {
    "condition": "str | None",
    "holds": "bool",
    "scheduled": "bool",
    "tests": "list[Tested]",
    "dependants": "dict[str, list[str]]",
    "resources": "dict[str, int | str]",
    "withheld": "bool",
})

DroppedStarts = TypedDict("DroppedStarts", {
    "job": "str",
    "cause": "str",
    "count": "int",
    "first": "str",
    "last": "str",
    "message": "str | None",
})

Failure = TypedDict("Failure", {
    "job": "str",
    "run": "int | None",
    "chain": "str | None",
    "order": "str | None",
    "date": "str | None",
    "time": "str",
    "status": "str",
    "message": "str | None",
    "actions": "list[Action]",
    "succeeded": "str | None",
    "now": "str | None",
})

ForecastRun = TypedDict("ForecastRun", {
    "job": "str",
    "type": "str",
    "box": "str | None",
    "agent": "str | None",
    "start": "str | None",
    "end": "str | None",
    "status": "str",
    "guessed": "bool",
})

GivenCommand = TypedDict("GivenCommand", {
    "at": "str",
    "by": "str",
    "command": "str",
    "status": "str | None",
    "text": "str | None",
    "comment": "str | None",
})

GlobalReport = TypedDict("GlobalReport", {
    "name": "str",
    "value": "str",
    "set_at": "str",
    "set_by": "str",
})

JobCondition = TypedDict("JobCondition", {
    "job": "str",
    "condition": "str | None",
    "names": "list[str]",
    "withheld": "bool",
})

JobReport = TypedDict("JobReport", {
    "job": "str",
    "status": "str",
    "box": "str | None",
    "run": "int | None",
    "try": "int | None",
    "start": "str | None",
    "end": "str | None",
    "exit_code": "int | None",
    "next_start": "str | None",
    "type": "str",
    "noexec": "bool",
    "monitor": "bool",
    "date": "str | None",
    "booked": "list[BookedStart]",
    "override": "list[str]",
    "delayed_start": "str | None",
})

MarkReport = TypedDict("MarkReport", {
    "by": "str",
    "at": "str",
    "comment": "str | None",
    "job": "str",
    "kind": "str",
    "through": "str | None",
    "read_only": "bool",
})

MemberRun = TypedDict("MemberRun", {
    "run": "RunReport",
    "tries": "list[TryReport]",
    "depth": "int",
    "box": "str",
})

MonthsReport = TypedDict("MonthsReport", {
    "name": "str",
    "kind": "str",
    "zone": "str",
    "days": "list[DayReport]",
    "warnings": "list[str]",
})

NoticeReport = TypedDict("NoticeReport", {
    "board": "str",
    "notice": "str",
    "posted_at": "str | None",
    "posted_by": "str | None",
    "expires_at": "str | None",
    "waiting": "int",
    "taken": "int",
})

Notification = TypedDict("Notification", {
    "id": "int",
    "time": "str",
    "type": "str",
    "reason": "str",
    "job": "str",
    "run": "int | None",
    "chain": "str | None",
    "order": "str | None",
    "agent": "str | None",
    "message": "str",
})

OpenBox = TypedDict("OpenBox", {
    "job": "str",
    "run": "int",
    "date": "str | None",
    "start": "str | None",
    "reasons": "list[Reason]",
})

PathStep = TypedDict("PathStep", {
    "job": "str",
    "start": "str | None",
    "end": "str | None",
    "waits_for": "str | None",
    "guessed": "bool",
})

PendingOverride = TypedDict("PendingOverride", {
    "job": "str",
    "keys": "list[str]",
})

QueueReport = TypedDict("QueueReport", {
    "defined": "bool",
    "holders": "list[User]",
    "waiters": "list[User]",
    "queue": "str",
    "used": "int",
    "limit": "int | None",
    "providers": "dict[str, Use]",
})

Reason = TypedDict("Reason", {
    "kind": "str",
    "message": "str",
    "job": "str",
    "depth": "int",
    "cure": "str | None",
})

ResourceReport = TypedDict("ResourceReport", {
    "defined": "bool",
    "holders": "list[User]",
    "waiters": "list[User]",
    "resource": "str",
    "kind": "str | None",
    "used": "int",
    "amount": "int | None",
    "units": "dict[str, str]",
    "agents": "dict[str, Use]",
    "read_only": "bool",
})

RunReport = TypedDict("RunReport", {
    "job": "str",
    "run": "int",
    "status": "str",
    "start": "str | None",
    "end": "str | None",
    "exit_code": "int | None",
    "message": "str | None",
    "parent": "int | None",
    "date": "str | None",
    "params": "dict[str, str]",
})

RunWithTries = TypedDict("RunWithTries", {
    "run": "RunReport",
    "tries": "list[TryReport]",
})

ShiftReport = TypedDict("ShiftReport", {
    "since": "str",
    "until": "str",
    "paused": "Signed | None",
    "failures": "list[Failure]",
    "dropped": "list[DroppedStarts]",
    "open_boxes": "list[OpenBox]",
    "orders": "list[StoppedOrder]",
    "alarms": "list[Notification]",
    "marks": "list[MarkReport]",
    "overrides": "list[PendingOverride]",
    "left_out": "dict[str, int]",
})

Signed = TypedDict("Signed", {
    "by": "str",
    "at": "str",
    "comment": "str | None",
})

StoppedOrder = TypedDict("StoppedOrder", {
    "chain": "str",
    "id": "str",
    "branch": "str | None",
    "status": "str",
    "step": "str",
    "date": "str | None",
    "at": "str",
    "by": "str",
    "message": "str | None",
    "actions": "list[str] | None",
})

Tested = TypedDict("Tested", {
    "text": "str",
    "job": "str | None",
    "current": "str | None",
    "holds": "bool",
})

TryReport = TypedDict("TryReport", {
    "job": "str",
    "run": "int",
    "try": "int",
    "agent": "str | None",
    "start": "str | None",
    "end": "str | None",
    "exit_code": "int | None",
    "status": "str",
    "cause": "str | None",
    "message": "str | None",
    "again": "str | None",
    "date": "str | None",
    "whole": "int | None",
    "item": "str | None",
    "item_number": "int | None",
})

Use = TypedDict("Use", {
    "used": "int",
    "limit": "int | None",
})

User = TypedDict("User", {
    "job": "str",
    "order": "str | None",
    "run": "int | None",
    "agent": "str | None",
    "priority": "int | None",
    "status": "str | None",
    "mode": "str | None",
    "amount": "int | str | None",
    "units": "list[str]",
    "read_only": "bool",
})

Why = TypedDict("Why", {
    "job": "str",
    "status": "str",
    "root": "Reason | None",
    "reasons": "list[Reason]",
})

WindowReport = TypedDict("WindowReport", {
    "window": "str",
    "zone": "str",
    "description": "str | None",
    "open": "bool",
    "next_opening": "str | None",
    "next_closing": "str | None",
    "problem": "str | None",
})
