"""Finds the files that a process still has open for writing."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def being_written(paths: Collection[str]) -> set[str]:
    """As far as this account may see: the processes of this host that are its own or, for root, all of them.

    psutil would ask each open file's disk about it, and hang on any mount that does.
    """
    spellings: dict[str, list[str]] = {}
    for path in paths:
        spellings.setdefault(os.path.realpath(path), []).append(path)
    found: set[str] = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError), os.scandir(process / "fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    named = spellings.get(os.readlink(descriptor.path))  # noqa: PTH115 (there are thousands)
                    # The link's own mode says how the file was opened.
                    if named and descriptor.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        found.update(named)
    return found
