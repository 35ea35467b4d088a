"""Flattens a workflow's nested instructions into steps."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

from nightrun.formats.common.source import Fault
from nightrun.formats.js7 import step_keys
from nightrun.formats.js7.admission import periods_of
from nightrun.formats.js7.fork_list import for_each_of
from nightrun.formats.js7.formulas_in_steps import remember_values
from nightrun.formats.js7.jobs import formula_of, formulas_of, read_job
from nightrun.formats.js7.positions import SEGMENT, Block, FindOutline, Outline, Path, Retried
from nightrun.formats.js7.tree import Node

_MAX_STEPS = 10_000
_ONLY_DESCRIBE = ("position", "positionString", "sourcePos", "state")
_AGENT = ("agentName", "agentPath", "agentId")
"""Of an instruction with others in it. Each of their jobs names its own."""
_GROUPS = {"Segment": SEGMENT, "Options": "options", "StickySubagent": "stickySubagent"}
_NEVER = {"dates": date(1970, 1, 1)}
"""A period that no order waits for, and that one with `any_time` passes."""
_Step = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Scope:
    uncaught: _Step = field(default_factory=lambda: {"on_error": "halt"})
    """The keys of a step whose failure no Try catches."""
    catch: str | None = None
    attempt: str | None = None
    """The Try in whose catch it is."""
    tries_of: str | None = None
    """The Try in either of whose blocks it is."""
    locking: tuple[str, ...] = ()
    """The Locks around it, outermost first."""
    held: frozenset[str] = frozenset()
    stops: bool = False
    """Options ask that a failure stop the order where it is, even inside a Try."""
    after_cycle: str | None = None
    """Where a Break goes."""
    finish: str | None = None
    """Where a Finish goes, in a branch that has a result."""
    path: Path = ()
    """The position of the block or the instruction."""
    label: str | None = None
    """The instruction's."""
    try_part: str | None = None
    """For `catchCount`, which sees through an If and no other block."""

    def inside(self, branch: str, label_suffix: str | None = None) -> "_Scope":
        """For a block of the instruction. JOC names the block after that instruction's label."""
        is_choice = branch.startswith(("then", "else"))
        return replace(
            self,
            path=(*self.path, branch),
            label=self.label and self.label + (f"+{label_suffix}" if label_suffix else ""),
            try_part=self.try_part if is_choice else branch if branch in ("try", "catch") else None,
        )

    @property
    def tries(self) -> _Step:
        return {"tries_of": self.tries_of, "try_part": self.try_part}

    def depths_of(self, branch: str) -> list[int]:
        """The lengths of the positions of the blocks of this kind around it, outermost first."""
        return [depth for depth, each in enumerate(self.path, 1) if str(each).partition("+")[0] == branch]


