"""Which verbs a job or an order allows now. This asks the checks that the rules begin with, and changes nothing."""

from collections.abc import Callable

from nightrun.errors import Refused
from nightrun.messages.commands import Complete, ForceStart, StartJob
from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules.commands import actions, marks, order_commands, reruns, start
from nightrun_dependencies.rules.runs import completion
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import JobState, Order

Checks = dict[str, Callable[[], object]]
"""By verb, in the order in which the console shows its buttons. A check raises Refused."""


def job_checks(state: Night, job: JobState) -> Checks:
    return {
        "rerun": lambda: _check_rerun_from(state, job),
        "start": lambda: start.check_start(state, job, StartJob(job=job.name)),
        "force-start": lambda: start.check_force_start(state, job, ForceStart(job=job.name)),
        "complete": lambda: completion.check_complete(completion.run_meant(state, Complete(job=job.name), None)),
        "kill": lambda: actions.runs_to_kill(state, job),
        "abandon": lambda: actions.runs_to_abandon(state, job),
        "cancel": lambda: actions.runs_to_cancel(state, job),
        "hold": lambda: marks.check_hold(job),
        "off-hold": lambda: marks.check_off_hold(job),
        "ice": lambda: marks.check_ice(state, job),
        "off-ice": lambda: marks.check_off_ice(job),
        "noexec": lambda: marks.check_noexec(state, job),
        "off-noexec": lambda: marks.check_off_noexec(job),
        "set-status": lambda: actions.check_set_status(state, job),
    }


def for_job(state: Night, job: JobState) -> list[str]:
    done_already = {"hold": job.held, "ice": job.iced, "noexec": job.noexec and not job.held}
    return [verb for verb in _passed(job_checks(state, job)) if not done_already.get(verb)]


def for_order(state: Night, order: Order) -> list[str]:
    checks: Checks = {
        "confirm-order": lambda: order_commands.asking_part(state, order, order.step),
        "suspend-order": lambda: order_commands.check_suspend(order),
        "resume-order": lambda: order_commands.check_resume(state, order),
        "cancel-order": lambda: None,
    }
    is_stopped = all(each.suspended or each.status is OrderStatus.FAILURE for each in state.orders.family(order))
    return [verb for verb in _passed(checks) if not (verb == "suspend-order" and is_stopped)]


def _check_rerun_from(state: Night, job: JobState) -> None:
    if (box := reruns.box_to_rerun(state, job.name)) is None:
        raise Refused(f"{job.name} is in no box that has run")
    reruns.check_rerun(state, box, job.name)


def _passed(checks: Checks) -> list[str]:
    verbs = []
    for verb, check in checks.items():
        try:
            check()
        except Refused:
            continue
        verbs.append(verb)
    return verbs
