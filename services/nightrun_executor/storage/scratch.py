"""Files that a job opens by name, and that last as long as its try."""

import os
import secrets
import tempfile
from contextlib import suppress

from nightrun_executor.accounts import Account

_LASTS_THROUGH_REBOOTS = "/var/tmp"


def place(account: Account, in_spool: str) -> str:
    """What their names begin with. The spool is closed to other owners."""
    if not account.switch:
        return in_spool
    folder = _LASTS_THROUGH_REBOOTS if os.access(_LASTS_THROUGH_REBOOTS, os.W_OK) else tempfile.gettempdir()
    return f"{folder}/nightrun-{secrets.token_hex(16)}"


def values_file(stem: str) -> str:
    return stem + ".values"


def program_file(stem: str) -> str:
    return stem + ".script"


def create(stem: str, account: Account, program: bytes | None) -> None:
    if account.switch:
        # Left to the job, it would be open to everyone's eyes. It comes first, as the script gives its name away.
        _write(values_file(stem), b"", account)
    if program is not None:
        _write(program_file(stem), program, account)


def remove(stem: str) -> None:
    for path in (values_file(stem), program_file(stem)):
        with suppress(OSError):
            os.unlink(path)


def _write(path: str, data: bytes, account: Account) -> None:
    # In the spool, a launch that never reached the journal may have left one.
    flags = os.O_WRONLY | os.O_CREAT | (os.O_EXCL if account.switch else os.O_TRUNC)
    with os.fdopen(os.open(path, flags, 0o700), "wb") as file:
        file.write(data)
        if account.switch:
            os.fchown(file.fileno(), account.uid, account.gid)
