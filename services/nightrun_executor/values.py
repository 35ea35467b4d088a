"""Reads the `NAME=value` lines that a job has left in `$NIGHTRUN_OUTPUT`."""

import os
import stat

from pydantic import TypeAdapter, ValidationError

from nightrun.messages.agent import Outcome
from nightrun.model.parameters import Parameters
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.storage.scratch import values_file
from nightrun_executor.tries import Ending, Launch

MAX_FILE_BYTES = 2**20

_VALUES: TypeAdapter[dict[str, str]] = TypeAdapter(Parameters)


def with_values(ending: Ending, run: int, launch: Launch, masks: Masks) -> Ending:
    if ending.outcome is not Outcome.EXITED:
        return ending
    try:
        data = _read(values_file(launch.scratch), launch.uid)
        if name := masks.own_name_in(data, run):
            raise ValueError(f"it holds the secret {name}")
        return ending._replace(values=_parse(data))
    except FileNotFoundError:
        return ending
    except OSError as error:
        reason = f"it cannot be read: {error.strerror}"
    except ValueError as error:
        reason = str(error)
    return ending._replace(outcome=Outcome.BAD_OUTPUT, detail=f"$NIGHTRUN_OUTPUT was refused: {reason}"[:1000])


def _read(path: str, uid: int) -> bytes:
    # Merely opening a pipe or a device can disturb whoever uses it.
    _check(os.lstat(path), uid)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        _check(os.fstat(file.fileno()), uid)
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"the file has at most {MAX_FILE_BYTES:,} bytes")
    return data


def _check(status: os.stat_result, uid: int) -> None:
    """No link, hard or soft, may borrow the agent's right to read."""
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not a regular file")
    if uid not in (os.geteuid(), status.st_uid):
        raise ValueError("it does not belong to the job's owner")


def _parse(data: bytes) -> dict[str, str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {number} is not UTF-8 text") from None
    if "\0" in text:
        number = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {number} holds a NUL byte, so it is not UTF-8 text")
    lines = (line.partition("=") for line in text.split("\n"))
    values = {name.strip(" \t"): value.strip(" \t\r") for name, equals, value in lines if equals and name.strip(" \t")}
    try:
        return _VALUES.validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        which = f"{str(fault['loc'][0])[:50]!r}: " if fault["loc"] else ""
        raise ValueError(which + fault["msg"].removeprefix("Value error, ")) from None
