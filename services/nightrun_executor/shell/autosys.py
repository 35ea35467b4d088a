"""The folders and variables that scripts written for AutoSys count on.

They are there for every job, as an agent does not know which format a job came from.
"""

import hashlib
import os
from pathlib import Path

import structlog

from nightrun_executor.accounts import Account, scripts_folder

INSTANCE = "ACE"
"""What AutoSys calls an instance that was given no other name."""
_PROGRAMS = (
    "autocal_asc",
    "autoflags",
    "autoping",
    "autorep",
    "autostatus",
    "autosyslog",
    "chk_auto_up",
    "jil",
    "job_depends",
    "sendevent",
)
_FOR_OWNERS = Path("/var/lib/nightrun-owners")

log = structlog.get_logger()


def owners_folder(spool: Path) -> Path:
    """The spool is closed to other owners, and a temporary folder would lose their files."""
    return _FOR_OWNERS / hashlib.sha256(os.fsencode(spool)).hexdigest()[:12]


class Folders:
    """Each account has its own, so that none can read another's output or lay a link in its way."""

    def __init__(self, spool: Path) -> None:
        self._spool = spool
        self._variables: dict[str, dict[str, str]] = {}

    def variables(self, account: Account) -> dict[str, str]:
        if known := self._variables.get(account.name):
            return known
        root = owners_folder(self._spool) / str(account.uid) if account.switch else self._spool / "autoroot"
        variables = {
            "AUTOROOT": str(root),
            "AUTOSYS": str(root / "autosys"),
            "AUTOUSER": str(root / "autouser"),
            "AUTOSERV": INSTANCE,
        }
        try:
            _create(root, account)
        except OSError as error:
            # Most jobs need none of it, and one that does fails on a path that is not there.
            log.error("autosys_folders_not_made", error=str(error))
        else:
            self._variables[account.name] = variables
        return variables


def _create(root: Path, account: Account) -> None:
    """Nothing is done inside `autouser`, which is the account's: the job's own shell makes `out` there."""
    programs, own = root / "autosys/bin", root / "autouser"
    for folder in (*reversed(programs.parents), programs):
        if not folder.is_dir():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
    own.mkdir(mode=0o700, exist_ok=True)
    if account.switch:
        os.chown(own, account.uid, account.gid)
    if scripts := scripts_folder():
        for name in _PROGRAMS:
            # A job from before a restart may be calling it, so it is never missing.
            (draft := programs / f".{name}").unlink(missing_ok=True)
            draft.symlink_to(Path(scripts, name))
            draft.replace(programs / name)
