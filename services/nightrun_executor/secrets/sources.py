"""Reads one secret. Its file may be on a mount that hangs, so call this in a thread."""

import os
from collections.abc import Iterable
from pathlib import Path

from nightrun.model.secrets import Secret
from nightrun_executor.accounts import Account
from nightrun_executor.storage.output import read_file
from nightrun_executor.tries import CannotStartError

MAX_BYTES = 64 * 1024


def refusal(name: str, secret: Secret, reason: object) -> CannotStartError:
    source = secret.file or f"the agent's variable {secret.env}"
    return CannotStartError(f"cannot read the secret {name} from {source}: {reason}")


def read_secret(name: str, secret: Secret, account: Account, private: Iterable[Path]) -> bytes:
    try:
        value = _from_file(secret.file, account, private) if secret.file else os.environb.get(f"{secret.env}".encode())
    except OSError as error:
        raise refusal(name, secret, error.strerror or error) from None
    except ValueError:
        raise refusal(name, secret, "no file can have that name") from None
    if value is None:
        raise refusal(name, secret, "it was not set when the agent was started")
    if len(value) > MAX_BYTES:
        raise refusal(name, secret, f"it has more than {MAX_BYTES:,} bytes")
    if not value.strip():
        raise refusal(name, secret, "it is empty")
    if b"\0" in value:
        raise refusal(name, secret, "it holds a NUL byte, which no variable can")
    return value


def _from_file(name: str, account: Account, private: Iterable[Path]) -> bytes:
    path = Path(account.home, name.removeprefix("~/"))
    real = Path(os.path.realpath(path))
    if any(real.is_relative_to(os.path.realpath(closed)) for closed in (Path("/proc"), *private)):
        raise OSError("the scheduler's own files and those in /proc cannot be secrets")
    # Another owner must be able to follow the links too.
    owner, path = (account.name, path) if account.switch else (None, real)
    data = read_file(owner, str(path), 0, MAX_BYTES + len(b"\r\n") + 1).data
    return data.removesuffix(b"\r\n" if data.endswith(b"\r\n") else b"\n")
