"""Puts variables into the values of others. No shell sees the text, so nothing in it can run."""

import re
from collections.abc import Mapping

from nightrun.model.values import MAX_TEXT
from nightrun_executor.tries import CannotStartError

_REFERENCE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([^{}$\s]+)\})", re.ASCII)


def expand(templates: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """A template may name another. Where it comes back to itself, as `PATH=$PATH:/opt` does, it gets what is given."""
    done: dict[str, str] = {}
    begun: set[str] = set()

    def value_of(name: str) -> str:
        if name in templates and name not in begun:
            begun.add(name)
            parts = _REFERENCE.split(templates[name])
            pieces = [value_of(part) if at % 3 else part for at, part in enumerate(parts) if part]
            if sum(map(len, pieces)) > MAX_TEXT:
                raise CannotStartError(f"the variable {name} expands to more than {MAX_TEXT:,} characters")
            done[name] = "".join(pieces)
        return done.get(name, given.get(name, ""))

    return {name: value_of(name) for name in templates}
