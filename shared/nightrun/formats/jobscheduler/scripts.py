"""Makes a job's <script> or <process> a command for the shell."""

import re
import shlex

from nightrun.formats.common.files import bytes_of
from nightrun.formats.common.limits import MAX_XML_BYTES
from nightrun.formats.common.source import Fault
from nightrun.formats.jobscheduler.draft import Draft, bad, flag, only, required
from nightrun.formats.jobscheduler.includes import blamed_on, included
from nightrun.formats.jobscheduler.tree import Element

_CLASSES = ("java_class", "com_class", "dotnet_class")
_VARIABLE = re.compile(r"\$(?:[A-Za-z_]\w*|\{[A-Za-z_]\w*\})", re.ASCII)


def word(text: str) -> str:
    """One word for the shell, in which `$NAME` and `${NAME}` are replaced and nothing else is special."""
    return '"' + re.sub(rf'({_VARIABLE.pattern})|[$`"\\]', lambda found: found[1] or f"\\{found[0]}", text) + '"'


def read_command(draft: Draft, job: Element) -> None:
    if (element := only(job, "script", "process")) is None:
        raise Fault(job.line, "missing", "<job> needs a <script> or a <process>")
    command = _script(draft, element) if element.tag == "script" else _process(draft, element)
    env, exports = {}, []
    for variable in job.below("environment", "variable") + element.below("environment", "variable"):
        name, value = required(variable, "name"), variable.attributes.get("value", "")
        if not _VARIABLE.fullmatch(f"${name}") or "{" in name:
            draft.unsupported(f"the variable {name}, whose name the shell does not allow,")
        elif _VARIABLE.search(value):
            exports.append(f"export {name}={word(value)}\n")
        else:
            env[name] = value
    draft.put("env", env, job)
    draft.put("command", command and "".join(exports) + command, element)


def _script(draft: Draft, script: Element) -> str | None:
    code = next(filter(None, map(script.get, _CLASSES)), None)
    language = script.get("language") or ("java" if code else "shell")
    if language.lower() != "shell":
        draft.unsupported(f"the script language {language}" + (f" (API job {code})" if code else ""))
        return None
    parts = [part if isinstance(part, str) else _included_text(draft, part) for part in script.content]
    text = "".join(parts).strip() or ":"
    first = text.partition("\n")[0]
    if not first.startswith("#!") or first[2:].strip() in ("/bin/sh", ""):
        return text
    # The interpreter reads the script from a descriptor of its own, which leaves standard input to the script.
    marker = "END_OF_SCRIPT" + "_" * max(map(len, re.findall(r"END_OF_SCRIPT(_*)", text)), default=0) + "_"
    return f"exec {shlex.join(first[2:].split())} /dev/fd/9 9<<'{marker}'\n{text}\n{marker}"


def _included_text(draft: Draft, include: Element) -> str:
    if (path := included(draft, include)) is None:
        return ""
    with blamed_on(include.line, path):
        data = bytes_of(path, MAX_XML_BYTES)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("iso-8859-1")  # JobScheduler's own.
    return "\n" + text.replace("\r\n", "\n") + "\n"


def _process(draft: Draft, process: Element) -> str:
    try:
        arguments = shlex.split((process.get("param") or "")[:200_000])
    except ValueError:
        raise bad(process, "param", "arguments whose quotes are closed") from None
    if flag(process, "ignore_error"):
        draft.put("success_codes", "0-255", process)
    if flag(process, "ignore_signal"):
        draft.unsupported("ignore_signal")
    if process.get("log_file"):
        draft.goes_without(process, "log_file")
    return " ".join(["exec", *map(word, [required(process, "file"), *arguments])])
