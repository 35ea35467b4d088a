"""The script that prepares a try's shell and then runs its command.

The shell begins with the barrier as its input, the record on descriptors 1 and 2, the script on 3, the output's pipes
on 5 and 6, and on 8 a socket on which its keeper answers. So no value of the job's is in an argument list, or reaches a
program that may be root's.

It must mean the same to dash, bash and ksh. Bash goes on after errors that end the others, hence each `|| exit`.
"""

import os
import re
from collections.abc import Mapping
from functools import cache
from shlex import join, quote
from typing import NamedTuple

from nightrun.job_process import job_secrets
from nightrun.messages.agent import Specification
from nightrun.model.formulas import FormulaError, evaluate
from nightrun.model.formulas.parser import parse
from nightrun.model.formulas.values import AgentFile, AgentFormula, AgentText, AgentVariable, Value, as_agent_text
from nightrun.model.process_limits import RESOURCES, UNLIMITED, Limits
from nightrun.model.shells import is_bourne
from nightrun.model.values import globals_named
from nightrun_executor.accounts import SHELL, Account, with_nightrun
from nightrun_executor.shell import arithmetic, formulas, profiles, watcher
from nightrun_executor.shell.expansion import expand
from nightrun_executor.shell.quoting import rewrite_command, rewrite_path
from nightrun_executor.shell.script_names import script_names
from nightrun_executor.shell.shells import family, find_shell
from nightrun_executor.shim.reopening import signs_in
from nightrun_executor.storage import scratch
from nightrun_executor.tries import CannotStartError

_OURS = "NIGHTRUN__"
"""Begins the name of each variable of the script's own, and of no job's."""
# Within an `&&` list, a profile's `set -e` would have no effect.
ENTRY = 'read -r NIGHTRUN__COMMAND || exit; . /proc/self/fd/3; eval "$NIGHTRUN__COMMAND"'
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FOLDER_VARIABLE = re.compile(rf"\$\{{?({_VARIABLE.pattern})\}}?/")
_INTERPRETER = re.compile(r"\s*#![ \t]*(\S+)[ \t]*(.*)")

# Nothing runs unless the record says so first: an empty record proves that nothing did.
# A profile may define a function named printf, and in some shells that is a program on the PATH.
_OPENING = r"""command -p printf '\0shell %s\0' $$ || exit
exec 7>&1 </dev/null >&5 2>&6 3>&-
umask 022"""
# Other shells end at `. FILE` if the file is missing or broken. Bash, and ksh's `source`, would run the job
# without its settings.
_END_AT_A_BAD_SOURCE = {
    "bash": r"""trap 'if [[ $BASH_COMMAND == @(.|source)\ * && $BASH_COMMAND != *\ *[\ \<]* && $_ == */* ]]
then "$BASH" -O extglob -n "$_" 2>/dev/null || exit 1; fi' ERR""",
    "ksh": "alias source=.",
}
_AUTOSYS = r"""export AUTOPID=$$ AUTO_JOB_PID=$$
[ -d "$AUTOUSER/out" ] || command -p mkdir -p "$AUTOUSER/out" 2>/dev/null 7>&-"""
_STEP = r"""command -p printf '\0step %s\0' {step} >&7"""
_LOCATE = r"""eval {assignment} || exit
case $NIGHTRUN__PATH in /*) ;; *) NIGHTRUN__PATH=$PWD/$NIGHTRUN__PATH ;; esac
command -p printf '\0step %s %s\0' {step} "$NIGHTRUN__PATH" >&7"""
# A path such as /dev/stdout would lead the executor to a file of its own.
_IF_REGULAR = r"""case $NIGHTRUN__PATH in /dev/std* | /dev/fd/* | /proc/*) ;; *) if [ -f "$NIGHTRUN__PATH" ]; then
{then}
fi ;; esac"""
# The keeper says which stream's file the job would empty if it were given that directly. See `shim.reopening`.
_ASK_ROUTE = r"""{{ command -p printf '%s\n' {question} "$PWD" "${{PATH-}}" "${{NIGHTRUN__PROFILES-}}" {names} >&8 &&
command -p printf '\0' >&8 && IFS= read -r NIGHTRUN__REOPENED <&8 || exit; }} 2>/dev/null"""
_TELL_KEEPER = r"""command -p printf '%s %s\0' "$NIGHTRUN__LINE" "$NIGHTRUN__FILE" >&8 &&
IFS= read -r NIGHTRUN__LINE <&8 || exit
[ -z "$NIGHTRUN__LINE" ] || { echo "$NIGHTRUN__LINE" >&6; exit 1; }"""
_ROUTE = r"""if [ "$NIGHTRUN__PATH" -ef "${{NIGHTRUN__FILE-}}" ]; then exec 2>&1; NIGHTRUN__LINE=both
else NIGHTRUN__FILE=$NIGHTRUN__PATH; case $NIGHTRUN__REOPENED in
{stream} | both) exec {descriptor}>&{pipe}; NIGHTRUN__LINE={stream}-piped ;;
*) NIGHTRUN__LINE={stream}-direct ;; esac; fi
{tell}"""
# Only once the error file is located is it known to be the output's file, which then needs the pipe after all.
_PIPE_IF_SHARED = rf"""if [ "$NIGHTRUN__REOPENED" = stderr ] && [ "$NIGHTRUN__PATH" -ef "${{NIGHTRUN__FILE-}}" ]; then
exec >&5 2>&5; NIGHTRUN__LINE=stdout-piped
{_TELL_KEEPER}
fi"""
_CHECK_SPACE = r"""NIGHTRUN__FREE=$(command -p stat -f -c '%a * %S / 1024' -- "$NIGHTRUN__PATH") || exit
NIGHTRUN__FREE=$(($NIGHTRUN__FREE))
[ "$NIGHTRUN__FREE" -ge {size} ] || {{ echo "only $NIGHTRUN__FREE KB are free" >&6; exit 1; }}"""
_CLOSING = r"""command -p printf '\0command \0' >&7 || exit
exec 5>&- 6>&- 7>&- 8>&-"""


