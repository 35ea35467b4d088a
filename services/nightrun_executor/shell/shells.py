"""Which shell prepares a try, reads its profiles and runs its command."""

from nightrun.job_process.default_shell import bash_or_sh
from nightrun.model.shells import is_bourne
from nightrun_executor.accounts import find_program
from nightrun_executor.tries import CannotStartError


def find_shell(name: str) -> str:
    if (path := find_program(name)) is None:
        raise CannotStartError(f"the agent's host has no shell {name}")
    return path


def default_shell(chosen: str | None) -> str:
    return find_shell(chosen) if chosen else bash_or_sh()


def shell_for(named: str | None, default: str) -> str:
    """One with a language of its own, such as csh, is handed the command by the default one."""
    return find_shell(named) if named and is_bourne(named) else default


def family(shell: str) -> str:
    name = shell.rpartition("/")[2]
    return next((known for known in ("bash", "ksh") if known in name), "sh")


def running(shell: str, text: str) -> tuple[str, ...]:
    # With a socket as its input, bash takes itself for a remote shell and reads ~/.bashrc.
    return (shell, "--norc", "-c", text) if family(shell) == "bash" else (shell, "-c", text)
