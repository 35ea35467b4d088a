"""Keeps a library's complaints from filling a log: aiokafka repeats them many times a second while it is cut off."""

import logging

_SECONDS = 10


class NoRepeats(logging.Filter):
    """Passes each message once in every ten seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._period = 0.0
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if (period := record.created // _SECONDS) != self._period:
            self._period, self._seen = period, set()
        # With the exception, as uvicorn has the same words for every one.
        said = f"{record.getMessage()} {record.exc_info and record.exc_info[1]!r}"
        is_new = said not in self._seen
        self._seen.add(said)
        return is_new
