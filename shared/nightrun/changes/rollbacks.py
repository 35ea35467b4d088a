"""Turns a rollback into the load that brings an earlier revision back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import Field

from nightrun.changes.sources import Key, Sources
from nightrun.errors import NotFound
from nightrun.messages.commands import Rollback
from nightrun.model.estate import Definitions, Load, Origin, Problem, Revision
from nightrun.model.values import Frozen
from nightrun.wording import counted


class Move(Frozen):
    """A definition that a revision removed, or gave to another source."""

    kind: str
    name: str
    was: Origin
    to: Origin | None = None


class Past(Frozen):
    """What the revisions after a given one have touched, as it was then."""

    last_number: int = 0
    """The last that had been given to a revision, and decided, when this was read."""
    exists: bool = True
    definitions: Definitions = Field(default_factory=Definitions)
    absent: tuple[Key, ...] = ()
    """What was not defined then."""
    moves: tuple[Move, ...] = ()
    """Since then, newest first."""
    renamed: dict[str, str] = Field(default_factory=dict)
    """The names that jobs had then, by their present ones."""
    folders: tuple[str, ...] = ()
    """The hot folders."""
    is_partial: bool = False
    """Some of it is left out, as the sender may not change that."""


@dataclass
class Restoration:
    load: Load
    gone: dict[str, list[str]]
    problems: list[Problem]
    remark: str


def no_such_revision(number: int) -> NotFound:
    return NotFound(f"there is no revision {number}: see `nightrun revisions`")


def moves_of(
    revision: Revision, new: Mapping[str, Mapping[str, Origin]], stored: Mapping[Key, Origin]
) -> Iterator[Move]:
    for kind, names in revision.removed.items():
        yield from (Move(kind=kind, name=name, was=stored[kind, name]) for name in names if (kind, name) in stored)
    for kind, origins in new.items():
        for name, to in origins.items():
            if (was := stored.get((kind, name))) and was.source != to.source:
                yield Move(kind=kind, name=name, was=was, to=to)


def restoration(origins: Mapping[Key, Origin], command: Rollback, past: Past) -> Restoration:
    """Raises Refused."""
    if not past.exists:
        raise no_such_revision(command.revision)
    put = {(kind, name): each for kind, named in past.definitions for name, each in named.items()}
    gone = dict.fromkeys(key for key in past.absent if key in origins)
    then = _origins_then(origins, past.moves)
    keys = [*put, *gone, *(key for key in then if key in origins and key not in put and key not in gone)]
    remark = f"; back to revision {command.revision}" + ", for what this token may change" * past.is_partial
    if command.source:
        owns = Sources(Load(), command.source, origins).owns
        if not any(map(owns, (*origins.values(), *then.values()))):
            raise NotFound(f"no definition has the source {command.source}: see `nightrun revisions`")
        if lost := sum(key in origins and owns(at) and not owns(origins[key]) for key, at in then.items()):
            remark += f", but for {counted(lost, 'definition')} that another source has taken over"
        keys = [key for key in keys if owns(origins.get(key) or then[key])]
    # A job whose new name stays must not come back under its old one too, or it would run twice.
    staying = origins.keys() - set(keys) if past.renamed else set()
    if (
        twins := {("jobs", old) for new, old in past.renamed.items() if ("jobs", new) in staying}
        & put.keys() - origins.keys()
    ):
        keys = [key for key in keys if key not in twins]
        remark += f", but for {counted(len(twins), 'job')} whose new name this rollback does not cover"
    placed: dict[str, dict[str, Origin]] = {}
    removed: dict[str, list[str]] = {}
    for kind, name in keys:
        if (kind, name) in gone:
            removed.setdefault(kind, []).append(name)
        else:
            placed.setdefault(kind, {})[name] = then.get((kind, name)) or origins[kind, name]
    definitions = Definitions.of({key: put[key] for key in keys if key in put})
    load = Load.model_construct(definitions=definitions, origins=placed, renamed=past.renamed)
    files = {at.file for key in keys for at in (origins.get(key), then.get(key)) if at}
    watched = [folder for folder in past.folders if any(file.startswith(folder + "/") for file in files)]
    return Restoration(load, removed, list(map(_will_reload, watched)), remark)


def _origins_then(origins: Mapping[Key, Origin], moves: tuple[Move, ...]) -> dict[Key, Origin]:
    """A load that changes nothing can move a definition too. It is no revision, so that move is not undone."""
    then: dict[Key, Origin] = {}
    for move in moves:
        at = then.get(key := (move.kind, move.name)) or origins.get(key)
        if move.to is None or (at and at.source == move.to.source):
            then[key] = move.was
    return then


def _will_reload(folder: str) -> Problem:
    message = (
        "this folder is watched, and a rollback changes no file. The folder's next load undoes the rollback of its "
        "definitions, which may be at once: put the earlier files back too"
    )
    return Problem(file=folder, line=0, severity="warning", code="will-reload", message=message)
