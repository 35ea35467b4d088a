"""The program of a file watcher's try.

It is a shell script, so that it has the owner's rights and is killed and adopted as any command is. Between changes it
starts nothing but `sleep`, and `find` if there may be a file to look at.
"""

from shlex import join, quote

from nightrun.model.values import format_duration
from nightrun.model.watch import MAX_SIZE, Watch
from nightrun_executor.accounts import SYSTEM_PATH

PATH_VARIABLE = "NIGHTRUN__WATCHED"

_GLANCE = 2
"""Seconds for which a file is watched although it need not be steady, lest it be taken while it is being written."""

# Reads what it printed last time, then "-", then "SIZE TIME CHANGED PATH" for each file. Prints a verdict, and for each
# file "SINCE FIRST_SIZE FIRST_TIME SIZE TIME CHANGED PATH". A writer can set TIME back, but not CHANGED.
# A file from the first look is remembered while it is out of sight, or it would come back as a new one.
_JUDGE = r"""
function after(fields,   rest) { rest = $0; while (fields--) rest = substr(rest, index(rest, " ") + 1); return rest }
$0 == "-" { listing = 1; next }
!listing { if (NR > 1) known[after(6)] = $1 " " $2 " " $3 " " $4 " " $5 " " $6; next }
NF {
    path = after(3); size = $1 + 0; sign = $1 " " $2
    split(path in known ? known[path] : first ? now " " sign : now " 0 none", was, " ")
    delete known[path]
    since = sign " " $3 == was[4] " " was[5] " " was[6] ? was[1] : now
    rows[++count] = since " " was[2] " " was[3] " " sign " " $3 " " path
    change = event == "shrunk" ? was[2] - size : size - was[2]
    is_as_at_first = sign == was[2] " " was[3]
    if (size < least + 0 || size > most + 0) next
    if (event == "changed" && is_as_at_first) next
    if (event ~ /grown|shrunk/ && (change <= 0 || change < by + 0 || change * 100 < percent * was[2])) next
    how = now - since >= steady + 0 ? "steady" : trusts && is_as_at_first && now - since >= glance + 0 ? "trusted" : ""
    if (how == "") settling = 1
    else if (found == "" || $2 + 0 < oldest) { found = how " " $1 " " path; oldest = $2 + 0 }
}
END {
    print (found != "" ? "found " found : settling ? "settling" : "idle")
    for (at = 1; at <= count; at++) print rows[at]
    for (path in known) { split(known[path], was, " "); if (was[3] != "none") print 0, was[2], was[3], "- - -", path }
}"""

