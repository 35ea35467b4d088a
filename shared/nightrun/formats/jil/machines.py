"""A plain machine is an agent, and a pool is a queue whose providers are its members."""

from collections import defaultdict
from dataclasses import dataclass, field

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.source import Place
from nightrun.formats.common.validation import define, is_valid_name
from nightrun.formats.jil.attributes import values
from nightrun.formats.jil.declared import Declared
from nightrun.formats.jil.pairs import Pair, Statement
from nightrun.model.kept import kept_lines

_PLAIN = ("a", "n", "l", "r", "c")
_POOLS = ("v", "w", "p")
_CONNECTION = (
    *("node_name", "agent_name", "port", "opsys", "character_code", "encryption_type", "key_to_agent"),
    *("heartbeat_attempts", "heartbeat_freq", "provision", "administrator", "communication_alias"),
)


@dataclass
class _Machine:
    place: Place
    kind: str
    max_load: int | None = None
    description: str | None = None
    members: dict[str, tuple[int | None, Place]] = field(default_factory=dict)
    """Of a pool, each with the max_load that is written after it."""
    kept: defaultdict[str | None, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """Attributes that no key says, by the member that they follow. None is the machine itself."""


class Machines(Declared):
    noun = "machine"
    keys = ("type", "machine", "description", "max_load", "factor", *_CONNECTION)

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._machines: dict[str, _Machine] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._machines

    def insert(self, name: str, statement: Statement) -> None:
        given, place = self.given(name, statement), statement.head.place
        written = self.parsed(name, given.get("type"), _type)
        has_others = any(
            pair.key == "machine" and values.text(pair.value) not in (name, "") for pair in statement.pairs
        )
        kind = "queues" if written in _POOLS or has_others else "agents"
        if first := self._machines.get(name):
            self.findings.error(place, "duplicate", f"machine {name} is defined twice: at {first.place} and at {place}")
        elif is_valid_name(self.findings, "agents", name, place) and self.findings.claim(kind, name, place):
            self._machines[name] = _Machine(place, kind)
            self._change(name, statement)

    def update(self, name: str, statement: Statement) -> None:
        given, machine = self.given(name, statement), self._machines[name]
        written = self.parsed(name, given.get("type"), _type)
        if written and (written in _POOLS) != (machine.kind == "queues"):
            self.error(name, given["type"], "conflict", "an agent cannot become a pool, nor a pool an agent")
        elif "machine" in given and machine.kind == "agents":
            self.error(name, given["machine"], "conflict", "only a pool has members")
        else:
            self._change(name, statement)

    def delete(self, name: str, statement: Statement) -> None:
        """With `machine`, it takes those members from a pool."""
        members = [pair for pair in statement.pairs if pair.key == "machine"]
        if (machine := self._machines.get(name)) is None:
            self.not_inserted(name, statement.head)
        elif not members:
            self.findings.release(self._machines.pop(name).kind, name)
            for pool in self._machines.values():
                pool.members.pop(name, None)
        else:
            for pair in members:
                for member in self.parsed(name, pair, values.items) or ():
                    if not machine.members.pop(member, None):
                        self.error(name, pair, "bad-value", f"{member} is not one of its members")

    def finish(self) -> None:
        for name, pool in list(self._machines.items()):
            if pool.kind == "queues":
                self._define_pool(name, pool)
        for name, machine in self._machines.items():
            if machine.kind == "agents":
                self._define(name, machine, {"max_load": machine.max_load})

    def _change(self, name: str, statement: Statement) -> None:
        machine, latest = self._machines[name], list[str]()
        for pair in statement.pairs:
            if pair.key == "description":
                machine.description = values.text(pair.value) or None
            elif pair.key == "machine" and machine.kind == "queues":
                latest = self.parsed(name, pair, values.items) or []
                machine.members |= dict.fromkeys(latest, (None, pair.place))
            elif pair.key == "max_load":
                self._set_max_load(name, pair, latest)
            _keep(machine, pair, latest)
        written = {pair.key for pair in statement.pairs if pair.value}
        if unused := ", ".join(key for key in (*_CONNECTION, "factor") if key in written):
            message = f"machine {name}: no use is made of {unused}: an agent calls in by name"
            self.findings.note(statement.head.place, "unused", message)

    def _set_max_load(self, name: str, pair: Pair, members: list[str]) -> None:
        machine, most = self._machines[name], self.parsed(name, pair, values.number)
        if machine.kind == "agents":
            machine.max_load = most
        elif members:
            machine.members |= dict.fromkeys(members, (most, pair.place))
        elif most is not None:
            message = f"machine {name}: max_load on a whole pool is not supported: give it to the members"
            self.findings.warning(pair.place, "unsupported", message)

    def _define_pool(self, name: str, pool: _Machine) -> None:
        if not pool.members:
            message = f"machine {name}: this pool has no members yet, so a job that names it waits until it has one"
            self.findings.note(pool.place, "empty-pool", message)
        for member, (most, place) in pool.members.items():
            known = self._machines.get(member)
            if known and known.kind == "queues" and member != name:
                self.findings.error(place, "bad-value", f"machine {name}: its member {member} is a pool itself")
            elif most is None or not is_valid_name(self.findings, "agents", member, place):
                continue
            elif known and known.kind == "agents" and known.max_load in (None, most):
                known.max_load = most
            elif known or self.findings.place_of("agents", member):
                message = f"machine {name}: a max_load for {member} in this pool alone is not supported: its own counts"
                self.findings.warning(place, "unsupported", message)
            elif self.findings.claim("agents", member, place):
                self._machines[member] = _Machine(place, "agents", most)
        providers = {each: {"jil": kept_lines(pool.kept[each].items())} for each in pool.members}
        self._define(name, pool, {"description": pool.description, "providers": providers})

    def _define(self, name: str, machine: _Machine, fields: dict[str, object]) -> None:
        fields["jil"] = kept_lines(machine.kept[None].items())
        define(self.findings, machine.kind, name, fields, lambda _: (machine.place, "machine"))


def _keep(machine: _Machine, pair: Pair, members: list[str]) -> None:
    """`members` are those of the last `machine` line."""
    is_pool = machine.kind == "queues"
    if is_pool and pair.key == "machine":
        for member in members:
            machine.kept.pop(member, None)
    elif pair.key != ("description" if is_pool else "max_load"):
        is_usual = pair.key == "type" and values.text(pair.value).lower() == ("v" if is_pool else "a")
        for owner in members if members and pair.key in ("max_load", "factor") else [None]:
            if pair.value and not is_usual:
                machine.kept[owner][pair.key] = pair.value
            else:
                machine.kept[owner].pop(pair.key, None)


def _type(value: str) -> str:
    if (kind := values.text(value).lower()) not in (*_PLAIN, *_POOLS):
        raise ValueError(f"must be a (an agent) or v (a pool), not {kind!r}")
    return kind
