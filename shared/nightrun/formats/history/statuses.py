"""Statuses as AutoSys abbreviates them, and as people write them."""

from functools import lru_cache

from nightrun.errors import did_you_mean
from nightrun.model.status import Status

_OTHER_WORDS = {
    Status.INACTIVE: "IN",
    Status.ACTIVATED: "AC",
    Status.STARTING: "ST",
    Status.RUNNING: "RU WA WAIT_REPLY SP SUSPENDED",
    Status.SUCCESS: "SU SUCCEEDED SUCCESSFUL OK",
    Status.FAILURE: "FA FAILED FAIL",
    Status.TERMINATED: "TE KILLED",
    Status.RESTART: "RE",
    Status.ON_HOLD: "OH",
    Status.ON_ICE: "OI",
    Status.ON_NOEXEC: "NE",
    Status.QUE_WAIT: "QU QW",
    Status.RESWAIT: "RW",
    Status.PEND_MACH: "PE",
}
STATUSES = {word: status for status, words in _OTHER_WORDS.items() for word in (status.value, *words.split())}


@lru_cache(maxsize=256)
def status_of(text: str) -> tuple[Status, bool, int | None]:
    """The status, whether the job is on noexec, and the exit code if that follows a slash: SU, SU/NE or FA/2."""
    word, _, rest = "_".join(text.upper().replace("_", " ").split()).partition("/")
    code = int(rest) if rest.removeprefix("-").isdecimal() else None
    status = STATUSES.get(word)
    noexec = Status.ON_NOEXEC in (status, STATUSES.get(rest))
    if status is None or (rest and code is None and not noexec):
        hint = did_you_mean(text, (known.value for known in _OTHER_WORDS))
        raise ValueError(f"{text!r} is not a status such as SU or SUCCESS{hint}")
    return status, noexec, code
