"""The root cause among a job's reasons, and the command that would clear each of them.

A cure would be accepted now, and repeats no work that has succeeded. `--what-if` shows what else it would do.
"""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from heapq import nsmallest

from nightrun.closure import closure
from nightrun.errors import Refused
from nightrun.messages.commands import Rerun
from nightrun.model.chain import order_name
from nightrun.model.status import FAILED, FINAL, Status
from nightrun.reports.jobs import Reason
from nightrun_dependencies.rules.commands import failed_items
from nightrun_dependencies.rules.commands.allowed import job_checks
from nightrun_dependencies.rules.commands.order_commands import check_resume_in_place
from nightrun_dependencies.rules.commands.reruns import box_to_rerun, check_rerun
from nightrun_dependencies.rules.cutover.adopting import RUNNING_THERE
from nightrun_dependencies.rules.jobs.dates import business_date
from nightrun_dependencies.rules.orders.ahead import orders_bound_for
from nightrun_dependencies.rules.state.night import Night

_MOST_RERUNS = 20
"""To check one takes a pass over its box."""
_FAILED = 3
_URGENT = 4
_NEED_AN_OPERATOR = ("hold", "ice", "agent", "overdue", "completion", "box_success", "box_failure", "stopped_backfill")
_NOT_YET_ASKED_FOR = ("time", "request", "event", "step")
_REMARKS = ("override", "booked", "deferred", "order", "moved", "remembered", "instance", "backfill", "other_date")


class Cures:
    def __init__(self, night: Night) -> None:
        self._night = night
        self._offered: dict[tuple[str, ...], bool] = {}
        self._reruns = 0

    def root_of(self, name: str, reasons: Sequence[Reason]) -> Reason | None:
        """The job's own trouble goes first, and then that of the jobs it needs, before others' in its box.

        Of those that need an operator, one that can be cured now goes first. Otherwise, the deepest does.
        """
        own = [reason for reason in reasons if reason.depth == 0 and _rank(reason) <= _FAILED]
        needed = _needed_by(name, reasons)

        def likelihood(reason: Reason) -> tuple[bool, int, int]:
            rank = _rank(reason)
            return not (rank <= _FAILED and reason.job in needed), rank, -reason.depth

        if any(reason.kind != "pause" for reason in own):
            reasons = own
        likely = nsmallest(_MOST_RERUNS, reasons, key=likelihood)
        urgent = (self.added_to(reason) for reason in likely if _rank(reason) <= _URGENT)
        return next((reason for reason in urgent if reason.cure), self.added_to(likely[0])) if likely else None

    def added_to(self, reason: Reason) -> Reason:
        words = reason.clears or _by_kind(self._night, reason)
        if words and words not in self._offered:
            self._offered[words] = (bool(reason.clears) and reason.kind != "stopped_order") or self._is_safe(words)
        is_offered = words and self._offered[words]
        return reason.model_copy(update={"cure": shlex.join(["nightrun", *words])}) if is_offered else reason

    def _is_safe(self, words: tuple[str, ...]) -> bool:
        night = self._night
        try:
            match words:
                case ("resume",):
                    return night.restore is None
                case ("raise", _):
                    return True
                case ("resume-order", chain, order):
                    check_resume_in_place(night, night.orders[night.orders.by_name[order_name(chain, order)]])
                case ("start" | "force-start", name) if name in night.chains.by_job:
                    return False  # The run would be outside its order, which would run the job again.
                case ("rerun", name, "--failed-items"):
                    failed_items.check(night, night.jobs[name], Rerun(job=name, failed_items=True), None)
                case ("rerun", _, "--from", first, *_) if orders_bound_for(night, first):
                    return False
                case ("rerun", name, "--from", first, *_):
                    self._reruns += 1
                    if self._reruns > _MOST_RERUNS:
                        return False
                    box = night.jobs[name]
                    check_rerun(night, box, first, box.date if box.ordinary else None)
                case (verb, name, *_):
                    job_checks(night, night.jobs[name])[verb]()
                    return verb != "start" or not _would_repeat_work(night, name)
        except Refused:
            return False
        return True


def _rank(reason: Reason) -> int:
    """The lowest is the likeliest root. A reason that leads on to other jobs is only a link in the trail."""
    if reason.kind == "pause":
        return 0
    if reason.waits_for and not reason.clears:
        return 7
    if reason.kind in ("hold", "ice") and reason.depth == 0:
        return 1
    if reason.kind in ("stopped_order", "prompt"):
        return 2
    if reason.kind == "failed":
        return _FAILED
    if reason.kind in _NEED_AN_OPERATOR:
        return _URGENT
    if reason.kind in _REMARKS:
        return 8
    return 6 if reason.kind in _NOT_YET_ASKED_FOR else 5


def _needed_by(name: str, reasons: Sequence[Reason]) -> set[str]:
    """The job, and all that it waits for other than through a box around it."""
    leads: defaultdict[str, set[str]] = defaultdict(set)
    for reason in reasons:
        leads[reason.job].update(() if reason.kind == "box" else reason.waits_for)
    return closure([name], leads.__getitem__)


def _would_repeat_work(night: Night, name: str) -> bool:
    """What has failed is cured by a rerun. What has ended for the present business date needs no cure."""
    job = night.jobs[name]
    if any(night.jobs[each].phase in FAILED for each in (name, *night.boxes.contents(name))):
        return True
    return job.phase in FINAL and job.date == business_date(night, night.job(name), night.now)


def _by_kind(night: Night, reason: Reason) -> tuple[str, ...]:
    name = reason.job
    if (job := night.jobs.get(name)) is None:  # It is about a chain or an order.
        return ("resume",) if reason.kind == "pause" else ()
    match reason.kind:
        case "pause":
            return ("resume",)
        case "hold" if job.held and job.held.comment == RUNNING_THERE:
            return ()  # To release it would run it a second time.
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
    """In a box, a rerun repeats nothing that succeeded. A box that was killed goes on with what it had left to do."""
    members = [night.jobs[each] for each in night.boxes.contents(name) if not night.job(each).is_box]
    if any(member.phase is Status.SUCCESS for member in members):
        left = (member.name for member in members if member.phase is not Status.SUCCESS and not member.iced)
        if (first := next(left, None)) is None:
            return ()
        name = first
    has_failed_items = bool(night.jobs[name].leftover and night.job(name).for_each)
    if has_failed_items and not night.jobs[name].ordinary:
        return "rerun", name, "--failed-items"
    if (box := box_to_rerun(night, name)) is None:
        return "force-start", name
    options = ("--failed-items",) * has_failed_items + (("--date", str(box.date)) if box.ordinary else ())
    return "rerun", box.name, "--from", name, *options
