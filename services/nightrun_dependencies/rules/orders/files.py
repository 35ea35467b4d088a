"""Makes an order for each file that arrives in a chain's folder."""

from nightrun.messages.services import FilesFound
from nightrun.model.chain import order_name
from nightrun.model.status import OrderStatus
from nightrun_dependencies.rules.orders import progress
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Order, OrderedFile


def files_found(state: Night, found: FilesFound) -> None:
    if found.chain not in state.chains or found.source not in state.chain(found.chain).files:
        return  # It crossed with a change of definitions.
    for file in [file for file in state.files.values() if file.chain == found.chain and file.path not in found.files]:
        if (file.source.folder, file.source.regex) == (found.source.folder, found.source.regex):
            _gone(state, file)
    for path, version in found.files.items():
        known = state.files.get((found.chain, path))
        order = state.orders.get(state.orders.by_name.get(order_name(found.chain, path), 0))
        if order is None and (known is None or (known.taken and known.version != version)):
            progress.send_for_file(state, OrderedFile(found.chain, path, found.source, version, version))
        elif known is None:
            # It went and came back while its order ran, so it gets another when that one ends.
            state.files.put(OrderedFile(found.chain, path, found.source, "", version, taken=True))
        elif known.seen != version:
            state.files.put(known).seen = version
            # Until a step comes to take it, a change may be a job's own edit. After that, it is another file.
            if not known.taken and not (order and _is_being_taken(state, order)):
                known.version = version


def _is_being_taken(state: Night, order: Order) -> bool:
    step = state.chain(order.chain).steps.get(order.step)
    return step is not None and step.takes_file and order.run is not None


def _gone(state: Night, file: OrderedFile) -> None:
    state.files.delete((file.chain, file.path))
    number = state.orders.by_name.get(order_name(file.chain, file.path))
    if number and not (order := state.orders[number]).has_run:
        progress.leave_line(state, order)
        progress.end(state, order, OrderStatus.CANCELED, "its file vanished before the first step")
