"""Finds secrets in what is about to leave the agent. A mask is as long as what it hides, so offsets stay true."""

import os
import re
from collections.abc import Iterator, Mapping

from nightrun.job_process import job_tokens
from nightrun.job_process.job_secrets import DISTINCTIVE_BYTES, pieces
from nightrun_executor.secrets.quoted_forms import forms_of

# A run's token is known by its form, so that a start has nothing to write down for it.
_TOKEN = re.compile(f"{job_tokens.LEAD}[0-9a-f]{{{job_tokens.SIGNATURE_LENGTH}}}".encode())
_TOKEN_BEGUN = re.compile(
    rf"{job_tokens.LEAD}[0-9a-f]{{{DISTINCTIVE_BYTES},{job_tokens.SIGNATURE_LENGTH - 1}}}\Z".encode()
)


class Masks:
    def __init__(self, own: Mapping[str, bytes], others: Mapping[bytes, str]) -> None:
        self._own = {form: name for name, value in own.items() for piece in pieces(value) for form in forms_of(piece)}
        self._all = {*self._own, *(form for value in others for form in forms_of(value))}
        self.reach = max([job_tokens.MAX_LENGTH, *map(len, self._all)])
        """How far beyond a range of bytes one must look, on each side, to mask it."""

    def own_name_in(self, data: bytes, run: int) -> str | None:
        """Of a secret that the try was given. What matches another's may do so by chance."""
        if any(int(token[1]) == run for token in _TOKEN.finditer(data)):
            return "NIGHTRUN_TOKEN"
        return next((name for piece, name in self._own.items() if piece in data), None)

    def has_own_in(self, text: str) -> bool:
        return any(piece in os.fsencode(text) for piece in self._own)

    def hide(self, data: bytes) -> bytes:
        masked = bytearray(data)
        for piece in self._all:
            for at in _places(piece, data):
                masked[at : at + len(piece)] = b"*" * len(piece)
        for token in _TOKEN.finditer(data):
            masked[token.start() : token.end()] = b"*" * len(token[0])
        return bytes(masked)

    def hide_text(self, text: str) -> str:
        return os.fsdecode(self.hide(os.fsencode(text)))

    def unfinished(self, data: bytes) -> int:
        """How many bytes at the end may be the beginning of a secret.

        Only the try's own count: otherwise a job could work out another's, a byte at a time, from what is held back.
        """
        token = _TOKEN_BEGUN.search(data[-job_tokens.MAX_LENGTH :])
        return max([len(token[0]) if token else 0, *(_begun(piece, data) for piece in self._own)])


def _places(piece: bytes, data: bytes) -> Iterator[int]:
    """Enough of them to cover all, those that overlap included."""
    at = data.find(piece)
    while at >= 0:
        yield at
        overlapping = data.rfind(piece, at + 1, at + 2 * len(piece) - 1)
        at = overlapping if overlapping >= 0 else data.find(piece, at + len(piece))


def _begun(piece: bytes, data: bytes) -> int:
    at = max(len(data) - len(piece) + 1, 0)
    while (at := data.find(piece[:1], at)) >= 0:
        if piece.startswith(data[at:]):
            return len(data) - at
        at += 1
    return 0
