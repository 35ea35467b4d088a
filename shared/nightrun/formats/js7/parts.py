"""Puts job resources and include scripts into a workflow, as JS7 does when it deploys and runs one."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from nightrun.formats.common.source import Fault
from nightrun.formats.js7.tree import Node, last_part, nodes_in
from nightrun.model.formulas import FormulaError
from nightrun.model.formulas.parser import Reference, parse, substituted
from nightrun.model.job import MAX_JOB_BYTES

LACKS = "\0lacks"
"""The key under which a job is told what could not be put in."""

_NAMES = ("jobResourceNames", "jobResourcePaths")
_INCLUDE = re.compile(r"^[ \t]*(?:##|::|//)![ \t]*include\b[ \t]*(\S*)(.*)$", re.MULTILINE | re.IGNORECASE)
_QUOTED = r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_REPLACE = re.compile(rf"\s*--replace[ \t]*=\s*{_QUOTED}\s*[,:]\s*{_QUOTED}\s*")

FindPart = Callable[[str, str], Node | None]
Formulas = Callable[[Node, list[str]], dict[str, str]]


def absent(noun: str, name: str) -> str:
    return f"the {noun} {name[:255]} is not in these files: apply it together with the workflow"


class Parts:
    def __init__(self, find: FindPart, formulas_of: Formulas) -> None:
        self._find, self._formulas_of = find, formulas_of

    def put_into(self, workflow: Node) -> list[str]:
        """Returns what the workflow lacks outside its jobs."""
        shared, nodes, lacks = workflow.listed(str, *_NAMES), list(nodes_in(workflow)), list[str]()
        jobs = [node for node in nodes if isinstance(executable := node.values.get("executable"), Node) and executable]
        jobs = [job for job in jobs if job is not workflow.values.get("jobs")]
        inside = {id(node) for job in jobs for node in nodes_in(job)}
        for node in nodes:
            if id(node) not in inside:
                self._resolve_references(node, lacks)
        for job in jobs:
            self._complete(job, [*job.listed(str, *_NAMES), *shared])
        return lacks

    def _complete(self, job: Node, resources: list[str]) -> None:
        executable, lacks = job.need(Node, "executable"), list[str]()
        env, variables = dict[str, str](), dict[str, str]()
        for name in reversed(resources):
            if resource := self._resource(name, lacks):
                own = self._variables(resource)
                variables |= own
                given = resource.child("env").values
                env |= {key: _with_variables(self._formula(value, resource), own) for key, value in given.items()}
        own_env = executable.child("env")
        for key, value in own_env.values.items():
            env[key] = _with_variables(value, variables, as_fallback=True) if isinstance(value, str) else value
        executable.values["env"] = Node(own_env.line, env)
        for node in nodes_in(job):
            self._resolve_references(node, lacks)
        if script := executable.get(str, "script"):
            executable.values["script"] = self._with_includes(script, executable, lacks)
        job.values[LACKS] = list(dict.fromkeys(lacks))

    def _resource(self, name: str, lacks: list[str]) -> Node | None:
        if (resource := self._find("jobresource", last_part(name))) is None:
            lacks.append(absent("job resource", last_part(name)))
        return resource

    def _variables(self, resource: Node) -> dict[str, str]:
        listed = resource.child("arguments", "variables", "settings")
        return {key: self._formula(value, resource) for key, value in listed.values.items()}

    def _formula(self, value: object, resource: Node) -> str:
        """One that is not supported stays as it is, and is named where a job needs it."""
        flaws: list[str] = []
        formula = self._formulas_of(Node(resource.line, {"value": value}), flaws)["value"]
        return str(value) if flaws else formula

    def _resolve_references(self, node: Node, lacks: list[str]) -> None:
        def formula_for(found: Reference) -> str | None:
            if not (found.resource and (resource := self._resource(found.resource, lacks))):
                return None
            variables = self._variables(resource)
            whole = "{" + ", ".join(f"`{name}`: {formula}" for name, formula in variables.items()) + "}"
            return variables.get(found.name, "missing") if found.name else whole

        for key, value in node.values.items():
            if isinstance(value, str) and key != "script" and re.search("JobResource:|jobResourceVariable", value):
                try:
                    node.values[key] = substituted(value, formula_for)
                except FormulaError as error:
                    if key not in ("title", "label"):
                        lacks.append(f"the expression {value[:80]!r} on line {node.line} is not supported: {error}")

    def _with_includes(self, script: str, executable: Node, lacks: list[str]) -> str:
        size = len(script)

        def included(line: re.Match[str]) -> str:
            nonlocal size
            if not line[1] or _REPLACE.sub("", line[2]).strip():
                raise executable.fault(f'{line[0].strip()[:100]} is not ##!include NAME [--replace="OLD","NEW"]...')
            if (found := self._find("script", line[1])) is None:
                lacks.append(absent("include script", line[1]))
                return line[0]
            text = found.need(str, "script").replace("\r\n", "\n")
            for old, new in (map(_unquoted, pair) for pair in _REPLACE.findall(line[2])):
                if not old or size + len(text) + text.count(old) * len(new) > 4 * MAX_JOB_BYTES:
                    raise executable.fault(f"a --replace of {line[1]} has nothing to look for, or makes it too long")
                text = text.replace(old, new)
            if (size := size + len(text)) > MAX_JOB_BYTES:
                raise Fault(
                    executable.line, "too-large", f"with its includes, a script has over {MAX_JOB_BYTES:,} bytes"
                )
            if _INCLUDE.search(text):
                lacks.append(f"an include inside the include script {line[1][:255]} is not supported, as in JS7")
            return text

        return _INCLUDE.sub(included, script.replace("\r\n", "\n"))


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text[1:-1])


def _with_variables(formula: str, variables: Mapping[str, str], *, as_fallback: bool = False) -> str:
    def formula_for(found: Reference) -> str | None:
        if found.resource or found.name is None or found.name not in variables:
            return None
        return f"$`{found.name}` orElse ({variables[found.name]})" if as_fallback else variables[found.name]

    try:
        return substituted(formula, formula_for)
    except FormulaError:
        with suppress(FormulaError):
            # The fault is in one of the variables, so that is the text to be named.
            faulty = [
                variables[each.name] for each in parse(formula).references if each.name and each.name in variables
            ]
            return " ++ ".join(f"({each})" for each in faulty)
        return formula
