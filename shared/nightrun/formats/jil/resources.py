"""`insert_resource`, which stands once for each machine that has an amount of its own."""

from dataclasses import dataclass, field

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Place
from nightrun.formats.common.validation import define, is_valid_name
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.declared import Declared
from nightrun.formats.jil.pairs import Pair, Statement

_KINDS = {"R": "renewable", "D": "depletable", "T": "threshold"}
_EVERYWHERE = ""


@dataclass
class _Resource:
    place: Place
    kind: str
    description: str | None = None
    amounts: dict[str, int] = field(default_factory=dict)
    """By machine."""


class Resources(Declared):
    noun = "resource"
    keys = ("res_type", "amount", "machine", "description")

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._resources: dict[str, _Resource] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._resources

    def insert(self, name: str, statement: Statement) -> None:
        given, head = self.given(name, statement), statement.head
        if "amount" not in given:
            self.error(name, head, "missing", "amount is required")
        machine = self._machine(name, given)
        if name not in self._resources:
            if not is_valid_name(self.findings, "resources", name, head.place):
                return
            if not self.findings.claim("resources", name, head.place):
                return
            self._resources[name] = _Resource(
                head.place, self.parsed(name, given.get("res_type"), _kind) or "renewable"
            )
        resource = self._resources[name]
        if machine in resource.amounts:
            self.error(name, head, "duplicate", f"it is defined twice: at {resource.place} and at {head.place}")
        elif resource.amounts and _EVERYWHERE in (machine, *resource.amounts):
            self.error(name, head, "conflict", "it has one amount for all machines or one for each, not both")
        else:
            resource.amounts[machine] = self.parsed(name, given.get("amount"), values.number) or 0
            self._describe(name, given)

    def update(self, name: str, statement: Statement) -> None:
        """An amount with a sign is added to the one before."""
        given = self.given(name, statement)
        if (machine := self._inserted_for(name, statement, given)) is None:
            return
        amounts = self._resources[name].amounts

        def changed(value: str) -> int:
            if (text := values.text(value))[:1] not in ("+", "-"):
                return values.number(value)
            if text[0] == "+":
                return amounts[machine] + values.number(text[1:])
            return amounts[machine] - values.number(text[1:], amounts[machine])

        if (amount := self.parsed(name, given.get("amount"), changed)) is not None:
            amounts[machine] = amount
        self._describe(name, given)

    def delete(self, name: str, statement: Statement) -> None:
        given = self.given(name, statement)
        if name in self._resources and "machine" not in given:
            self._resources[name].amounts.clear()
        elif (machine := self._inserted_for(name, statement, given)) is None:
            return
        else:
            del self._resources[name].amounts[machine]
        if not self._resources[name].amounts:
            del self._resources[name]
            self.findings.release("resources", name)

    def finish(self) -> None:
        for name, resource in self._resources.items():
            self._define(name, resource)

    def _define(self, name: str, resource: _Resource) -> None:
        amounts = resource.amounts
        size = {"amount": amounts[_EVERYWHERE]} if _EVERYWHERE in amounts else {"per_agent": amounts}
        fields = {"kind": resource.kind, "description": resource.description, **size}
        define(self.findings, "resources", name, fields, lambda _: (resource.place, ""))

    def _machine(self, name: str, given: dict[str, Pair]) -> str:
        return self.parsed(name, given.get("machine"), values.name) or _EVERYWHERE

    def _inserted_for(self, name: str, statement: Statement, given: dict[str, Pair]) -> str | None:
        machine = self._machine(name, given)
        if name in self._resources and machine in self._resources[name].amounts:
            return machine
        scope = f" on {machine}" if machine else " for all machines" if name in self._resources else ""
        self.not_inserted(name + scope, statement.head)
        return None

    def _describe(self, name: str, given: dict[str, Pair]) -> None:
        resource = self._resources[name]
        if self.parsed(name, given.get("res_type"), _kind) not in (None, resource.kind):
            self.error(name, given["res_type"], "conflict", f"it stays {resource.kind} for good")
        resource.description = self.parsed(name, given.get("description"), values.text) or resource.description


def _kind(value: str) -> str:
    if (kind := _KINDS.get(values.text(value).upper())) is None:
        raise ValueError(f"must be R (renewable), D (depletable) or T (threshold), not {value!r}")
    return kind