_LOOP = r"""
nl='
'
IFS= path=$NIGHTRUN__WATCHED
while [ "${path%/}" != "$path" ]; do path=${path%/}; done
folder=${path%/*} name=${path##*/}
[ -n "$name" ] || { echo 'The path to watch is empty.' >&2; exit 2; }
find / -maxdepth 0 "$@" -printf '' && awk 'BEGIN {}' && sleep 0 || exit 2

case $recursive$name in 1* | *[*?]* | *\[*\]*)
    lists=1 from=$folder/
    # Brackets match as in a shell, and also themselves.
    set -- \( -name "$(printf '%s\n' "$name" | sed 's/\\/&&/g')" \
        -o -name "$(printf '%s\n' "$name" | sed 's/[[\\]/\\&/g')" \) "$@"
    # A file that is still being sent often has a hidden name.
    case $name in .*) ;; *) set -- ! -name '.*' "$@" ;; esac
    [ "$recursive" = 1 ] || set -- -maxdepth 1 "$@"
    set -- -mindepth 1 "$@" -type f ;;
*)  lists= from=$path
    # Whatever has the name, a folder that serves as a lock say, is not gone.
    [ "$event" = gone ] || set -- "$@" -type f
    set -- -maxdepth 0 "$@" ;;
esac
[ "$event" = gone ] || set -- "$@" ! -path "*$nl*"
roughly=$(printf '%s\n' "$name" | sed 's/\[.*\]/*/; s/[[\\?]/*/g')

can_look() {
    nearest=$folder
    until [ -z "$nearest" ] || [ -d "$nearest" ]; do nearest=${nearest%/*}; done
    [ -x "$nearest/" ] && { [ -z "$lists" ] || [ "$nearest" != "$folder" ] || [ -r "$nearest/" ]; }
}
may_be_there() {
    if [ -z "$lists" ]; then [ -e "$path" ] || [ -L "$path" ]; return; fi
    if [ "$recursive" = 1 ]; then [ -d "$folder/" ]; return; fi
    for each in "$folder"/$roughly; do [ ! -f "$each" ] || return 0; done
    return 1
}
succeed() {
    printf 'WATCHED_FILE=%s\n' "$1" >>"$NIGHTRUN_OUTPUT" || exit 2
    printf '%s\n' "$2"
    exit 0
}

looks=0 first=1 state=idle verdict=idle before= warned= told= missed=
while :; do
    files= sure=1 blind=
    if ! can_look; then
        sure= blind=1
        [ -n "$warned" ] || printf 'This account may not look into %s/\n' "$nearest" >&2
        warned=1
    elif may_be_there; then
        files=$(exec find -L "$from" "$@" -printf '%s %T@ %C@ %p\n' 2>/dev/null) || sure=
    fi
    if [ -z "$lists$told" ] && [ "$event" != gone ] && [ -d "$path" ]; then
        printf '%s is a folder, not a file. To watch for the files in it, add /*\n' "$path" >&2
        told=1
    fi
    if [ "$event" != gone ] && [ -z "$blind" ] && { [ "$files" != "$before" ] || [ "$verdict" = settling ]; }; then
        IFS=' ' read -r now _ </proc/uptime
        state=$(printf '%s\n-\n%s\n' "$state" "$files" | LC_ALL=C awk -v now="$now" -v first=$first \
            -v event="$event" -v least="$least" -v most="$most" -v by="$by" -v percent="$percent" \
            -v steady="$steady" -v trusts="$trusts" -v glance="$glance" "$judge") || exit 2
        before=$files verdict=${state%%"$nl"*}
    fi
    [ -n "$blind" ] || first=0
    [ $looks != 0 ] || printf '%s %s %s\n' "$opening" "$path" "$aim"
    if [ "$event" = gone ] && [ -n "$sure" ] && [ -z "$files" ]; then
        # The file may well be there, on a share that is not mounted.
        if [ ! -d "$folder/" ]; then
            [ -n "$missed" ] || printf 'The folder %s/ is missing.\n' "$folder"
            sure= missed=1
        elif [ ! -e "$path" ] && [ ! -L "$path" ]; then succeed "$path" "There is no $path"; fi
    fi
    case $verdict in found*)
        case $verdict in 'found trusted'*) how=', which was there at the start' ;; *) how=$steadiness ;; esac
        found=${verdict#found * }
        succeed "${found#* }" "Found ${found#* } (${found%% *} bytes)$how" ;;
    esac
    if [ "$waits" = 0 ]; then
        if [ -n "$sure" ]; then echo 'It is not.'; else echo 'That cannot be told.'; fi
        exit 1
    fi
    looks=$((looks + 1))
    if [ $looks -le 10 ] || [ "$verdict $steady" = "settling $glance" ]; then sleep 1; else sleep 3; fi
done
"""


def program(watch: Watch) -> str:
    """It finds the path, with all its variables expanded, in `PATH_VARIABLE`."""
    values = {
        "event": watch.until,
        "waits": int(watch.wait),
        "steady": watch.steady.total_seconds() or (_GLANCE if watch.wait and watch.until == "present" else 0),
        "trusts": int(watch.trust_existing),
        "glance": _GLANCE,
        "steadiness": f", {_steadiness(watch)}" if watch.steady else "",
        "least": watch.min_size,
        "most": MAX_SIZE if watch.max_size is None else watch.max_size,
        "by": watch.by,
        "percent": watch.by_percent,
        "recursive": int(watch.recursive),
        "opening": "Waiting until" if watch.wait else "Checking that",
        "aim": _aim(watch),
        "judge": _JUDGE,
    }
    tests = [*(("-user", watch.owner) if watch.owner else ()), *(("-group", watch.group) if watch.group else ())]
    lines = [f"{name}={quote(str(value))}" for name, value in values.items()]
    return "\n".join([f"PATH={SYSTEM_PATH}:$PATH", *lines, f"set -- {join(tests)}", _LOOP])


def _aim(watch: Watch) -> str:
    parts = (
        f"is {watch.until}" if watch.until in ("present", "gone") else f"has {watch.until}",
        watch.by and f"by {watch.by} bytes",
        watch.by_percent and f"by {watch.by_percent}%",
        watch.recursive and "in that folder or below",
        watch.min_size and f"with at least {watch.min_size} bytes",
        watch.max_size is not None and f"with at most {watch.max_size} bytes",
        watch.owner and f"owned by {watch.owner}",
        watch.group and f"in group {watch.group}",
        watch.steady and not watch.trust_existing and _steadiness(watch),
    )
    return ", ".join(part for part in parts if isinstance(part, str))


def _steadiness(watch: Watch) -> str:
    return f"steady for {format_duration(watch.steady)}"
