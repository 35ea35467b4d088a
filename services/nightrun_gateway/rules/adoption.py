"""Puts a revision in force in the gateway, once dependencies has accepted it."""

from collections.abc import Iterator

from nightrun.tables import Foreseen
from nightrun_gateway.rules import listings
from nightrun_gateway.rules.state import Defined, Gateway, Origins, Proposal


def adopt(state: Gateway, proposal: Proposal) -> None:
    listings.forget_stale(state, proposal.content)
    for kind, names in proposal.content.removed.items():
        for name in names:
            state.definitions.delete((kind, name))
            del state.estate.of_kind(kind)[name]
    for row in _rows(state, proposal):
        state.definitions.put(row)
    for kind, definitions in proposal.content.put:
        state.estate.of_kind(kind).update(definitions)
    note_origins(state, proposal.origins)


def foreseen(state: Gateway, proposal: Proposal) -> Iterator[Foreseen]:
    """What `adopt` will store, so that it can be written while dependencies decides."""
    for kind, names in proposal.content.removed.items():
        yield from (Foreseen(state.definitions, state.definitions.rows[kind, name], is_deleted=True) for name in names)
    yield from (Foreseen(state.definitions, row) for row in _rows(state, proposal))


def note_origins(state: Gateway, origins: Origins) -> None:
    """A definition that has only moved to another file must not be pruned with the old one."""
    rows = state.definitions.rows
    for kind, by_name in origins.items():
        for name, origin in by_name.items():
            if (row := rows.get((kind, name))) and row.origin is not origin and row.origin != origin:
                state.definitions.put(row).origin = origin


def _rows(state: Gateway, proposal: Proposal) -> Iterator[Defined]:
    for kind, definitions in proposal.content.put:
        origins, bodies = proposal.origins.get(kind, {}), state.coming_bodies[proposal.number, kind]
        for name, definition in definitions.items():
            if name not in bodies:
                bodies[name] = definition.model_dump(mode="json", exclude_defaults=True)
            yield Defined(kind, name, bodies[name], origins.get(name) or state.definitions.rows[kind, name].origin)
