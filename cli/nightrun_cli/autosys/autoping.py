"""Says whether the agents of machines answer."""

from nightrun_cli.api import Api
from nightrun_cli.autosys.program import Flags, Program, Usage
from nightrun_cli.display.text import printable


def _ping(flags: Flags) -> int:
    if not (name := flags.get("m")):
        raise Usage("give -m with a machine, a pool or ALL")
    machines: dict[str, bool] = Api.current().get("machines", name=None if name == "ALL" else name)
    for machine, answers in machines.items():
        print(f"CAUAJM_I_50023 AutoPinging Machine [{printable(machine)}]")
        print(
            "CAUAJM_I_50025 AutoPing WAS SUCCESSFUL."
            if answers
            else "CAUAJM_E_50026 ERROR: AutoPing WAS NOT SUCCESSFUL."
        )
    if not machines:
        main.warn("there is no agent")
    return int(not (machines and all(machines.values())))


main: Program = Program("autoping", "autoping -m MACHINE|POOL|ALL [-S] [-D]", "m:SD", _ping, {"-M": "-m"})
