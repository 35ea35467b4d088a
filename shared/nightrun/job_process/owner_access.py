"""Whether the accounts that jobs run as can use this installation's programs."""

import os
import pwd
import subprocess
import sys
from collections.abc import Iterable

CURE = "Install Nightrun in a folder that they can read, such as /opt/nightrun, on a Python such as /usr/bin/python3."


def owners_shut_out(owners: Iterable[str | None]) -> str | None:
    """Says which cannot, if any. Only root runs jobs as others, and only root can try."""
    names = [name for name in dict.fromkeys(owners) if name and os.geteuid() == 0 and _is_shut_out(name)]
    if not names:
        return None
    return (
        f"jobs of {', '.join(names)} cannot call nightrun, sendevent or AutoSys's other programs, as they cannot use "
        f"the installation in {sys.prefix} or its Python, {os.path.realpath(sys.executable)}"
    )


def _is_shut_out(name: str) -> bool:
    try:
        account = pwd.getpwnam(name)
        tried = subprocess.run(
            [sys.executable, "-c", "import click, nightrun_cli.api"],
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=os.getgrouplist(name, account.pw_gid),
            env={},
            cwd="/",
            capture_output=True,
            timeout=30,
            check=False,
        )
    except (KeyError, subprocess.TimeoutExpired):
        return False
    except OSError:
        return True
    return tried.returncode != 0
