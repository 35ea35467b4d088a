"""The signals that an operator may send to a job."""

import signal


def signal_name(given: object) -> str:
    """Such as `HUP`, for `hup`, `SIGHUP` or 1. Agents get the name, as numbers differ between systems."""
    word = str(given).strip().upper().removeprefix("SIG")
    try:
        return (signal.Signals(int(word)) if word.isdecimal() else signal.Signals[f"SIG{word}"]).name[3:]
    except (KeyError, ValueError):
        raise ValueError(f"{word[:20]} is not a signal: give a name such as HUP, or its number") from None
