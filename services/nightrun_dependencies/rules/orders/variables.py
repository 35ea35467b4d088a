"""What the formulas and the job of a step can read, and what its job may change."""

from nightrun.model.chain import Step
from nightrun.model.formulas import FormulaError, as_text, evaluate
from nightrun.model.parameters import MAX_PARAMETER_BYTES, size_of
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order, Run


def variables_of(state: Night, order: Order, step: Step) -> dict[str, str]:
    built_in = {
        "returnCode": str(order.exit_code),
        "js7OrderId": state.orders.lineage(order)[-1].id,
        "js7WorkflowPath": order.chain,
        "js7Label": order.step,
        "js7JobName": (step.job or "").rpartition("/")[2],
    }
    return state.chain(order.chain).params | order.standing_params | step.params | order.params | built_in


def take_values(state: Night, order: Order, values: dict[str, str]) -> bool:
    """Those that a job wrote. False if they do not fit."""
    chain = state.chain(order.chain)
    values = {
        name: value for name, value in values.items() if not (name in chain.declare and chain.declare[name].final)
    }
    fixed = {*order.given, *order.standing_params, *chain.params} if chain.params_win else set()
    params = order.params | {name: value for name, value in values.items() if name not in fixed}
    overruled = order.overruled | {name: value for name, value in values.items() if name in fixed}
    if size_of(params | overruled) > MAX_PARAMETER_BYTES:
        return False
    order.params, order.overruled = params, overruled
    return True


def missing_order(state: Night, run: Run) -> str | None:
    """A workflow's job is named `CHAIN/JOB`. Started alone, `rm -r "$DIR"/*` would find its variable empty."""
    chain = run.job.rpartition("/")[0]
    for step in state.chain(chain).steps.values() if run.order is None and chain in state.chains else ():
        if step.job == run.job and (unset := sorted(step.env.keys() - run.definition.env.keys())):
            return f"its variable {unset[0]} comes from an order: `nightrun order {chain}`"
    return None


def arguments_and_env(state: Night, order: Order, step: Step) -> tuple[dict[str, str], dict[str, str]]:
    if not (step.arguments or step.env):
        return {}, {}
    variables = variables_of(state, order, step)
    arguments = _texts({name: each for name, each in step.arguments.items() if name not in variables}, variables)
    return arguments, _texts(step.env, arguments | variables)


def _texts(formulas: dict[str, str], variables: dict[str, str]) -> dict[str, str]:
    texts, size = {}, 0
    for name, formula in formulas.items():
        texts[name] = as_text(evaluate(formula, variables))
        if (size := size + size_of({name: texts[name]})) > MAX_PARAMETER_BYTES:
            raise FormulaError(f"its values grew past {MAX_PARAMETER_BYTES:,} bytes")
    return texts
