"""Recognises commands and paths that were written for Microsoft Windows.

A Unix shell passes over most lines of a batch file with a complaint, and then succeeds with its last `echo`. Only
what no Unix command would say counts as a sign, so `./model.exe`, `date +%Y%m%d` and `ssh host 'dir C:\\'` do not.
"""

import re
from collections.abc import Iterator

_LONGEST_LINE = 2000
_PATH = r"(?:[A-Za-z]:[\\/]|\\\\+[\w.$-]+\\)"
_VARIABLE = r"%(?:[A-Za-z_][\w()]+(?::~-?\d+(?:,-?\d+)?)?%|~\w*[0-9])"
_PROGRAM = re.compile(
    rf"""(?:(?:exec|call|start)\s+)?["']?(?:
        {_PATH} | {_VARIABLE} | \.\.?\\+\w
      | [\w.\\-]+\.(?:bat|cmd|vbs)["']?(?:\s|$)
      | (?:powershell|cscript|wscript|robocopy|xcopy|msiexec|taskkill|schtasks|iisreset)(?:\.exe)?["']?(?:\s|$)
      | (?:sqlcmd|osql|bcp|dtexec|sqlplus|net|sc|reg|wmic|forfiles|pwsh)\.exe["']?(?:\s|$)
      | cmd(?:\.exe["']?(?:\s|$)|["']?\s+["']?/[a-z]\b(?!/))
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_BATCH = re.compile(
    rf"""@\s*(?:echo|rem|set|setlocal|call|if|for|cd|exit)\b
      | echo\s+off\s*&|(?:setlocal|endlocal)(?:\s+(?:en|dis)able\w+)*$|goto\s+:?\w+$|call\s+:\w
      | (?:exit\s+/b|cd\s+/d|set\s+/[ap]|for\s+/[dflr]|timeout\s+/t|start\s+/(?:b|wait|min))(?:\s|$)
      | for\s+%%\w\s|if\s+(?:/i\s+)?(?:not\s+)?(?:(?:exist|errorlevel|defined)\s|"?{_VARIABLE})
      | (?:exit|cd)\s+"?{_VARIABLE}
      | (?:copy|del|erase|move|ren|rename|md|mkdir|rd|rmdir|dir|type|cd|pushd)\s+(?:/\w\s+)*"?(?:{_PATH}|{_VARIABLE})
      | (?:copy|del|erase|move|rd|dir)\s+/[a-z]\s""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#.*""")
_ARGUMENT = re.compile(r"[\s=@<>][A-Zc-f]:\\\w[^\s:]*(?:\s|$)|>\s*(?:nul|NUL)(?:\s|$)")
"""Outside quotes, where a Unix shell would drop the backslash."""
_REDIRECTION = re.compile(r"[<>]\s*(?:[A-Zc-f]:\\[\w%]|\\\\[\w.$-]+\\\w)")
"""The shell's own, whatever the program."""
_SEPARATOR = re.compile(r"(?<!\\)(?:&&|\|\||;|(?<![<>|])&(?!>))")
_EXE_AND_THEN = re.compile(r"[\w.-]+\.exe(?:\s(?:[^&;]|>&)*)?(?<![<>])&\s*[^\s&>]", re.IGNORECASE)
"""To Windows, `&` means "and then". A Unix command that puts a program in the background waits for it."""
_PASSES_TEXT_ON = re.compile(r"(?:^|[\s/])(?:ssh|rsh|sed|echo|printf|wine|winexe|smbclient)\s")
_HINT = re.compile(rf"""rem\s|::(?!!)|(?:echo|set)\s[^"'|`;&]*(?<![+%\w]){_VARIABLE}""", re.IGNORECASE)
"""A script that is meant for both systems has these too, beside the shell's variables."""
_FILE = re.compile(rf'[>\s"]*(?:{_PATH}|[A-Za-z]:$|\\\\)')
_MARK = re.compile(r"[\n;|\\&]")
"""A command without any is one line of one part, in which only the beginning or `> nul` can be a sign."""


def is_windows_path(path: str) -> bool:
    return _FILE.match(path) is not None


def windows_line(command: str) -> str | None:
    """The first line that shows a command or a script to be for Windows. A `#!` line says that it is not."""
    if command.lstrip().startswith("#!"):
        return None
    has_shell_variables = "$" in command
    if not (_MARK.search(command.replace(">&", ">")) or "nul" in command.lower()):
        line = command.strip()[:_LONGEST_LINE]
        return line if _begins_as_windows(line, has_shell_variables) else None
    waits = re.search(r"\bwait\b|\$!", command)
    for line, unquoted in _lines(command):
        parts = [part.strip() for part in _SEPARATOR.split(unquoted)]
        if (
            any(_begins_as_windows(each, has_shell_variables) for each in (line, *parts[1:]))
            or any(_ARGUMENT.search(part) and not _PASSES_TEXT_ON.search(part) for part in parts)
            or _REDIRECTION.search(unquoted)
            or (not waits and _EXE_AND_THEN.match(unquoted))
        ):
            return line
    return None


def _begins_as_windows(part: str, has_shell_variables: bool) -> bool:
    if part.startswith("/"):
        return False
    return bool(_PROGRAM.match(part) or _BATCH.match(part) or (not has_shell_variables and _HINT.match(part)))


def _lines(script: str) -> Iterator[tuple[str, str]]:
    """Those that begin a command, with and without what they quote, until text for another program may begin."""
    continues = False
    for whole in script.split("\n"):
        line = whole.strip()[:_LONGEST_LINE]
        unquoted = _QUOTED.sub(_stand_in, line)
        if not continues:
            yield line, re.split("[\"']", unquoted, maxsplit=1)[0]
        if "<<" in unquoted or '"' in unquoted or "'" in unquoted or len(line) == _LONGEST_LINE:
            return
        continues = line.endswith("\\")


def _stand_in(quoted: re.Match[str]) -> str:
    """Quotes do not make a Windows path a file that a Unix shell could redirect to."""
    is_target = quoted.string[: quoted.start()].rstrip().endswith(("<", ">"))
    return r"C:\_" if is_target and re.match(r'"[A-Za-z]:\\', quoted[0]) else "_"
