"""Formulas over an order's variables, in JS7's syntax."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator

from nightrun.model.formulas.evaluation import value_of
from nightrun.model.formulas.parser import function_parts, parse
from nightrun.model.formulas.values import (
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
    "Value",
    "as_list",
    "as_object",
    "as_text",
    "as_truth",
    "checked",
    "evaluate",
    "function_parts",
    "is_number",
    "literal",
]


def evaluate(formula: str, variables: Mapping[str, Value]) -> Value:
    return value_of(parse(formula).root, variables)


def checked(formula: str) -> str:
    parse(formula)
    return formula


Formula = Annotated[Text, AfterValidator(checked)]
