"""What the formulas and the job of a step can read, and what its job may change."""

from collections.abc import Mapping
from typing import NamedTuple

from nightrun.model.chain import Step
from nightrun.model.formulas import FormulaError, Value, as_text, checked_for_job, evaluate
from nightrun.model.formulas.clock import clock_variables, time_of
from nightrun.model.formulas.parser import ARGUMENT, written_by
from nightrun.model.formulas.values import Json, Late
from nightrun.model.parameters import MAX_PARAMETER_BYTES, prefixed, size_of
from nightrun.model.status import Cause
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Ending, Order, Run

_JS7_NAMES = {
    "JS7_ORDER_ID": "js7OrderId",
    "JS7_WORKFLOW_NAME": "js7WorkflowPath",
    "JS7_WORKFLOW_POSITION": "js7WorkflowPosition",
    "JS7_LABEL": "js7Label",
    "JS7_JOB_NAME": "js7JobName",
    "JS7_JOB_EXECUTION_COUNT": "js7JobExecutionCount",
    "JS7_TRY_COUNT": "js7TryCount",
    "JS7_MAX_TRIES": "js7MaxTries",
    "JS7_CONTROLLER_ID": "js7ControllerId",
}
_JS7_TIMES = {"SCHEDULED": "scheduledOrEmpty", "JOBSTART": "now"}
_JS7_PARTS = {"YEAR": (0, 4), "MONTH": (5, 7), "DAY": (8, 10), "HOUR": (11, 13), "MINUTE": (14, 16), "SECOND": (17, 19)}


class Inputs(NamedTuple):
    """What a step's formulas give its job."""

    arguments: dict[str, str]
    env: dict[str, str]
    agent_env: dict[str, str]


def variables_of(state: Night, order: Order, step: Step) -> dict[str, str]:
    """Raises FormulaError if one of the chain's defaults cannot be worked out."""
    chain = state.chain(order.chain)
    defined = chain.params | _defaults(state, order)
    for above in reversed(state.orders.lineage(order)[1:]):
        if above.listing:  # Its branches have no copy of its lists.
            kept = above.standing_params | above.params
            defined |= {name: kept[name] for name in kept.keys() - order.params.keys()}
    defined |= order.standing_params
    arguments = defined | {name: order.params[name] for name in order.given if name in order.params}
    variables = defined | step.params | order.params | {ARGUMENT + name: value for name, value in arguments.items()}
    for name, declared in chain.declare.items():
        if declared.type in ("list", "object") and name in variables:
            variables[name] = Json(variables[name])
    return variables | _flat(order.remembered) | _built_in(state, order, step.job) | _tries(state, order, step)


def _tries(state: Night, order: Order, step: Step | None) -> dict[str, str]:
    if not (step and (name := step.tries_of) and (attempt := state.chain(order.chain).steps[name].attempt)):
        return {"js7TryCount": "0", "js7MaxTries": "0", "js7CatchCount": "0"}
    made = max(each.tries.get(name, 1) for each in state.orders.lineage(order))
    caught = {"try": made - 1, "catch": made, None: 0}[step.try_part]
    return {"js7TryCount": str(made), "js7MaxTries": str(attempt.tries or ""), "js7CatchCount": str(caught)}


def without_its_lists(state: Night, order: Order, params: dict[str, str]) -> dict[str, str]:
    """Without those for whose items the order is a branch."""
    lists = {each.listing.for_each.source for each in state.orders.lineage(order) if each.listing}
    return {name: value for name, value in params.items() if name not in lists} if lists else params


def _built_in(state: Night, order: Order, job: str | None) -> dict[str, str]:
    chain, sent = state.chain(order.chain), state.orders.lineage(order)[-1]
    kind = "P" if sent.scheduled_for else "T"
    dated = f"#{sent.date}#{kind}{sent.number:011}-{sent.id.removesuffix(f'#{sent.number}')}"
    return {
        "returnCode": str(order.exit_code),
        "js7TimedOut": str(order.timed_out).lower(),
        "js7OrderId": dated if chain.dialect == "js7" and sent.scheduled_for else sent.id,
        "js7DatedOrderId": dated,
        "js7OrderDate": str(sent.date),
        "js7JobExecutionCount": str(order.executions.get(job or "", 0)),
        "js7WorkflowPath": order.chain,
        "js7WorkflowPosition": f"{order.chain}:{order.step}",
        "js7ControllerId": "nightrun",
        "js7Label": (order.step in chain.steps and chain.steps[order.step].label) or order.step,
        "js7JobName": (job or "").rpartition("/")[2],
        **clock_variables(state.now, sent.scheduled_for, chain.zone or state.zone),
    }


def _defaults(state: Night, order: Order) -> dict[str, str]:
    """They read only what cannot change, so each step finds the same."""
    chain, sent = state.chain(order.chain), state.orders.lineage(order)[-1]
    if not (formulas := {name: declared.default for name, declared in chain.declare.items() if declared.default}):
        return {}
    given = (
        chain.params | sent.standing_params | {name: sent.params[name] for name in sent.given if name in sent.params}
    )
    clock = clock_variables(sent.submitted_at, sent.scheduled_for, chain.zone or state.zone)
    wanted = {name: formula for name, formula in formulas.items() if name not in given}
    values = _values(wanted, {**given, **_built_in(state, sent, None), **clock})
    return {name: as_text(value) for name, value in values.items()}


