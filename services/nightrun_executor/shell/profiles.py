"""The part of a try's script that reads a profile, and ends the try if that went wrong.

Shells pass over a command that they cannot find, and only say so on the error output. So that is read afterwards, and
`2>/dev/null` marks a command as optional with no more ado. The keeper, which has that output, tells it on request.
"""

from collections.abc import Iterable
from shlex import quote

from nightrun_executor.shell.shells import family

_CRLF = "has Windows (CRLF) line ends: convert it with dos2unix"
_READ = f"""[ ! -d "$NIGHTRUN__PATH" ] || {{ echo 'it is a folder' >&2; exit 1; }}
if [ -f "$NIGHTRUN__PATH" ] && [ -r "$NIGHTRUN__PATH" ] && IFS= read -r NIGHTRUN__LINE <"$NIGHTRUN__PATH"; then
case $NIGHTRUN__LINE in *'\r') echo 'it {_CRLF}' >&2; exit 1 ;; esac; fi
NIGHTRUN__PROFILES="${{NIGHTRUN__PROFILES-}}$NIGHTRUN__PATH\n"
. "$NIGHTRUN__PATH" 5>&- 6>&- 7>&- 8>&-"""
# The outer redirection keeps this out of the trace of a profile's `set -x`.
_ASK = r"""{ NIGHTRUN__STATUS=$? NIGHTRUN__ERRORS= NIGHTRUN__LAST=; command -p printf 'errors\0' >&8
while IFS= read -r NIGHTRUN__LINE <&8 && [ "$NIGHTRUN__LINE" ]; do
NIGHTRUN__LAST=$NIGHTRUN__LINE NIGHTRUN__ERRORS="$NIGHTRUN__ERRORS$NIGHTRUN__LINE
"; done; } 2>/dev/null"""
# To these shells, a profile that an error has cut short is like one whose last command failed, which does no harm.
# Bash stops only at bad syntax. Ksh stops at other errors too, and names the file as it does.
_WAS_WHOLE = {
    "bash": r"""[ "$NIGHTRUN__STATUS" = 0 ] || {shell} -O extglob -n "$NIGHTRUN__PATH" 7>&- || exit""",
    "ksh": r"""[ ! -f /proc/$$/fd/2 ] || NIGHTRUN__LAST=$(command -p tail -n 1 /proc/$$/fd/2)
[ "$NIGHTRUN__STATUS" = 0 ] || case $NIGHTRUN__LAST in *': not found' | *' or not found') ;;
*"$NIGHTRUN__PATH"*) exit 1 ;; esac""",
}
# Bash's own words for this depend on the locale.
_SAY_NOT_FOUND = r"""command_not_found_handle() {
builtin echo "${BASH_SOURCE[1]-}: line ${BASH_LINENO[0]}: $1: command not found" >&2; return 127; }"""

# Its input is the error output. Its arguments are the profiles so far, and the variables that came with a final CR.
# A shell may not name the line at fault, or may name a wrong one: then any line with the command's name counts.
_JUDGE = r"""
function fail(reason) { print reason; exit 9 }
function guards(line, name,   at) { return (at = index(line, name)) && index(substr(line, at), "||") }
function is_guarded(file, number, name,   line, at, any, exact) {
    exact = -1
    while ((getline line < file) > 0) {
        if (++at == number && index(line, name)) exact = guards(line, name)
        if (line !~ /^[ \t]*#/ && guards(line, name)) any = 1
    }
    close(file)
    return exact < 0 ? any : exact
}
BEGIN {
    count = split(ARGV[1], profiles, "\n") - 1; given = " " ARGV[2] " "; crlf = ARGV[3]; ARGC = 1
    while ((getline line < profiles[count]) > 0) if (line ~ /\r$/ && line !~ /^[ \t]*#/) fail("it " crlf)
    close(profiles[count])
    for (name in ENVIRON) if (ENVIRON[name] ~ /.\r$/ && !index(given, " " name " "))
        fail(name " ends in a carriage return, so a file that it reads " crlf)
}
/^\+/ || !/[0-9]\]?: / { next }
{
    last = split($0, parts, ": "); name = parts[last - 1]
    if (/ [0-9]+: (set|typeset|declare|export|readonly|read): [-+].: [^:]*$/) name = parts[last - 2]
    else if (!/: (command |inaccessible or )?not found$/ && !/: line [0-9]+: [^:]*\/[^:]*: No such file or directory$/)
        next
    if (name ~ /(^|\/)(tput|tset|stty|tty|mesg|biff|clear|tabs)$/) next
    file = ""; number = 0
    for (at = 1; at < last - 1; at++) {
        if (match(parts[at], /(^| |\[)[0-9]+\]?$/)) {
            number = substr(parts[at], RSTART); gsub(/[^0-9]/, "", number); number += 0
        }
        if (parts[at] ~ /\// && parts[at] !~ /^\/proc\/|bin\/[a-z]*sh[^\/]*$/) {
            file = parts[at]; sub(/\[[0-9]+\]$/, "", file)
        }
    }
    guarded = file != "" && is_guarded(file, number, name)
    for (at = 1; file == "" && at <= count; at++) guarded = guarded || is_guarded(profiles[at], 0, name)
    if (!guarded || name == "[[") fail($0)
}"""
_CHECK = r"""{{ command -p awk {judge} "$NIGHTRUN__PROFILES" {given} {crlf} >&6 <<NIGHTRUN__END || [ $? != 9 ] || exit 1
$NIGHTRUN__ERRORS
NIGHTRUN__END
unset NIGHTRUN__ERRORS NIGHTRUN__LAST; }} 2>/dev/null"""


def reading(shell: str, ending_in_cr: Iterable[str]) -> str:
    """The profile's path is in `NIGHTRUN__PATH`. `ending_in_cr` are variables that no profile is to blame for."""
    lines = [
        _READ,
        _ASK,
        _WAS_WHOLE.get(family(shell), "").format(shell=quote(shell)),
        _CHECK.format(judge=quote(_JUDGE), given=quote(" ".join(ending_in_cr)), crlf=quote(_CRLF)),
    ]
    if family(shell) == "bash":
        lines = [_SAY_NOT_FOUND, *lines, "unset -f command_not_found_handle"]
    return "\n".join(lines)
