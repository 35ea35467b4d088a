"""The command that would clear a reason. It is a suggestion: `--what-if` shows what else it would do."""

import shlex

from nightrun.model.status import Status
from nightrun.reports.jobs import Reason
from nightrun_dependencies.rules.commands.reruns import box_to_rerun
from nightrun_dependencies.rules.state.night import Night


def cure_for(night: Night, reason: Reason) -> str | None:
    words = reason.clears or _by_kind(night, reason)
    return shlex.join(["nightrun", *words]) if words else None


def _by_kind(night: Night, reason: Reason) -> tuple[str, ...]:
    name = reason.job
    job = night.jobs[name]
    match reason.kind:
        case "pause":
            return ("resume",)
        case "hold":
            return "off-hold", name
        case "ice":
            return "off-ice", (job.iced.through if job.iced else None) or name
        case "failed" if not reason.waits_for:
            return _again(night, name)
        case "request":
            return "start", name
        case "event" if not job.raises:
            return "raise", night.job(name).on_event or ""
        case "time" if not job.due:
            return "start", name
        case "window" | "overdue":
            return "force-start", name
        case "box" if not reason.waits_for and job.status is Status.INACTIVE:
            return "start", name
        case "completion":
            return "complete", name, "--status", "SUCCESS"
        case "agent" if job.status is Status.UNKNOWN:
            return "abandon", name
        case "box_success" | "box_failure" if not reason.waits_for:
            return "kill", name
    return ()


def _again(night: Night, name: str) -> tuple[str, ...]:
    """In a box, a rerun repeats nothing that succeeded."""
    if (box := box_to_rerun(night, name)) is None:
        return "force-start", name
    return "rerun", box.name, "--from", name, *(("--date", str(box.date)) if box.ordinary else ())
