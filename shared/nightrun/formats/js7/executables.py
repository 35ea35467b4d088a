"""What a job runs, as a command."""

import re
from shlex import quote
from typing import NamedTuple

from nightrun.formats.common.microsoft import is_windows_path
from nightrun.formats.js7.tree import Node
from nightrun.model.formulas import literal

_EXECUTABLES = '"${JS7_AGENT_CONFIG_DIR:?set it in the profile of the agent}"/executables/'
_VARIABLE = r"\$(?:[^\W\d]\w*|\{[\w.]+\})"
_WORD = re.compile(r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+|\S""", re.DOTALL)
_IN_QUOTES = re.compile(rf"\\(.)|({_VARIABLE})|(.)", re.DOTALL)
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|((?:\\.|[^'"\\])+)""", re.DOTALL)


class Command(NamedTuple):
    text: str
    words: dict[str, str]
    """Variables that it reads, with their formulas."""


def command_of(executable: Node, reasons: list[str]) -> Command | None:
    match kind := executable.get(str, "TYPE") or "ShellScriptExecutable":
        case "ShellScriptExecutable" | "ScriptExecutable" | "ExecutableScript":
            return Command(executable.need(str, "script").replace("\r\n", "\n").strip() or ":", {})
        case "PathExecutable" | "ExecutablePath":
            if is_windows_path(path := executable.need(str, "path", "file")):
                reasons.append(f"a Windows path ({path[:400]}) is not supported")
            return Command(f"exec {'' if path.startswith('/') else _EXECUTABLES}{quote(path)}", {})
        case "CommandLineExecutable":
            return _command_line(executable)
    name = executable.get(str, "className")
    reasons.append(f"the executable {kind[:50]}{f' (the Java job {name[:200]})' if name else ''} is not supported")
    return None


def _command_line(executable: Node) -> Command:
    """No shell reads it in JS7, so a variable's value stays one word, and `;` or `*` is text."""
    words, formulas = list[str](), dict[str, str]()
    for word in _WORD.findall(executable.need(str, "command")):
        if word in ("'", '"', "\\"):
            raise executable.fault(f"in its command, a {word} is not closed")
        texts, variables = [""], []
        for single, double, bare in _PIECE.findall(word):
            texts[-1] += single
            for escaped, variable, plain in _IN_QUOTES.findall(double or bare):
                texts[-1] += escaped or plain
                if variable:
                    variables.append(variable)
                    texts.append("")
        if variables:
            name = f"JS7_COMMAND_WORD_{len(words)}"
            pairs = (f"{literal(text)} ++ {variable} ++ " for text, variable in zip(texts, variables, strict=False))
            formulas[name] = "".join(pairs) + literal(texts[-1])
        words.append(f'"${name}"' if variables else quote(texts[0]))
    if not words:
        raise executable.fault("its command is empty")
    return Command(" ".join(["exec", *words]), formulas)