def js7_env(state: Night, order: Order, job: str) -> dict[str, str]:
    if state.chain(order.chain).dialect != "js7":
        return {}
    variables = _built_in(state, order, job) | _tries(state, order, state.chain(order.chain).steps.get(order.step))
    env = {name: variables[variable] for name, variable in _JS7_NAMES.items()}
    for prefix, function in _JS7_TIMES.items():
        env[f"JS7_{prefix}_DATE"] = text = time_of(function, variables, "yyyy-MM-dd HH:mm:ssZ", "")
        env |= {f"JS7_{prefix}_{part}": text[first:last] for part, (first, last) in _JS7_PARTS.items()}
    return env


def take_values(state: Night, order: Order, values: dict[str, str]) -> bool:
    """Those that a job wrote. False if they do not fit."""
    chain = state.chain(order.chain)
    values = {
        name: value for name, value in values.items() if not (name in chain.declare and chain.declare[name].final)
    }
    computed = (name for name, declared in chain.declare.items() if declared.default)
    fixed = {*order.given, *order.standing_params, *chain.params, *computed} if chain.params_win else set()
    params = order.params | {name: value for name, value in values.items() if name not in fixed}
    overruled = order.overruled | {name: value for name, value in values.items() if name in fixed}
    if size_of(params | overruled) > MAX_PARAMETER_BYTES:
        return False
    order.params, order.overruled = params, overruled
    return True


def remember(state: Night, order: Order, step: Step, ending: Ending) -> bool:
    """False if the values do not fit. A run that did not end by itself leaves those of the run before."""
    if step.job and ending.cause not in (Cause.EXIT, Cause.BAD_OUTPUT):
        return True
    label = step.label or (None if state.chain(order.chain).dialect == "js7" else order.step)
    names = {"label": label, "job": step.job and step.job.rpartition("/")[2]}
    writers = {(kind, name) for kind, name in names.items() if name}
    if not (step.remember or (step.gives_values and _is_read_by_a_board(state, order, writers))):
        return True
    values = dict(ending.values) | ({} if ending.exit_code is None else {"returnCode": str(ending.exit_code)})
    remembered = order.remembered | {written_by(*writer): values for writer in sorted(writers)}
    if fits := size_of(_flat(remembered)) <= 2 * MAX_PARAMETER_BYTES:
        order.remembered = remembered
    return fits


def _is_read_by_a_board(state: Night, order: Order, writers: set[tuple[str, str]]) -> bool:
    """A JS7 workflow may be read without its boards, so its steps cannot say `remember` for them."""
    if (chain := state.chain(order.chain)).dialect != "js7" or not state.boards:
        return False
    names = (name for step in chain.steps.values() if step.post or step.expect for name in step.boards)
    return any(writers & state.boards[name].board.recalls() for name in names if name in state.boards)


def _flat(remembered: dict[str, dict[str, str]]) -> dict[str, str]:
    return {writer + name: value for writer, values in remembered.items() for name, value in values.items()}


def missing_order(state: Night, run: Run) -> str | None:
    """A workflow's job is named `CHAIN/JOB`. Started alone, `rm -r "$DIR"/*` would find its variable empty."""
    chain = run.job.rpartition("/")[0]
    for step in state.chain(chain).steps.values() if run.order is None and chain in state.chains else ():
        if step.job == run.job and (unset := sorted(step.env.keys() - run.definition.env.keys())):
            return f"its variable {unset[0]} comes from an order: `nightrun order {chain}`"
    return None


def inputs_of(state: Night, order: Order, step: Step) -> Inputs:
    defaults = _defaults(state, order)
    if not (step.arguments or step.env):
        return Inputs(defaults, {}, {})
    variables = variables_of(state, order, step)
    arguments = _values({name: each for name, each in step.arguments.items() if name not in variables}, variables)
    env = _values(step.env, {**arguments, **variables})
    late = {prefixed(name): value for name, value in arguments.items()} | env
    agent_env = {name: checked_for_job(value.formula) for name, value in late.items() if isinstance(value, Late)}
    return Inputs(_texts(arguments) | defaults, _texts(env), agent_env)


def texts_of(formulas: dict[str, str], variables: Mapping[str, Value]) -> dict[str, str]:
    """For another order. Without those that are `missing`."""
    return {name: as_text(value) for name, value in _values(formulas, variables).items()}


def _values(formulas: dict[str, str], variables: Mapping[str, Value]) -> dict[str, Value]:
    """Without those that are `missing`."""
    values, size = dict[str, Value](), 0
    for name, formula in formulas.items():
        if (value := evaluate(formula, variables)) is not None:
            values[name] = value
            size += size_of({name: value.formula if isinstance(value, Late) else as_text(value)})
        if size > MAX_PARAMETER_BYTES:
            raise FormulaError(f"its values grew past {MAX_PARAMETER_BYTES:,} bytes")
    return values


def _texts(values: dict[str, Value]) -> dict[str, str]:
    return {name: as_text(value) for name, value in values.items() if not isinstance(value, Late)}