class Compiler:
    def __init__(self, workflow: str, root: Node, outline_of: FindOutline) -> None:
        self.workflow, self.zone, listed = workflow, root.get(str, "timeZone") or "UTC", root.child("jobs")
        self.jobs = {job: read_job(listed.need(Node, job), self.zone) for job in listed.values}
        self.day_offset = timedelta(0)
        self.steps: dict[str, _Step] = {}
        self.lines: dict[str, int] = {}
        self.reasons: list[str] = []
        self.outline, self._outline_of = Outline(), outline_of
        self._uses: Counter[str] = Counter()
        self._retried: set[str] = set()
        self._inner_locks: list[str] = []
        self._nested: list[tuple[str, tuple[str, ...]]] = []
        """Each Lock inside others, with those."""
        self._contested: set[str] = set()
        """The outermost Locks in which branches compete for a lock."""
        self._handled: list[tuple[str, int]] = []
        """The steps whose failure a Try or a Fork deals with, and the depth of its block."""
        self._breaks: list[tuple[str, int]] = []
        self._retries: list[tuple[Retried, int]] = []
        """Like the Breaks, each with the depth of the block on whose instruction it works."""
        self._end = self._name("end", 0)

    def compile(self, workflow: Node) -> None:
        self._block(workflow, self._end, _Scope())
        self.steps[self._end] = {}
        self._take_inner_locks_early()
        remember_values(self.steps)

    def _take_inner_locks_early(self) -> None:
        """So that no order waits while it holds a lock. Branches that compete for one must take it in turn, though."""
        for name, around in self._nested:
            for outer in () if around[0] in self._contested else around:
                for lock, share in self.steps[name]["locks"].items():
                    before = (locks := self.steps[outer]["locks"]).get(lock, 0)
                    locks[lock] = "all" if "all" in (share, before) else max(share, before)

    def _name(self, wish: str, line: int) -> str:
        name = wish
        while name in self.lines:
            self._uses[wish] += 1
            name = f"{wish}-{self._uses[wish] + 1}"
        if len(self.lines) >= _MAX_STEPS:
            raise Fault(line, "too-large", f"a workflow has at most {_MAX_STEPS:,} steps")
        self.lines[name] = line
        return name

    def _block(self, block: Node, after: str, scope: _Scope) -> str:
        """Returns its first step."""
        for node in block.children("instructions"):
            node.pass_over(*_ONLY_DESCRIBE)
        nodes = [node for node in block.children("instructions") if node.raw("TYPE") != "ImplicitEnd"]
        wishes = (
            node.get(str, "label") or node.get(str, "jobName") or node.need(str, "TYPE").lower() for node in nodes
        )
        names = [*(self._name(wish, node.line) for wish, node in zip(wishes, nodes, strict=True)), after]
        self.outline.labels |= {scope.label: scope.path} if scope.label else {}
        handled, breaks, retries = len(self._handled), len(self._breaks), len(self._retries)
        for number, (node, name, following) in enumerate(zip(nodes, names, names[1:], strict=False)):
            label = node.get(str, "label")
            self._instruction(node, name, following, replace(scope, path=(*scope.path, number), label=label))
            if label:
                self.steps[name]["label"] = label
                self.outline.steps.setdefault(label, name)
        self.outline.blocks[scope.path] = Block(
            names,
            halt_at=[name for name, depth in self._handled[handled:] if depth <= len(scope.path)],
            without_locks=list(scope.locking),
            breaks=[name for name, depth in self._breaks[breaks:] if depth <= len(scope.path)],
            retried=next((each for each, depth in self._retries[retries:] if depth <= len(scope.path)), None),
        )
        return names[0]

    def _step(self, name: str, after: str, scope: _Scope) -> _Step:
        on_error = {"on_error": "catch", "error": scope.catch} if scope.catch else scope.uncaught
        if scope.stops:
            on_error = {"on_error": "suspend"}
        elif scope.catch or not scope.uncaught:
            self._handled.append((name, scope.depths_of("try" if scope.catch else "fork")[-1]))
        place = {"within": scope.locking[-1] if scope.locking else None, **scope.tries}
        self.steps[name] = {"next": after, **place, **on_error}
        return self.steps[name]

    def _instruction(self, node: Node, name: str, after: str, scope: _Scope) -> None:
        kind = node.get(str, "TYPE") or ("Execute.Named" if node.raw("jobName") else node.need(str, "TYPE"))
        own = replace(scope, catch=None) if node.get(bool, "uncatchable") else scope
        step = self._step(name, after, _Scope() if kind == "Finish" else own)
        match kind:
            case "Execute.Named" | "Execute.Anonymous":
                step |= self._execute(node, name, named=kind == "Execute.Named")
            case "If" | "CaseWhen":
                self._choose(node, step, after, scope)
            case "Fork":
                step["fork"] = self._fork(node, node.children("branches"), scope)
            case "ForkList":
                step |= {"fork": self._fork(node, [node], scope), "for_each": for_each_of(node, self.reasons)}
            case "Try" | "Retry" if "try" in node.values or kind == "Try":
                step |= self._try(node, name, after, scope)
            case "Retry":
                if scope.attempt is None:
                    raise node.fault("a Retry stands only in the catch of a Try")
                step["again"] = scope.attempt
                self._retried.add(scope.attempt)
                depth = scope.depths_of("catch")[-1]
                self._retries.append((Retried(scope.attempt, scope.path[:depth]), depth))
            case "Lock":
                self._lock(node, name, after, scope)
            case "Fail":
                step |= {"fail": self._message(node), "values": step_keys.named_values(node)}
            case "Finish":
                outcome = node.child("outcome")
                step.clear()
                node.pass_over("message")
                if node.get(bool, "unsuccessful") or outcome.raw("TYPE") not in (None, "Succeeded"):
                    step["fail"] = self._message(outcome if outcome.raw("message") else node)
                    step["values"] = step_keys.named_values(outcome)
                    step |= scope.tries
                elif scope.finish:
                    step |= {"when": "true", "next": scope.finish}
            case "Segment" | "Options" | "StickySubagent":
                step |= {"when": "true", "next": self._group(node, after, scope.inside(_GROUPS[kind]))}
            case "AdmissionTime":
                step |= self._admission(node, after, scope)
            case "Cycle":
                step |= self._cycle(node, name, after, scope)
            case "Break":
                if scope.after_cycle is None:
                    raise node.fault("a Break stands only in a Cycle, and not in a Fork inside that")
                step |= {"when": "true", "next": scope.after_cycle}
                self._breaks.append((name, scope.depths_of("cycle")[-1]))
            case "Sleep":
                step["sleep"] = step_keys.sleep(node, self.reasons)
            case "Prompt":
                step["prompt"] = step_keys.formula_or_text(node, "question")
            case "AddOrder":
                step["order"] = step_keys.new_order(node, self._outline_of, self.reasons)
            case "PostNotices" | "PostNotice":
                step |= {"post": boards} if (boards := step_keys.boards(node)) else {"when": "true"}
            case "ExpectNotices" | "ExpectNotice":
                step["expect"] = step_keys.expectation(node, self.reasons)
            case "ConsumeNotices":
                step["expect"] = step_keys.expectation(node, self.reasons)
                step["next"] = self._consume(node, name, after, scope)
            case _:
                self.reasons.append(f"the instruction {kind[:50]} on line {node.line} is not supported")
                step["fail"] = "'unsupported'"
                node.pass_over(*node.values)

    def _message(self, node: Node) -> str:
        return step_keys.formula_or_text(node, "message") if node.get(str, "message") else "'failed'"

    def _extra(self, wish: str, node: Node, keys: _Step, after: str, scope: _Scope) -> str:
        """A step that no instruction stands for."""
        self._step(name := self._name(wish, node.line), after, scope).update(keys)
        return name

    def _group(self, node: Node, after: str, scope: _Scope) -> str:
        """An agent is one host here, so the jobs that name it stick to that host already."""
        if node.raw("subagentClusterIdExpr", "subagentBundleIdExpr", "subagentSelectionIdExpr"):
            self.reasons.append(f"a StickySubagent that chooses its subagents, on line {node.line}, is not supported")
        node.pass_over(*_AGENT)
        stops = node.get(bool, "stopOnFailure")
        return self._block(
            node.child("block", "subworkflow"), after, replace(scope, stops=scope.stops if stops is None else stops)
        )

    def _admission(self, node: Node, after: str, scope: _Scope) -> _Step:
        first = self._block(node.child("block"), after, scope.inside("admissionTime"))
        skips = node.get(bool, "skipIfNoAdmissionStartForOrderDay", "skipIfNoAdmissionForOrderDay")
        periods = list(periods_of(node.child("admissionTimeScheme"), self.reasons)) or [_NEVER]
        return {"during": periods, "next": first, "otherwise": after if skips else None}

    def _cycle(self, node: Node, name: str, after: str, scope: _Scope) -> _Step:
        back = self._extra(f"{name}-again", node, {"again": name}, after, scope)
        first = self._block(node.child("cycleWorkflow"), back, replace(scope.inside("cycle"), after_cycle=after))
        cycle = step_keys.cycle(node, self.reasons) | {"day_starts": self.day_offset}
        return {"cycle": cycle, "next": first, "otherwise": after}

    def _consume(self, node: Node, name: str, after: str, scope: _Scope) -> str:
        """Only an order that comes to the end of the block consumes the notices. A catch or a Break leaves them."""

        def released(target: str | None) -> str | None:
            return target and self._extra(f"{name}-release", node, {"release": name}, target, scope)

        last = self._extra(f"{name}-consume", node, {"consume": name}, after, scope)
        inner = replace(scope, catch=released(scope.catch), after_cycle=released(scope.after_cycle))
        return self._block(node.child("subworkflow"), last, inner.inside("consumeNotices"))

    def _execute(self, node: Node, name: str, *, named: bool) -> _Step:
        if named:
            if (job := node.need(str, "jobName")) not in self.jobs:
                raise Fault(node.line, "undefined-job", f"the workflow's jobs have none named {job}")
        else:
            job = name
            while job in self.jobs:
                job += "+"
            self.jobs[job] = read_job(node.need(Node, "job"), self.zone)
        arguments = self.jobs[job].arguments | formulas_of(node.child("defaultArguments"), self.reasons, for_job=True)
        return {
            "job": f"{self.workflow}/{job}",
            "arguments": arguments,
            "env": dict(self.jobs[job].env),
            "only_on": self.jobs[job].only_on,
            "values_win": self.jobs[job].is_v1_compatible,
        }

    def _choose(self, node: Node, step: _Step, after: str, scope: _Scope) -> None:
        for number, case in enumerate(
            node.children("whens") or node.children("ifThens") or node.children("cases") or [node]
        ):
            case.pass_over("TYPE", *_ONLY_DESCRIBE)
            if number:
                step["otherwise"] = name = self._name("else-if", case.line)
                step = self._step(name, after, scope)
            then = f"then+{number + 1}" if number else "then"
            step["when"] = formula_of(case, "predicate", self.reasons)
            step["next"] = self._block(case.child("then"), after, scope.inside(then, then))
        step["otherwise"] = self._block(node.child("else"), after, scope.inside("else", "else"))

    def _fork(self, node: Node, branches: list[Node], scope: _Scope) -> list[str]:
        inner = replace(scope, catch=None, attempt=None, after_cycle=None, finish=None, uncaught={"on_error": "halt"})
        if node.get(bool, "joinIfFailed"):
            inner = replace(inner, uncaught={})
        firsts, wanted, given = [], Counter[str](), set[str]()
        node.pass_over(*_AGENT)
        for branch in branches:
            branch_id = None if branch is node else str(branch.raw("id"))
            own = inner.inside(f"fork+{branch_id}" if branch_id else "fork", branch_id)
            workflow, before = branch.child("workflow"), len(self._inner_locks)
            result = formulas_of(workflow.get(Node, "result") or branch.child("result"), self.reasons)
            if twice := sorted(given & result.keys()):
                raise branch.fault(f"two branches have a result named {twice[0][:255]}")
            given.update(result)
            # A result that cannot be worked out fails the Fork.
            ending = replace(own, uncaught={}, stops=False)
            last = self._extra("result", branch, {"result": result}, self._end, ending) if result else None
            firsts.append(self._block(workflow, last or self._end, replace(own, finish=last)))
            wanted.update(set(self._inner_locks[before:]))
        if not firsts:
            raise node.fault("a Fork needs branches")
        if any(count > 1 or node.raw("TYPE") == "ForkList" for count in wanted.values()):
            self._contested.update(scope.locking[:1])
        return firsts

    def _try(self, node: Node, name: str, after: str, scope: _Scope) -> _Step:
        attempt = {"tries": node.get(int, "maxTries"), "delays": node.get(list, "retryDelays") or []}
        in_catch, in_try = (replace(scope.inside(each, each), tries_of=name) for each in ("catch", "try"))
        catch = self._block(node.child("catch"), after, replace(in_catch, attempt=name))
        first = self._block(node.need(Node, "try"), after, replace(in_try, catch=catch, attempt=None))
        if name not in self._retried and any(attempt.values()):
            raise node.fault("maxTries and retryDelays need a Retry in the catch")
        return {"attempt": attempt, "next": first}

    def _lock(self, node: Node, name: str, after: str, scope: _Scope) -> None:
        held, locks = set(scope.held), self.steps[name].setdefault("locks", {})
        for demand in node.children("demands") or [node]:
            lock = demand.need(str, "lockName", "lockPath", "lockId").rpartition("/")[2]
            if lock in held:
                raise demand.fault(f"the order holds lock {lock} here already")
            held.add(lock)
            locks[lock] = "all" if (count := demand.get(int, "count")) is None else count
            self._inner_locks.append(lock)
        if scope.locking:
            self._nested.append((name, scope.locking))
        inner = replace(scope.inside("lock"), locking=(*scope.locking, name), held=frozenset(held))
        self.steps[name]["next"] = self._block(node.child("lockedWorkflow"), after, inner)
