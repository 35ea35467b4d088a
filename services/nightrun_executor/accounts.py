"""Which account a job runs as."""

import os
import pwd
import shutil
import sysconfig
from functools import cache
from typing import NamedTuple

from nightrun.settings import ExecutorSettings
from nightrun_executor.tries import CannotStartError

SHELL = "/bin/sh"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    home: str
    path: str
    switch: tuple[str, ...] = ()
    """Put before a command, it runs that as this account. Empty for the agent's own."""
    groups: tuple[int, ...] = ()


def find_program(name: str) -> str | None:
    return shutil.which(name, path=SYSTEM_PATH) or shutil.which(name)


@cache
def tool(name: str, package: str = "util-linux") -> str:
    found = find_program(name)
    if found is None:
        raise CannotStartError(f"the agent needs the program {name}: install {package}")
    return found


@cache
def scripts_folder() -> str | None:
    """Where `nightrun` and AutoSys's programs are installed."""
    folders = (sysconfig.get_path("scripts"), sysconfig.get_path("scripts", "posix_user"))
    return next((folder for folder in folders if shutil.which("nightrun", path=folder)), None)


@cache
def with_nightrun(path: str) -> str:
    """The folder of the `nightrun` program comes last, so that nothing else in it hides a program of the job's."""
    own = scripts_folder()
    return path if own is None or own in path.split(":") else f"{path}:{own}"


@cache
def own_account() -> Account:
    uid = os.geteuid()
    try:
        entry = pwd.getpwuid(uid)
        name, home = entry.pw_name, entry.pw_dir
    except KeyError:  # Containers run under ids that have no name.
        name, home = str(uid), "/"
    return Account(name, uid, os.getegid(), os.environ.get("HOME") or home, os.environ.get("PATH") or SYSTEM_PATH)


def other_account(name: str) -> Account:
    if os.geteuid() != 0:
        raise CannotStartError(
            f"only an agent that runs as root can run jobs as {name}, and this one runs as {own_account().name}"
        )
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        raise CannotStartError(f"the agent's host has no account {name}") from None
    numbers = tuple(os.getgrouplist(name, entry.pw_gid))
    groups = ",".join(map(str, numbers))
    switch = (tool("setpriv"), f"--reuid={entry.pw_uid}", f"--regid={entry.pw_gid}", f"--groups={groups}", "--")
    return Account(name, entry.pw_uid, entry.pw_gid, entry.pw_dir, SYSTEM_PATH, switch, numbers)


def account_for(owner: str | None, settings: ExecutorSettings) -> Account:
    own = own_account()
    if settings.any_owner:
        return own
    allowed = {*settings.owners, *filter(None, [settings.default_owner])}
    # An agent that is root in order to switch accounts does not lend its own to whoever names none.
    if own.uid != 0 or not allowed:
        allowed.add(own.name)
        owner = owner or settings.default_owner or own.name
    elif not (owner := owner or settings.default_owner):
        raise CannotStartError(
            f"the job has no owner, and agent {settings.agent} has no default one: give the job an owner, "
            "or name one with `nightrun up --default-owner USER` or NIGHTRUN_DEFAULT_OWNER"
        )
    # AutoSys writes an owner as user@host, but a directory's account may have an @ in its name too.
    name = owner if owner in allowed else owner.partition("@")[0]
    if name in allowed:
        return own if name == own.name else other_account(name)
    raise CannotStartError(
        f"agent {settings.agent} runs as {own.name} and may not run jobs as {name}: allow that with "
        f"`nightrun up --allow-owner {name}` or NIGHTRUN_OWNERS, or run every job as {own.name} with `--any-owner`"
    )
