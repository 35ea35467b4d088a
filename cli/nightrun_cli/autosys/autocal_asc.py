"""Imports, exports and lists calendars."""

import re
from pathlib import Path

from nightrun.errors import NightrunError, Refused
from nightrun_cli.api import Api
from nightrun_cli.autosys import choosing
from nightrun_cli.autosys.program import Flags, Program, Usage, one_of, refuse
from nightrun_cli.display.text import printable

_NOUNS = {"s": "standard calendar", "e": "extended calendar", "c": "cycle"}
_HEAD = re.compile(r"^(?:extended_calendar|ext_calendar|calendar|cycle):[ \t]*(.*?)[ \t]*$", re.MULTILINE)


def _act(flags: Flags) -> None:
    mode = one_of(flags, "IEl")
    if flags.get("f", "MM/DD/YYYY").upper() != "MM/DD/YYYY":
        raise Usage("a date format other than MM/DD/YYYY is not supported")
    refuse(flags, {"I": "sec", "E": "F", "l": "secF"}[mode], f"-{mode}")
    if mode == "I":
        _import(Path(flags["I"]), overwrite="F" in flags)
    elif mode == "E":
        _export(flags)
    elif flags["l"] not in (*_NOUNS, "all"):
        raise Usage("to list, give -l, -ls, -le or -lc")
    else:
        for name, kind in _kinds(Api.current()).items():
            if flags["l"] in (kind, "all"):
                print(printable(name))


def _kinds(api: Api) -> dict[str, str]:
    stored = api.get("definitions", kind="calendars").get("calendars", {})
    return {
        name: "e" if body.get("condition") else "c" if body.get("periods") else "s"
        for name, body in sorted(stored.items())
    }


def _export(flags: Flags) -> None:
    if not any(letter in flags for letter in _NOUNS):
        raise Usage("-E needs -s, -e or -c, with a name or ALL")
    api = Api.current()
    kinds = _kinds(api)
    names = []
    for letter, noun in _NOUNS.items():
        if letter in flags:
            rows = [{"name": name} for name, kind in kinds.items() if kind == letter]
            names += [row["name"] for row in choosing.named(rows, "name", flags[letter], noun)]
    text = re.sub(r"(?m)^#.*\n", "", api.get_bytes("export", format="autocal")[0].decode())
    heads = list(_HEAD.finditer(text))
    ends = [head.start() for head in heads[1:]] + [len(text)]
    parts = {head[1]: text[head.start() : end] for head, end in zip(heads, ends, strict=False)}
    if missing := [name for name in names if name not in parts]:
        raise Refused(f"{missing[0]} cannot be written in this format: use `nightrun export`")
    Path(flags["E"]).write_text("".join(parts[name] for name in names), "utf-8")


def _import(path: Path, *, overwrite: bool) -> None:
    from nightrun.formats.load import load_or_refuse
    from nightrun.model.estate import Problem

    warnings: list[Problem] = []
    load = load_or_refuse([path], warnings)
    if load.deletions or any(named for kind, named in load.definitions if kind != "calendars"):
        raise NightrunError(f"{path} holds more than calendars: use `nightrun apply`")
    api = Api.current()
    if not overwrite and (taken := sorted(_kinds(api).keys() & load.definitions.calendars)):
        raise Refused(f"the calendar {taken[0]} exists, so nothing was loaded: -F overwrites")
    reply = api.command({"command": "apply", "load": load.model_dump(mode="json")})
    for problem in (*warnings, *map(Problem.model_validate, reply["problems"])):
        main.warn(str(problem))
    if not reply["accepted"]:
        raise Refused(reply["message"])
    print(reply["message"])


main: Program = Program(
    "autocal_asc",
    """autocal_asc -I FILE [-F]
       autocal_asc -E FILE [-s NAME|ALL] [-e NAME|ALL] [-c NAME|ALL]
       autocal_asc -l | -ls | -le | -lc""",
    "I:FE:s:e:c:l:f:",
    _act,
    implied={"l": "all"},
)
