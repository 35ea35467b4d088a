"""The items of a step with `for_each`. Each has a branch of the order, as a job's item has a run."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod

from nightrun.model.chain import Step
from nightrun.model.formulas import FormulaError, Value, as_object, as_text, evaluate
from nightrun.model.formulas.values import UnsetError
from nightrun.model.lists import MAX_ITEMS, BranchPerItem, items_of, quoted
from nightrun.model.parameters import without_long_lists
from nightrun.model.status import OrderStatus, Status
from nightrun_dependencies.rules.orders.variables import variables_of
from nightrun_dependencies.rules.runs import items
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Item, Listing, Order


def load(state: Night, order: Order, step: Step, for_each: BranchPerItem) -> None:
    """Raises FormulaError, before any branch has begun."""
    around = [each for each in state.orders.lineage(order)[1:] if each.listing]
    if any(each.step == order.step for each in around):
        raise FormulaError("for_each: its branch leads back to this step")
    variables = variables_of(state, order, step)
    texts = _texts(state, for_each, variables)
    if len(texts) * prod(state.items.tally(each.listing.whole).total for each in around if each.listing) > MAX_ITEMS:
        raise FormulaError(f"for_each: with the lists around it, it would have more than {MAX_ITEMS:,} items")
    ids = set()
    for index, text in enumerate(texts):
        try:
            own = _own(for_each, index, text)
            _params(for_each, own, variables)
            name = as_text(evaluate(for_each.id, {**variables, **own})) if for_each.id else index
        except FormulaError as error:
            raise FormulaError(f"for_each: item {index + 1}, {quoted(text)}: {error}") from None
        if name in ids:
            raise FormulaError(f"for_each: two items have the id {quoted(str(name))}")
        ids.add(name)
    order.listing = Listing(state.count("run"), step.fork[0], for_each)
    items.add(state, order.listing.whole, order.chain, texts, {})


def _texts(state: Night, for_each: BranchPerItem, variables: dict[str, str]) -> list[str]:
    source = for_each.source
    try:
        if not (for_each.is_formula or source in variables):
            raise UnsetError(f"the parameter {source} is not set")
        return items_of(as_text(evaluate(source, variables)) if for_each.is_formula else variables[source])
    except FormulaError as error:
        if state.is_forecast and isinstance(error, UnsetError):
            return [] if for_each.params or for_each.id else [""]  # No formula could read an item that is made up.
        raise FormulaError(f"for_each: {error}") from None
    except ValueError as error:
        raise FormulaError(f"for_each: {source[:80]} {error}") from None


def _own(for_each: BranchPerItem, index: int, text: str) -> dict[str, str]:
    return {for_each.variable: text} | ({for_each.index: str(index)} if for_each.index else {})


def _params(for_each: BranchPerItem, own: dict[str, str], variables: dict[str, str]) -> dict[str, str]:
    if for_each.params is None:
        return own
    fields: Mapping[str, Value] = as_object(evaluate(for_each.params, {**variables, **own}))
    return {name: as_text(value) for name, value in fields.items() if value is not None}


def next_item(state: Night, order: Order) -> Item | None:
    """One whose branch may begin now."""
    if order.listing is None or order.canceled:
        return None
    tally = state.items.tally(order.listing.whole)
    has_room = len(tally.begun) < order.listing.for_each.parallel and tally.written <= items.MOST_WRITTEN
    return state.items[tally.waiting[0]] if tally.waiting and has_room else None


def give_item(state: Night, order: Order, branch: Order, item: Item) -> None:
    """The branch has no copy of the list, though its formulas can read it. Raises FormulaError."""
    assert order.listing
    for_each, branch.item, branch.suspended = order.listing.for_each, item.id, order.suspended
    state.items.replace(replace(item, status=Status.RUNNING))
    branch.params, branch.standing_params, branch.overruled = (
        without_long_lists({name: value for name, value in each.items() if name != for_each.source})
        for each in (order.params, order.standing_params, order.overruled)
    )
    step = state.chain(order.chain).steps.get(order.step) or Step()
    variables = variables_of(state, order, step) if for_each.params else {}
    own = _params(for_each, _own(for_each, item.number - 1, item.text), variables)
    branch.params, branch.given = branch.params | own, [*order.given, *own]


def take_result(state: Night, branch: Order, values: dict[str, str]) -> None:
    assert branch.item
    state.items.replace(replace(state.items[branch.item], values=values))


def branch_ended(state: Night, branch: Order) -> None:
    assert branch.item
    status = Status.SUCCESS if branch.status is OrderStatus.SUCCESS else Status.FAILURE
    state.items.replace(replace(state.items[branch.item], status=status, message=branch.message))


def close(state: Night, order: Order) -> None:
    """Gives the order its branches' results, as lists."""
    assert order.listing
    if state.items.tally(order.listing.whole).written > items.MOST_WRITTEN:
        order.branch_failure, order.told = "the results of its branches are more than can be handed on", False
    order.has_run = order.has_run or bool(state.items.tally(order.listing.whole).total)
    order.results, order.listing = dict(items.gathered(state.items.take_all(order.listing.whole))), None
