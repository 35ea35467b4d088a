"""Sends the JIL on standard input, and says how each statement went."""

import sys

from nightrun.errors import NightrunError
from nightrun_cli.api import Api
from nightrun_cli.autosys.program import Flags, Program, Usage
from nightrun_cli.display.text import printable

_MAX_BYTES = 64 * 2**20
_RULE = "_" * 78
_CHECKS = ("none", "job", "session", "batch", "syntax")


def _load(flags: Flags) -> int:
    if (check := flags.get("V", "session").lower()) not in _CHECKS:
        raise Usage(f"-V takes one of {', '.join(_CHECKS)}")
    comment = {"comment": flags["C"]} if "C" in flags else {}
    results = Api.current().post("jil", {"text": _input(), "dry_run": check == "syntax"} | comment)
    for result in results:
        statement = printable(f"{result['subcommand']}: {result['name']}")
        if not result["accepted"]:
            main.warn(f"line {result['line']}: {statement}: {result['message']}")
        if "q" not in flags:
            done = "Syntax check passed." if check == "syntax" else "Database Change WAS Successful!"
            outcome = (
                f"{printable(result['message'])}\n{done}"
                if result["accepted"]
                else "Database Change WAS NOT Successful."
            )
            print(f"{_RULE}\n\n{statement}\n{outcome}")
    status = int(not all(result["accepted"] for result in results))
    if "q" not in flags:
        print(f"{_RULE}\n\nExit Code = {status}")
    return status


def _input() -> str:
    data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise NightrunError(f"the input has at most {_MAX_BYTES >> 20} MiB: split it")
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise NightrunError(f"line {len(data[: error.start + 1].splitlines())} is not UTF-8 text") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Scripts end their here-documents as they would end the prompt.
    before, _, last = text.rstrip().rpartition("\n")
    return before + "\n" if last.strip().lower() == "exit" else text


main: Program = Program(
    "jil", f"jil [-q] [-V {'|'.join(_CHECKS)}] [-C COMMENT] < FILE", "qV:S:C:", _load, {"-m": "-C", "--comment": "-C"}
)
