"""Flattens a workflow's nested instructions into steps."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

from nightrun.formats.common.source import Fault
from nightrun.formats.js7 import step_keys
from nightrun.formats.js7.admission import periods_of
from nightrun.formats.js7.fork_list import for_each_of
from nightrun.formats.js7.formulas_in_steps import count_catches, remember_values
from nightrun.formats.js7.jobs import formula_of, formulas_of, read_job
from nightrun.formats.js7.positions import SEGMENT, Block, FindOutline, Outline, Path
from nightrun.formats.js7.tree import Node
from nightrun.model.formulas import FormulaError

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
    within: str | None = None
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
    catches: str = "0"
    """The formula for `catchCount`."""

    def inside(self, branch: str, label_suffix: str | None = None) -> "_Scope":
        """For a block of the instruction. JOC names the block after that instruction's label."""
        is_choice = branch.startswith(("then", "else"))
        return replace(
            self,
            path=(*self.path, branch),
            label=self.label and self.label + (f"+{label_suffix}" if label_suffix else ""),
            catches=self.catches if is_choice else {"try": "tryCount - 1", "catch": "tryCount"}.get(branch, "0"),
        )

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
        self._labeled: set[str] = set()
        self._catches: dict[str, str] = {}
        self._uses: Counter[str] = Counter()
        self._retried: set[str] = set()
        self._inner_locks: list[str] = []
        self._handled: list[tuple[str, int]] = []
        """The steps whose failure a Try or a Fork deals with, and the depth of its block."""
        self._ties: list[tuple[str, int]] = []
        """The instructions that work on one around them, and the depth of its block."""
        self._end = self._name("end", 0)

    def compile(self, workflow: Node) -> None:
        self._block(workflow, self._end, _Scope())
        self.steps[self._end] = {}
        try:
            for name, formula in self._catches.items():
                count_catches(self.steps[name], formula)
        except FormulaError as error:
            raise workflow.fault(f"with catchCount worked out, {error}") from None
        remember_values(self.steps, self._labeled, self.reasons)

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
        handled, ties = len(self._handled), len(self._ties)
        for number, (node, name, following) in enumerate(zip(nodes, names, names[1:], strict=False)):
            if (label := node.get(str, "label")) == name:
                self._labeled.add(name)
            self._instruction(node, name, following, replace(scope, path=(*scope.path, number), label=label))
        self.outline.blocks[scope.path] = Block(
            names,
            halt_at=[name for name, depth in self._handled[handled:] if depth <= len(scope.path)],
            without_locks=[scope.within] if scope.within else [],
            needs=next((kind for kind, depth in self._ties[ties:] if depth <= len(scope.path)), None),
        )
        return names[0]

    def _step(self, name: str, after: str, scope: _Scope) -> _Step:
        on_error = {"on_error": "catch", "error": scope.catch} if scope.catch else scope.uncaught
        if scope.stops:
            on_error = {"on_error": "suspend"}
        elif scope.catch or not scope.uncaught:
            self._handled.append((name, scope.depths_of("try" if scope.catch else "fork")[-1]))
        self._catches[name] = scope.catches
        self.steps[name] = {"next": after, "within": scope.within, "tries_of": scope.tries_of, **on_error}
        return self.steps[name]

    def _instruction(self, node: Node, name: str, after: str, scope: _Scope) -> None:
        kind = node.get(str, "TYPE") or ("Execute.Named" if node.raw("jobName") else node.need(str, "TYPE"))
        own = replace(scope, catch=None) if node.get(bool, "uncatchable") else scope
        step = self._step(name, after, _Scope(catches=scope.catches) if kind == "Finish" else own)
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
                self._ties.append((kind, scope.depths_of("catch")[-1]))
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
                self._ties.append((kind, scope.depths_of("cycle")[-1]))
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
        is_list = node.raw("TYPE") == "ForkList"
        for lock in sorted(lock for lock, count in wanted.items() if (count > 1 or is_list) and scope.within):
            self.reasons.append(f"branches that compete for lock {lock[:255]} inside another Lock are not supported")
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
        """The outermost Lock takes those inside it too, so that no order waits while it holds one."""
        outer, held = scope.within or name, set(scope.held)
        locks = self.steps[outer].setdefault("locks", {})
        for demand in node.children("demands") or [node]:
            lock = demand.need(str, "lockName", "lockPath", "lockId").rpartition("/")[2]
            if lock in held:
                raise demand.fault(f"the order holds lock {lock} here already")
            held.add(lock)
            count, before = demand.get(int, "count"), locks.get(lock, 0)
            locks[lock] = "all" if count is None or before == "all" else max(count, before)
            self._inner_locks.append(lock)
        if scope.within:
            self.steps[name]["when"] = "true"
            self._ties.append(("Lock", scope.depths_of("lock")[0]))
        inner = replace(scope.inside("lock"), within=outer, held=frozenset(held))
        self.steps[name]["next"] = self._block(node.child("lockedWorkflow"), after, inner)
