"""Standard error, for a process that must work on when its log has no room."""

import io
import os
from contextlib import suppress

_STANDARD_ERROR = 2


class LogStream(io.TextIOBase):
    """Drops what cannot be written."""

    _is_torn = False

    def write(self, text: str) -> int:
        # The line after one that was cut short begins on a line of its own.
        data = b"\n" * self._is_torn + text.encode(errors="backslashreplace")
        with suppress(OSError):
            while data:
                written = os.write(_STANDARD_ERROR, data)
                self._is_torn, data = not data.endswith(b"\n", 0, written), data[written:]
        return len(text)