class Host(NamedTuple):
    """What the agent adds to a specification."""

    account: Account
    shell: str
    stem: str
    """What the names of the try's scratch files begin with."""
    url: str | None
    profile: str | None
    autosys: Mapping[str, str]
    ca_file: str | None


class Built(NamedTuple):
    text: bytes
    program: bytes | None
    """A command that names its interpreter, for the scratch file that the script hands to that."""
    files: dict[str, bytes]
    """Those that `toFile()` asks for, by path."""
    makes_files: bool
    """Whether the try writes such files itself."""


def build(specification: Specification, host: Host, secrets: Mapping[str, bytes]) -> Built:
    values = {name: value.decode(errors="surrogateescape") for name, value in secrets.items()}
    try:
        return _build(specification, host, values)
    except RecursionError:
        raise CannotStartError("the job's shell text or variables are nested too deeply") from None


def _encoded(text: str) -> bytes:
    if "\0" in text:
        raise CannotStartError("the job's text holds a NUL character, which no process can be given")
    return text.encode(errors="surrogateescape")


def _build(specification: Specification, host: Host, secrets: dict[str, str]) -> Built:
    given = _given_variables(specification, host)
    own = specification.env | secrets
    templates = {name: text for name, text in specification.expanded_env.items() if name not in own}
    own |= expand(templates, given | own)
    _check(specification, own | (specification.agent_env or {}))
    script = _Script(specification.globals, host.shell, host.stem)
    script.lines.append(f"cd {quote(host.account.home)} 2>/dev/null; unset OLDPWD")
    script.export(given)
    script.lines.append(_AUTOSYS)
    script.lines.append(_END_AT_A_BAD_SOURCE.get(family(host.shell), ""))
    if host.profile:
        script.source("read the agent's profile", host.profile)
    script.work_out(specification)
    script.set_variables(own)
    for name in (name for name in specification.agent_env or () if name not in secrets):
        held = formulas.HELD + name
        script.lines.append(f'[ -z "${{{held}+set}}" ] || export {name}="${held}" || exit')
    if specification.profile:
        script.source("read the profile", specification.profile)
    for path, size in (specification.chk_files or {}).items():
        script.locate(f"find {size} KB free (chk_files) in", path)
        script.lines.append(_CHECK_SPACE.format(size=size))
    if specification.stdin:
        script.locate("open the input file", specification.stdin.removeprefix("<"))
        script.lines.append('exec <"$NIGHTRUN__PATH" || exit')
    if specification.stdout or specification.stderr:
        script.choose_route(specification)
    script.redirect(specification.stdout, specification.stderr)
    command, program = _command(specification, host, script)
    script.lines.append(f"NIGHTRUN__COMMAND={quote(command)}")
    if specification.ulimit:
        script.limit(specification.ulimit)
    files = {path: _encoded(file.content) for file, path in script.files.items()}
    return Built(_encoded(script.text()), None if program is None else _encoded(program), files, script.makes_files)


