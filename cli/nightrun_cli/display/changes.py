"""The old and the new values of changed definitions, for people."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import click

from nightrun_cli.display.text import printable

_COLOURS = {"-": "red", "+": "green"}


def print_values(changes: Sequence[dict[str, Any]]) -> None:
    lines = []
    shown = [change for change in changes if "old" in change or "new" in change]
    for change in shown:
        title = f"{change['change']} {change['kind'].removesuffix('s')} {change['name']}"
        lines.append(click.style(printable(title), bold=True))
        for sign, key, value in _differing("", change.get("old", {}), change.get("new", {})):
            lines.append(click.style(printable(f"  {sign} {key}: {_text(value)}"), fg=_COLOURS[sign]))
    if len(shown) < len(changes):
        lines.append(f"The values of {len(changes) - len(shown):,} more are left out.")
    if lines:
        click.echo("\n".join(lines))


def _differing(path: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Goes down to the innermost keys that differ. A key of which only the order or a secret differs comes whole."""
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict) and before != after:
            yield from _differing(f"{path}{key}.", before, after)
        elif before != after or not path:
            yield from ((sign, path + key, side[key]) for sign, side in (("-", old), ("+", new)) if key in side)


def _text(value: object) -> str:
    if value is None:
        return "(none)"
    return value if isinstance(value, str) and value.strip() == value != "" else json.dumps(value, ensure_ascii=False)
