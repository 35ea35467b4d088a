"""What a run asks of the locks service, and what its agent is told."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from nightrun.errors import Refused
from nightrun.job_process.job_tokens import token_of
from nightrun.messages.agent import Specification
from nightrun.messages.locks import Needs
from nightrun.model.capacity import DEFAULT_PRIORITY
from nightrun.model.job import INHERITED, Job, keys_with
from nightrun.model.parameters import can_be_defined, can_be_variable, prefixed, with_long_lists_marked
from nightrun.model.status import Cause
from nightrun.model.times.window import Window
from nightrun_dependencies.rules.jobs.skips import as_window
from nightrun_dependencies.rules.orders.variables import js7_env
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Again, Run

_NEEDS_OF_A_LIST = ("priority", "forced", "zone", "window", "min_open", "stays_when_overdue", "gate")
"""The job waits for its time, and each item for all the rest."""


def effective_definition(state: Night, name: str, overrides: dict[str, Any]) -> Job:
    """The job as a run keeps it: beneath what was given at submission, and over its boxes' and the installation's."""
    try:
        job = state.job(name).with_keys(state.jobs[name].override)
    except Refused as refusal:  # The job has been redefined since.
        job = state.job(name).model_copy(update={"unsupported": (str(refusal),)})
    inherited: dict[str, Any] = {}
    for box in map(state.job, state.boxes.around(name)):
        for key in keys_with(INHERITED):
            if getattr(job, key) is None and getattr(box, key) is not None:
                inherited.setdefault(key, getattr(box, key))
        if box.params:
            inherited["params"] = box.params | inherited.get("params", job.params)
    if overrides.get("window"):
        inherited["run_window"] = None
    if not job.is_box and (default := state.defaults.get("retry")):
        inherited["retry"] = job.retry.over(default.retry)
    changes = inherited | {key: value for key, value in overrides.items() if value is not None}
    return job.model_copy(update=changes) if changes else job


def _admission_times(state: Night, run: Run) -> Window | None:
    """Those that the run's order disregards. JS7 still ends a forced job with the period in which it began."""
    order = state.orders.get(run.order) if run.order else None
    if not (order and order.any_time and state.chain(order.chain).dialect == "js7"):
        return None
    return window if isinstance(window := state.job(run.job).window, Window) else None


def needs_of(state: Night, run: Run) -> Needs:
    job, policy = run.definition, run.definition.retry
    boxes = list(state.boxes.around(run.job))
    needs = Needs(
        agents=(job.agent,) if job.agent else job.agents,
        queue=job.queue,
        priority=min(job.priority or DEFAULT_PRIORITY, job.highest_priority),
        locks=job.locks,
        shared_locks=job.shared_locks,
        resources=job.resources,
        box_resources=tuple(dict.fromkeys(name for box in boxes for name in state.job(box).resources)),
        load=job.load,
        load_check=job.load_check,
        forced=run.cause is Cause.FORCE_START,
        # A run that is only being put back in line has passed this test already.
        waits_for_units=run.was_in_line
        or bool(policy.wait_in_queue if run.again is Again.REQUEUE else policy.queue_on_error),
        within=(*(box_run.id for box_run in map(state.unfinished_run, boxes) if box_run), *_ancestors(state, run)),
        takes_slot=job.watch is None,
        zone=job.zone,
        window=job.window or as_window(job),
        min_open=job.min_open,
        kill_at_close=job.kill_at_close,
        ends_with=_admission_times(state, run) if job.kill_at_close else None,
        stays_when_overdue=stays_when_overdue(run),
        gate=run.gate,
    )
    return Needs(**{key: getattr(needs, key) for key in _NEEDS_OF_A_LIST}) if job.for_each else needs


def stays_when_overdue(run: Run) -> bool:
    return run.definition.overdue == "reschedule" and run.definition.run_window is None


def _ancestors(state: Night, run: Run) -> Iterator[int]:
    """Its parents, their boxes, and its order's claim on locks."""
    yield from _claims_of_order(state, run)
    yield from claims_above(state, run.whole or run.parent)


def claims_above(state: Night, number: int | None) -> Iterator[int]:
    """Those that may last until a child of this run has ended."""
    while parent := state.runs.get(number or 0):
        yield from filter(None, (parent.id, parent.box_run, *_claims_of_order(state, parent)))
        number = parent.parent


def _claims_of_order(state: Night, run: Run) -> Iterator[int]:
    if run.order:
        yield from (hold.claim for order in state.orders.lineage(state.orders[run.order]) for hold in order.holds)


def specification_of(state: Night, run: Run) -> Specification:
    job = run.definition
    order = state.orders.lineage(state.orders[run.order])[-1] if run.order else None
    defined, given = job.params, run.params
    if defined or given:
        defined, given = with_long_lists_marked(defined), with_long_lists_marked(given)
    if job.dialect == "jobscheduler":
        env = {"SCHEDULER_JOB_NAME": run.job.rpartition("/")[2], "SCHEDULER_TASK_ID": str(run.id)}
        if order:
            env |= {"SCHEDULER_ORDER_ID": order.id, "SCHEDULER_JOB_CHAIN": order.chain.rpartition("/")[2]}
        env |= _prefixed(given)
        # Only what a definition says is expanded. A value that an operator or a job gave stays as it is.
        expanded = {name: value for name, value in _prefixed(defined).items() if name not in env}
    else:
        env, expanded = {name: value for name, value in defined.items() if can_be_defined(name)}, {}
        env |= {name: value for name, value in given.items() if can_be_variable(name)}
    if order:
        env |= {"NIGHTRUN_CHAIN": order.chain, "NIGHTRUN_ORDER": order.id}
    if run.order:
        env |= js7_env(state, state.orders[run.order], run.job)
    if run.whole:
        env["NIGHTRUN_ITEM"] = str(state.items[run.id].number)
    return Specification(
        job=run.job,
        run=run.id,
        try_number=run.try_number,
        command=job.command or "",
        watch=job.watch,
        token=token_of(run.id, state.secret),
        owner=job.owner,
        shell=job.shell,
        profile=job.profile,
        env=env | job.env | {"NIGHTRUN_DATE": str(run.date)},
        secrets=job.secrets,
        expanded_env=expanded,
        agent_env=job.agent_env or None,
        literal=job.dialect == "jobscheduler",
        globals={name: state.globals[name].value for name in job.globals_used()},
        stdin=job.stdin,
        stdout=job.stdout,
        stderr=job.stderr,
        chk_files=job.chk_files or None,
        ulimit=job.ulimit or None,
        reports_stderr=job.fail_on_stderr or bool(job.warn and job.warn.stderr),
        timeout=time_limit(job),
        grace=job.grace,
    )


def _prefixed(params: dict[str, str]) -> dict[str, str]:
    return {prefixed(name): value for name, value in params.items()}


def time_limit(job: Job) -> timedelta | None:
    return min(filter(None, (job.timeout, job.terminate_after)), default=None)