def _command(specification: Specification, host: Host, script: "_Script") -> tuple[str, str | None]:
    """What the shell runs, and the text of the scratch file that this names, if it does."""
    # Naming the interpreter, unlike running the file, works on a disk that is mounted noexec.
    file = scratch.program_file(host.stem)
    if specification.watch:
        # Without its variable, "$INBOX/*" would match the files of another folder.
        script.lines.append("set -u")
        script.locate("work out the path to watch", specification.watch.file)
        script.lines.append(f'export {watcher.PATH_VARIABLE}="$NIGHTRUN__PATH"')
        return f"exec {join([SHELL, file])}", watcher.program(specification.watch)
    command, interpreter = specification.command, _interpreter(specification)
    if names := [] if specification.literal else globals_named(command):
        if interpreter and not _has_sh_quoting(interpreter):
            raise CannotStartError(f"$${names[0]} can stand only in a script for a shell such as sh or bash")
        command = rewrite_command(command, specification.globals, script.hold)
    if not interpreter:
        return command, None
    script.export_held()
    return f"exec {join([*interpreter, file])}", command.lstrip()


def _interpreter(specification: Specification) -> list[str]:
    """Empty if the shell that prepares the try runs the command too."""
    if first_line := _INTERPRETER.match(specification.command):
        return [word for word in map(str.strip, first_line.groups()) if word]
    return [find_shell(specification.shell)] if specification.shell and not is_bourne(specification.shell) else []


def _has_sh_quoting(interpreter: list[str]) -> bool:
    return any(is_bourne(word) or word.rpartition("/")[2] == "zsh" for word in " ".join(interpreter).split())


def _paths(specification: Specification) -> list[str]:
    paths = (specification.profile, specification.stdin, specification.stdout, specification.stderr)
    texts = [text for text in (specification.watch and specification.watch.file, *paths) if text]
    return [*texts, *(specification.chk_files or ())]


def _shell_texts(specification: Specification) -> list[str]:
    interpreter = _interpreter(specification)
    return _paths(specification) + [specification.command] * (not interpreter or _has_sh_quoting(interpreter))


def _check(specification: Specification, variables: Mapping[str, str]) -> None:
    for text in () if specification.literal else (specification.command, *_paths(specification)):
        for name in globals_named(text):
            if name not in specification.globals:
                raise CannotStartError(f"the global {name} is not set")
    for name in variables:
        if not _VARIABLE.fullmatch(name):
            raise CannotStartError(f"{name!r} cannot be the name of a variable")
        if name.startswith(_OURS):
            raise CannotStartError(f"{name} cannot be the name of a variable: those that begin with {_OURS} are taken")
    if specification.profile and specification.shell and not is_bourne(specification.shell):
        raise CannotStartError(f"a profile for {specification.shell} is not supported: read it in the command")
    public = ((name, value) for name, value in variables.items() if name not in specification.secrets)
    shared = ((f"$${name}", value) for name, value in specification.globals.items())
    arithmetic.refuse_code(_shell_texts(specification), (*public, *shared))


def _as_far_as_known(name: str, formula: str) -> Value:
    try:
        return evaluate(formula, {})
    except FormulaError as error:
        raise CannotStartError(f"the variable {name} has no value: {error}") from None


@cache
def locale() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.fullmatch(r"LANG|TZ|LC_[A-Z]+", name)}


def _given_variables(specification: Specification, host: Host) -> dict[str, str]:
    access = {"NIGHTRUN_URL": host.url, "NIGHTRUN_CA_FILE": host.ca_file, "NIGHTRUN_TOKEN": specification.token}
    access[job_secrets.NAMES_VARIABLE] = " ".join(specification.secrets)
    account, values_file = host.account, scratch.values_file(host.stem)
    return {
        "PATH": with_nightrun(account.path),
        "HOME": account.home,
        "USER": account.name,
        "LOGNAME": account.name,
        "SHELL": host.shell,
        **locale(),
        **host.autosys,
        "NIGHTRUN_JOB": specification.job,
        "NIGHTRUN_RUN": str(specification.run),
        "NIGHTRUN_TRY": str(specification.try_number),
        "AUTO_JOB_NAME": specification.job,
        "AUTORUN": f"{specification.run}-{specification.try_number}",
        "NIGHTRUN_OUTPUT": values_file,
        "SCHEDULER_RETURN_VALUES": values_file,
        "JS7_RETURN_VALUES": values_file,
        **{name: value for name, value in access.items() if value},
    }


