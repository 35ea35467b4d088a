"""What somebody may read of earlier definitions."""

from collections.abc import Iterable, Iterator

from nightrun.messages.replies import Changed
from nightrun.model.channels import Rules
from nightrun.model.estate import Definitions
from nightrun.rights.ownership import Ownership, Scope


def readable(scope: Scope, changes: Iterable[Changed], *versions: Definitions) -> Iterator[Changed]:
    """A job's box or group may have made it another team's, so each version is judged as it was."""
    now = scope.ownership
    sides = [(Scope(Ownership(now.teams, {**now.jobs, **each.jobs}), scope.teams), each) for each in versions]
    for change in changes:
        if all(_may_read(by, each, change.kind, change.name) for by, each in sides):
            yield change


def _may_read(scope: Scope, version: Definitions, kind: str, name: str) -> bool:
    named = version.of_kind(kind)
    return name not in named or may_read_definition(scope, kind, name, named[name] if kind == "notify" else None)


def may_read_definition(scope: Scope, kind: str, name: str, rules: Rules | None) -> bool:
    """A team reads itself, and the `notify` rules that name only its channels."""
    if scope.may_read(kind, name) or (kind == "teams" and name in (scope.teams or ())):
        return True
    channels = [each for rule in rules.rules for each in rule.to] if rules else []
    return bool(channels) and all(scope.has("channels", each) for each in channels)
