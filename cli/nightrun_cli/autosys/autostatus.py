"""Prints one job's status, or one global's value."""

from nightrun_cli.api import Api
from nightrun_cli.autosys import choosing, statuses
from nightrun_cli.autosys.program import Flags, Program, Usage, one_of


def _show(flags: Flags) -> None:
    letter = one_of(flags, "JG")
    if choosing.is_wild(name := flags[letter]):
        raise Usage("a pattern is not supported here: use autorep")
    if letter == "G":
        print(choosing.named(Api.current().get("globals"), "name", name, "global")[0]["value"])
    else:
        rows = choosing.jobs(Api.current(), flags)
        job = choosing.named(rows, "job", name.removeprefix("/"), "job")[0]
        print(statuses.word(job["status"], job["noexec"]))


main = Program("autostatus", "autostatus -J JOB | -G GLOBAL", "J:G:S:", _show, {"-j": "-J", "-g": "-G"})