class _Script:
    def __init__(self, values: dict[str, str], shell: str, stem: str) -> None:
        self.lines: list[str] = []
        self.files: dict[AgentFile, str] = {}
        self.makes_files = False
        self._globals, self._shell, self._stem = values, shell, stem
        self._held: dict[str, str] = {}
        self._ending_in_cr: list[str] = []

    def hold(self, value: str) -> str:
        return f"${{{self._held.setdefault(value, f'{_OURS}{len(self._held)}')}}}"

    def export_held(self) -> None:
        self.lines += [f"export {name}" for name in self._held.values()]

    def export(self, variables: Mapping[str, str]) -> None:
        self._ending_in_cr += [name for name, value in variables.items() if value.endswith("\r")]
        self.lines.append(f"export {' '.join(f'{name}={quote(value)}' for name, value in variables.items())} || exit")

    def set_variables(self, variables: Mapping[str, str]) -> None:
        """Once unset, a name such as RANDOM or SECONDS loses its meaning to the shell, and holds text as any other."""
        if variables:
            self.lines.append(_STEP.format(step="'set variables'"))
            self.lines.append(f"unset -v {' '.join(variables)} || exit")
            self.export(variables)

    def work_out(self, specification: Specification) -> None:
        """Its `agent_env`. The shell can join text itself, which spares the try the start of a program."""
        given = specification.agent_env or {}
        values = {name: _as_far_as_known(name, formula) for name, formula in given.items()}
        if any(isinstance(value, AgentFormula) for value in values.values()):
            self.makes_files = any("toFile" in parse(formula).calls for formula in given.values())
            request = formulas.Request(given, self._stem, _shell_texts(specification))
            self.lines += [_STEP.format(step="'work out its variables'"), formulas.asking(request)]
            return
        for name, value in values.items():
            if value is not None:
                self.lines.append(_STEP.format(step=quote(f"work out {name}")))
                self.lines.append(f'{formulas.HELD}{name}="{self._word(as_agent_text(value))}"')

    def _word(self, text: AgentText) -> str:
        return "".join(map(self._part, text.parts))

    def _part(self, part: str | AgentVariable | AgentFile) -> str:
        if isinstance(part, AgentVariable):
            otherwise = "?it is not set" if part.default is None else f"-{self._word(as_agent_text(part.default))}"
            return f"${{{part.name}{otherwise}}}"
        if isinstance(part, AgentFile):
            part = self.files.setdefault(part, scratch.given_file(self._stem, len(self.files), part.name))
        return self.hold(part)

    def locate(self, step: str, path: str) -> None:
        word = rewrite_path(path.strip(), self._globals, self.hold)
        self.lines.append(_STEP.format(step=quote(f"{step} {path}")))
        if folder := _FOLDER_VARIABLE.match(path.strip()):
            # Without it, "$APP/etc/profile" would be the system's.
            self.lines.append(f': "${{{folder[1]}?it is not set}}"')
        self.lines.append(_LOCATE.format(assignment=quote(f"NIGHTRUN__PATH={word}"), step=quote(step)))

    def source(self, step: str, path: str) -> None:
        self.locate(step, path)
        self.lines.append(profiles.reading(self._shell, self._ending_in_cr))

    def choose_route(self, specification: Specification) -> None:
        """Whether the command gets its own files directly, or pipes that lead to them."""
        values = (*specification.env.values(), *specification.expanded_env.values(), *self._globals.values())
        texts = (text.encode(errors="replace") for text in (specification.command, *values))
        question = quote(f"route {' '.join(sorted({sign for text in texts for sign in signs_in(text)}))}")
        names = " ".join(script_names(specification.command, self._globals))
        self.lines.append(_ASK_ROUTE.format(question=question, names=names))

    def redirect(self, stdout: str | None, stderr: str | None) -> None:
        """Both files are opened to append, after any emptying, so that they can be the same file."""
        for descriptor, stream, step, path in ((1, "stdout", "output", stdout), (2, "stderr", "error", stderr)):
            if not path:
                continue
            name = path.lstrip().lstrip(">")
            self.locate(f"open the {step} file", name.strip())
            if path.lstrip().startswith(">") and not path.lstrip().startswith(">>"):
                self.lines.append(_IF_REGULAR.format(then=': >|"$NIGHTRUN__PATH" || exit'))
            self.lines.append(f'exec {descriptor}>>"$NIGHTRUN__PATH" || exit')
            if stream == "stderr":
                self.lines.append(_PIPE_IF_SHARED)
            route = _ROUTE.format(descriptor=descriptor, pipe=descriptor + 4, stream=stream, tell=_TELL_KEEPER)
            self.lines.append(_IF_REGULAR.format(then=route))

    def limit(self, limits: Limits) -> None:
        """With prlimit, as the shells' own `ulimit` differ in their letters and their units."""
        for letter, both in limits.items():
            resource, unit = RESOURCES[letter]
            amounts = ":".join(each if each == UNLIMITED else str(int(each) * unit) for each in both.split(","))
            self.lines.append(_STEP.format(step=quote(f"set ulimit {letter}={both}")))
            self.lines.append(f"command -p prlimit --pid $$ --{resource}={amounts} 2>&6 || exit")

    def text(self) -> str:
        held = (f"{name}={quote(value)}" for value, name in self._held.items())
        return "\n".join([_OPENING, *held, *self.lines, _CLOSING, ""])
