"""Keeps values from running as code where bash and ksh evaluate them.

Wherever they expect a number or a variable's name, these shells read `a[$(command)]` as an array's element, and run the
command. `declare` does the same with `($(command))`. No quoting stops that, and a value can get there by way of any
variable. So such a value is refused if the job's shell text has any such place.
"""

import re
from collections.abc import Iterable

from nightrun_executor.tries import CannotStartError

_SUBSCRIPT = re.compile(r"""[\w\]]\[(?![^]['"\\$`(]*\])""")
"""The beginning of one that is more than plain text."""
_ARRAY = re.compile(r"\s*\(.*(\$[({]|`|[<>]\().*\)\s*", re.DOTALL)
_EXPANSION = re.compile(r"[$`]|[<>]\(")
_EVALUATES = re.compile(
    r"""
      \(\( | [\w$(]\[ | \[[^]\n]{0,200}\]\+?= | \$\{! | \$\{[\w@*]+:[^-=?+] | \s-(eq|ne|lt|le|gt|ge|v)\s
    | (?<![\w./-])(let|declare|typeset|local|readonly|integer|float|shift|ulimit|(export\s+-[aA]))\s
    | (?<![\w./-])(read|unset|wait)\s[^\n;|&<]{0,200}\$ | \bprintf\s[^\n]{0,200}%[-+0-9.]*[*dfiux]
    | \b(RANDOM|SRANDOM|SECONDS|OPTIND|HISTCMD|LINENO|TMOUT)=
    """,
    re.VERBOSE,
)


def refuse_code(texts: Iterable[str], values: Iterable[tuple[str, str]]) -> None:
    name = next((name for name, value in values if _could_run(value)), None)
    if name and (place := next(filter(None, map(_EVALUATES.search, texts)), None)):
        raise CannotStartError(
            f"the value of {name} has a command or a variable within brackets, "
            f"which the shell could run where the job has {place[0].strip()[:40]!r}"
        )


def _could_run(value: str) -> bool:
    if (opening := _SUBSCRIPT.search(value)) and _EXPANSION.search(value, opening.end(), value.rfind("]") + 1):
        return True
    return value.rstrip().endswith(")") and bool(_ARRAY.fullmatch(value))
