"""Formulas over an order's variables, in JS7's syntax."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator

from nightrun.model.formulas.evaluation import Agent, value_of
from nightrun.model.formulas.parser import function_parts, parse
from nightrun.model.formulas.values import (
    ENV_IS_LATE,
    ON_THE_AGENT,
    FormulaError,
    Value,
    as_list,
    as_object,
    as_text,
    as_truth,
    is_number,
    literal,
)
from nightrun.model.values import Text

__all__ = [
    "Formula",
    "FormulaError",
    "JobFormula",
    "Value",
    "as_list",
    "as_object",
    "as_text",
    "as_truth",
    "checked",
    "checked_for_job",
    "evaluate",
    "function_parts",
    "is_number",
    "literal",
]


def evaluate(formula: str, variables: Mapping[str, Value], agent: Agent | None = None) -> Value:
    """Without an agent, a value that needs one is `Late`."""
    return value_of(parse(formula).root, variables, agent)


def checked(formula: str) -> str:
    if parse(formula).calls & ON_THE_AGENT:
        raise FormulaError(ENV_IS_LATE)
    return formula


def checked_for_job(formula: str) -> str:
    parse(formula)
    return formula


Formula = Annotated[Text, AfterValidator(checked)]
JobFormula = Annotated[Text, AfterValidator(checked_for_job)]
"""It may use `env()` and `toFile()`."""
