"""The old and the new values of what a change touches."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_json

from nightrun.messages.replies import Changed
from nightrun.model.channel_masks import masked
from nightrun.model.channels import Channel
from nightrun.model.estate import Definitions
from nightrun.model.kept_masks import hide_secrets
from nightrun.model.values import Frozen

MOST_SHOWN = 2000
MOST_BYTES = 2_000_000


def with_values(change: Changed, before: Definitions, after: Definitions, *, secrets: bool) -> Changed:
    """Without `secrets`, what could be a password is masked."""
    old, new = (estate.of_kind(change.kind).get(change.name) for estate in (before, after))
    return change.model_copy(
        update={"old": _values(old, change.keys, secrets), "new": _values(new, change.keys, secrets)}
    )


def with_some_values(changes: Iterable[Changed], before: Definitions, after: Definitions) -> Iterator[Changed]:
    """As many as a reply has room for. Changed definitions are served first, as their names say the least.

    Secrets are masked for an admin too, because anyone who repeats a command's id gets its reply.
    """
    listed, room = list(changes), MOST_BYTES
    shown: dict[int, Changed] = {}
    for at in sorted(range(len(listed)), key=lambda at: listed[at].change != "changed")[:MOST_SHOWN]:
        change = with_values(listed[at], before, after, secrets=False)
        if (room := room - len(to_json(change))) < 0:
            break
        shown[at] = change
    return (shown.get(at, change) for at, change in enumerate(listed))


def _values(definition: Frozen | None, keys: tuple[str, ...], secrets: bool) -> dict[str, Any] | None:
    """Each of the keys, even with its default. With no keys, all that do not have their default."""
    if definition is None:
        return None
    if isinstance(definition, Channel) and not secrets:
        definition = masked(definition)
    values = definition.model_dump(mode="json", include=set(keys) or None, exclude_defaults=True)
    if len(values) < len(keys):
        values = definition.model_dump(mode="json", include=set(keys)) | values
    if not secrets:
        hide_secrets(values)
    return values
