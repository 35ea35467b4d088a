"""Says whether the scheduler is up. As with AutoSys, the exit status has a digit for each part that is."""

import re
from collections.abc import Callable

from nightrun.errors import Unreachable
from nightrun_cli.api import Api
from nightrun_cli.autosys.program import Flags, Program, Usage

_PATIENCE = 15.0
_PARTS: dict[int, tuple[Callable[[Api], object], str, str]] = {
    1: (
        lambda api: api.get("jobs", limit=1),
        "*** Have Connected successfully with Database: nightrun. ***",
        "Could not connect with the Event Server.",
    ),
    10: (lambda api: api.post("ping", {}), "Primary Scheduler is RUNNING.", "No Scheduler is RUNNING."),
    100: (lambda api: api.get("health"), "Application Server is RUNNING.", "No Application Server is RUNNING."),
}


def _check(flags: Flags) -> int:
    if not re.fullmatch("[01]{1,3}", wanted := flags.get("r", "11")):
        raise Usage("-r takes a sum of 1 (database), 10 (scheduler) and 100 (gateway)")
    status = 0
    for digit, (ask, is_up, is_down) in _PARTS.items():
        if int(wanted) // digit % 10:
            try:
                ask(Api.current(_PATIENCE, retries=False))
            except Unreachable as error:
                line = f"{is_down} {error}"
            else:
                line, status = is_up, status + digit
            if "Q" not in flags:
                print(line)
    return status


main = Program("chk_auto_up", "chk_auto_up [-Q] [-r 111]", "Qr:S:", _check, {"-q": "-Q"})
