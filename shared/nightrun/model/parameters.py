"""Named values that a run is given, and the variables that they become."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from nightrun.errors import Refused
from nightrun.model.values import MAX_TEXT, Label, checked_text

MAX_PARAMETER_BYTES = 100_000
_LIST_FACTOR = 10
"""A list may be so much longer than other values, as its items are passed one by one."""
TOO_LONG = "LIST_TOO_LONG_FOR_A_VARIABLE"
"""One word, and no JSON."""

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PROTECTED = re.compile(
    r"""
    (LD|DYLD|BASH|GLIBC|MALLOC|LC|GIT|SSH|SSL|SUDO|XDG|NIGHTRUN|NPM|JDK|OPENSSL|KRB5)_.* | (PYTHON|PERL|RUBY|LUA_|PHP).*
    | (MAN|CD|CLASS|LIB|NLS|LOC|F|GCONV_|SHLIB_|LIBRARY_|NODE_|GEM_)?PATH | (HTTPS?|ALL|FTP|NO)_PROXY | .*_CA_BUNDLE
    | IFS | ENV | HOME | USER | LOGNAME | SHELL | SHELLOPTS | BASHOPTS | ZDOTDIR | PS[0-4] | PROMPT_COMMAND | OPTIND
    | PWD | OLDPWD | TMPDIR | TZ | TZDIR | LANG | LANGUAGE | PAGER | EDITOR | VISUAL | LESSOPEN | HOSTALIASES
    | (TAR|NODE)_OPTIONS | (JAVA|ORACLE|GEM|CURL)_HOME | _?JAVA_(TOOL_)?OPT(ION)?S
    | AUTORUN | AUTO_JOB_NAME | (SCHEDULER|JS7)_RETURN_VALUES
    """,
    re.VERBOSE,
)
_ONLY_DEFINED = re.compile(
    r"""
    AUTO(SYS|USER|ROOT|SERV|PID|_JOB_PID)
    | BASH | (GLOB|EXEC|F)IGNORE | GLOBSORT | POSIXLY_CORRECT | POSIX_PEDANTIC | TMOUT | FUNCNEST | TEXTDOMAIN(DIR)?
    | SH_OPTIONS | _AST_FEATURES | A__z | EXECSHELL | JOBMAX | PIPESTATUS | _
    """,
    re.VERBOSE,
)
"""A job's own `params` may set these, as its `env` may, but a value that a run is given may not."""


def can_be_variable(name: str) -> bool:
    """False also for a name that decides which code a command runs: whoever may give a value may not do that."""
    return can_be_defined(name) and not _ONLY_DEFINED.fullmatch(name)


def refuse_unless_variables(names: Iterable[str]) -> None:
    for name in names:
        if not can_be_variable(name):
            raise Refused(f"a parameter cannot set {name}, which is no variable's name or a protected one")


def can_be_defined(name: str) -> bool:
    return bool(_VARIABLE.fullmatch(name)) and not _PROTECTED.fullmatch(name.upper() if "_proxy" in name else name)


def prefixed(name: str) -> str:
    """The variable in which JobScheduler's scripts look for a parameter."""
    return "SCHEDULER_PARAM_" + re.sub(r"[^A-Z0-9_]", "_", name.upper())


def _allowance(value: str) -> int:
    return _LIST_FACTOR if value.startswith(("[", "\ufeff[")) and value.rstrip().endswith("]") else 1


def size_of(parameters: dict[str, str]) -> int:
    """As it counts towards the limit."""
    return sum(len(name.encode()) + len(value.encode()) // _allowance(value) for name, value in parameters.items())


def without_long_lists(parameters: dict[str, str]) -> dict[str, str]:
    """Those that a process can have as variables."""
    return {name: value for name, value in parameters.items() if len(value.encode()) <= MAX_TEXT}


def with_long_lists_marked(parameters: dict[str, str]) -> dict[str, str]:
    """A script would take a list that is unset for an empty one."""
    return dict.fromkeys(parameters, TOO_LONG) | without_long_lists(parameters)


def as_json_list(items: list[Any]) -> str:
    return json.dumps(items, ensure_ascii=False, separators=(",", ":"))


def _within_limit(parameters: dict[str, str]) -> dict[str, str]:
    if size_of(parameters) > MAX_PARAMETER_BYTES:
        raise ValueError(
            f"parameters have at most {MAX_PARAMETER_BYTES:,} bytes together, of which a JSON list counts a tenth"
        )
    return parameters


LIST_AS_JSON = BeforeValidator(
    lambda value: as_json_list(value) if isinstance(value, list) else value, json_schema_input_type=str | list[object]
)
_Value = Annotated[str, LIST_AS_JSON, AfterValidator(lambda value: checked_text(value, MAX_TEXT * _allowance(value)))]
Parameters = Annotated[dict[Label, _Value], AfterValidator(_within_limit)]
