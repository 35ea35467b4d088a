"""Tells whether files would give the same load as before, far sooner than reading them would."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from nightrun.formats.common.archives import is_archive
from nightrun.formats.common.files import bytes_of, files_under
from nightrun.formats.common.limits import MAX_FILE_BYTES
from nightrun.formats.common.source import Fault
from nightrun.formats.load import absolute, suffixes
from nightrun.formats.maps.names import NameMap
from nightrun.version import VERSION

WORTH_A_DIGEST = 500_000
"""Bytes."""


def digest_of(paths: Sequence[Path], names: NameMap | None = None) -> str | None:
    """Of all that a reading goes by. None for little text, and where not all of that is known."""
    digest = hashlib.sha256(repr((VERSION, *paths, absolute(paths), names and (names.source, names.entries))).encode())
    size, read = 0, suffixes()
    for path in paths:
        unreadable: dict[Path, Fault] = {}
        files = list(files_under(path, unreadable.__setitem__))
        if unreadable or not files:  # A pipe can be read only once.
            return None
        for file in files:
            if file == path or file.name.lower().endswith(read):
                if file.suffix.lower() == ".xml":  # It may include any other file.
                    return None
                try:
                    data = bytes_of(file, MAX_FILE_BYTES)
                except Fault:
                    return None
                size += len(data)
                digest.update(repr((path, file, len(data))).encode())
                digest.update(data)
            elif is_archive(file):  # The reading notes that it is left out.
                digest.update(repr((path, file)).encode())
    return digest.hexdigest() if size >= WORTH_A_DIGEST else None
