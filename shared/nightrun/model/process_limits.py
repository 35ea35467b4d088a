"""The limits that a job's processes run under, by AutoSys's letters."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator

Letter = Literal["c", "d", "f", "m", "n", "s", "t", "u"]
RESOURCES: dict[Letter, tuple[str, int]] = {
    "c": ("core", 1024),
    "d": ("data", 1024),
    "f": ("fsize", 1024),
    "m": ("as", 1024),
    "n": ("nofile", 1),
    "s": ("stack", 1024),
    "t": ("cpu", 1),
    "u": ("nproc", 1),
}
"""Linux's name for each, and how many of Linux's units make one of ours."""
UNLIMITED = "unlimited"


def soft_and_hard(text: str) -> str:
    """One value stands for both."""
    words = [word.strip().lower() for word in text.split(",")]
    if len(words) > 2 or not all(re.fullmatch(rf"[0-9]{{1,15}}|{UNLIMITED}", word) for word in words):
        raise ValueError(f"{text!r} is not a limit: write SOFT,HARD, each a whole number or {UNLIMITED}")
    soft, hard = words[0], words[-1]
    if hard != UNLIMITED and (soft == UNLIMITED or int(soft) > int(hard)):
        raise ValueError(f"the soft limit {soft} is above the hard limit {hard}")
    return f"{soft},{hard}"


Limits = dict[Letter, Annotated[str, AfterValidator(soft_and_hard)]]
