"""The shell that a job or an agent names."""

import re
from typing import Annotated

from pydantic import AfterValidator

_SHELL = re.compile(r"(/[\w.+@/-]*)?\w[\w.+@-]*")
_BOURNE = re.compile(r"(ba|da|a|k|mk|lk|ok|pdk)?sh[0-9.-]*")
_MAX_LENGTH = 1000


def is_shell(text: str) -> bool:
    return len(text) <= _MAX_LENGTH and bool(_SHELL.fullmatch(text))


def is_bourne(shell: str) -> bool:
    """Whether it speaks the language of `sh`, in which a try is prepared and its profiles are read."""
    return bool(_BOURNE.fullmatch(shell.rpartition("/")[2]))


def _shell(text: str) -> str:
    if not is_shell(text):
        raise ValueError("a shell is a name such as ksh or an absolute path such as /bin/ksh, with no options")
    return text


Shell = Annotated[str, AfterValidator(_shell)]
