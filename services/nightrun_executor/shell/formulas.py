"""A program that works out a job's `agent_env` where the shell cannot, because a formula does more than join text.

The try's shell runs it after the agent's profile, so it has the owner's rights and ends with the try. Its input is a
`Request`, a NUL, and the shell's environment. It prints an assignment for each variable that has a value.
"""

import json
import os
import sys
from functools import cache
from pathlib import Path
from shlex import join, quote
from typing import NamedTuple

from nightrun.model.formulas import FormulaError, as_text, evaluate
from nightrun.model.formulas.parser import Node, parse
from nightrun.model.formulas.values import VARIABLE_NAME
from nightrun.model.parameters import MAX_PARAMETER_BYTES
from nightrun_executor.accounts import tool
from nightrun_executor.shell import arithmetic
from nightrun_executor.storage import scratch
from nightrun_executor.tries import CannotStartError

HELD = "NIGHTRUN__FOR_"
"""Before a variable's name, it makes that of the one which holds its value until the job's own are set."""
_MAIN = "import sys; sys.path += sys.argv[1:]; from nightrun_executor.shell.formulas import main; main()"


class Request(NamedTuple):
    formulas: dict[str, str]
    stem: str
    shell_texts: list[str]
    """In which no value may run as code."""


@cache
def _program() -> str:
    """A profile may set LD_LIBRARY_PATH or PYTHONHOME for other programs, so this one gets the agent's own."""
    own = [f"{name}={os.environ[name]}" for name in ("LD_LIBRARY_PATH",) if name in os.environ]
    folders = filter(os.path.isabs, sys.path)
    return join([tool("env", "coreutils"), "-i", *own, sys.executable, "-IB", "-X", "utf8", "-c", _MAIN, *folders])


def asking(request: Request) -> str:
    """The lines of the script. As in a formula that only joins text, a variable need not have been exported."""
    names = sorted({name for formula in request.formulas.values() for name in _names_read(parse(formula).root)})
    exports = "".join(f"export {name}; " for name in names)
    cat = quote(tool("cat", "coreutils"))
    given = f"{exports}command -p printf '%s\\0' {quote(json.dumps(request))}; {cat} /proc/self/environ"
    return f'NIGHTRUN__VALUES=$( ({given}) | {_program()} 7>&- 8>&-) || exit\neval "$NIGHTRUN__VALUES" || exit'


def _names_read(root: Node) -> list[str]:
    nodes = [root]
    for node in nodes:
        nodes += () if node.kind == "literal" else node.parts
    given = (node.parts[0].parts[0] for node in nodes if node.kind == "env")
    return [name for name in given if isinstance(name, str) and VARIABLE_NAME.fullmatch(name)]


class _Shell:
    def __init__(self, environment: list[str], stem: str) -> None:
        self._variables = dict(entry.partition("=")[::2] for entry in environment)
        self._stem, self._files = stem, dict[tuple[str, str], str]()

    def variable(self, name: str) -> str | None:
        return self._variables.get(name)

    def file(self, content: str, name: str) -> str:
        if (content, name) not in self._files:
            path = Path(scratch.made_file(self._stem, len(self._files), name))
            path.parent.mkdir(0o700)
            path.write_bytes(os.fsencode(content))
            path.chmod(0o400)
            self._files[content, name] = str(path)
        return self._files[content, name]


def _values(request: Request, shell: _Shell) -> dict[str, str]:
    values, size = dict[str, str](), 0
    for name, formula in request.formulas.items():
        try:
            if (value := evaluate(formula, {}, shell)) is not None:
                values[name] = as_text(value)
                size += len(os.fsencode(values[name]))
        except (FormulaError, OSError, UnicodeError) as error:
            raise CannotStartError(f"{name} has no value: {error}") from None
        if size > MAX_PARAMETER_BYTES:
            raise CannotStartError(f"their values grew past {MAX_PARAMETER_BYTES:,} bytes")
    arithmetic.refuse_code(request.shell_texts, values.items())
    return values


def main() -> None:
    given, *environment = os.fsdecode(sys.stdin.buffer.read()).split("\0")
    request = Request(*json.loads(given))
    try:
        values = _values(request, _Shell(environment, request.stem))
    except CannotStartError as error:
        sys.exit(" ".join(str(error).splitlines()))
    sys.stdout.buffer.write(os.fsencode("".join(f"{HELD}{name}={quote(value)}\n" for name, value in values.items())))
