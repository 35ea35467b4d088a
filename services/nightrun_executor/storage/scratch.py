"""Files that a job opens by name, and that last as long as its try."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Mapping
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


def given_file(stem: str, number: int, name: str) -> str:
    """For `toFile()`. Two may have the same name, in which `*` stands for something unique."""
    return _numbered(_given_folder(stem), number, name)


def made_file(stem: str, number: int, name: str) -> str:
    """Likewise, for one that the try's owner writes."""
    return _numbered(_made_folder(stem), number, name)


def _numbered(folder: str, number: int, name: str) -> str:
    return f"{folder}/{number}/{name.replace('*', str(secrets.randbits(60)))}"


def _made_folder(stem: str) -> str:
    return _given_folder(stem) + "/made"


def _given_folder(stem: str) -> str:
    return stem + ".files"


def create(
    stem: str, account: Account, program: bytes | None, given: Mapping[str, bytes], *, makes_files: bool
) -> None:
    if account.switch:
        # Left to the job, it would be open to everyone's eyes. It comes first, as the script gives its name away.
        _write(values_file(stem), b"", account)
    if program is not None:
        _write(program_file(stem), program, account)
    if given or makes_files:
        _remove_given(stem)
        # The folders stay the agent's, so that no job can put a link where the agent is going to write or remove.
        for folder in (_given_folder(stem), *map(os.path.dirname, given)):
            os.mkdir(folder, 0o700)
            os.chmod(folder, 0o711)
        for path, content in given.items():
            _write(path, content, account, 0o400)
    if makes_files:
        # The agent writes nothing in this one, and follows no link when it removes it.
        os.mkdir(_made_folder(stem), 0o700)
        if account.switch:
            os.chown(_made_folder(stem), account.uid, account.gid)


def remove(stem: str) -> None:
    for path in (values_file(stem), program_file(stem)):
        with suppress(OSError):
            os.unlink(path)
    _remove_given(stem)


def _remove_given(stem: str) -> None:
    if os.access(folder := _given_folder(stem), os.F_OK):
        with suppress(RecursionError):
            shutil.rmtree(folder, ignore_errors=True)


def _write(path: str, data: bytes, account: Account, mode: int = 0o700) -> None:
    # In the spool, a launch that never reached the journal may have left one.
    flags = os.O_WRONLY | os.O_CREAT | (os.O_EXCL if account.switch else os.O_TRUNC)
    with os.fdopen(os.open(path, flags, mode), "wb") as file:
        file.write(data)
        if account.switch:
            os.fchown(file.fileno(), account.uid, account.gid)
