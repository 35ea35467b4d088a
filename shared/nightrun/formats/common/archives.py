"""Reads the members of an archive into memory. Nothing is written to disk."""

import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from nightrun.formats.common.files import bytes_of
from nightrun.formats.common.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS, MAX_FILE_BYTES, MAX_MEMBER_BYTES
from nightrun.formats.common.source import Fault

ARCHIVES = (".zip", ".tar.gz", ".tgz")

_TOO_LARGE = f"an archive unpacks to at most {MAX_ARCHIVE_BYTES // 2**20} MiB, in {MAX_ARCHIVE_MEMBERS:,} files"
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, ValueError, RuntimeError, OverflowError),
)


class _Member(NamedTuple):
    name: str
    size: int
    flaw: str | None
    open: Callable[[], IO[bytes] | None]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVES)


def members_of(path: Path, is_wanted: Callable[[str], bool]) -> list[tuple[str, bytes]]:
    """By name. Raises Fault, so that no part of a damaged archive is taken for the whole."""
    data, found, size = bytes_of(path, MAX_FILE_BYTES), dict[str, bytes](), 0
    try:
        for count, member in enumerate(_of_tar(data) if data.startswith(b"\x1f\x8b") else _of_zip(data)):
            if count >= MAX_ARCHIVE_MEMBERS or (size := size + member.size) > MAX_ARCHIVE_BYTES:
                raise Fault(0, "too-large", _TOO_LARGE)
            parts = [part for part in member.name.replace("\\", "/").split("/") if part not in ("", ".")]
            is_hidden = any(part == "__MACOSX" or (part[0] == "." and part != "..") for part in parts)
            if parts and not is_hidden and is_wanted(name := "/".join(parts)):
                if (
                    flaw := "leads out of it"
                    if ".." in parts
                    else "stands twice in it"
                    if name in found
                    else member.flaw
                ):
                    raise Fault(0, "bad-archive", f"its member {name} {flaw}")
                found[name] = _content(member)
    except _DAMAGE as error:
        raise Fault(0, "bad-archive", f"this is no whole .zip or .tar.gz archive: {error}") from None
    return sorted(found.items())


def _content(member: _Member) -> bytes:
    if member.size > MAX_MEMBER_BYTES:
        raise Fault(0, "too-large", f"its member {member.name} unpacks to more than {MAX_MEMBER_BYTES // 2**20} MiB")
    file = member.open()
    assert file
    with file:
        # With a size, so that one that was stated too low cannot fill the memory.
        return file.read(member.size + 1)


def _of_zip(data: bytes) -> Iterator[_Member]:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        for info in archive.infolist():
            flaws = {
                "is encrypted": info.flag_bits & 1,
                "is a link": stat.S_ISLNK(info.external_attr >> 16),
                "is not packed with deflate": info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
            }
            if not info.is_dir():
                flaw = next(filter(flaws.get, flaws), None)
                yield _Member(info.filename, info.file_size, flaw, partial(archive.open, info))


def _of_tar(data: bytes) -> Iterator[_Member]:
    with gzip.open(BytesIO(data)) as packed:
        if len(unpacked := packed.read(MAX_ARCHIVE_BYTES + 1)) > MAX_ARCHIVE_BYTES:
            raise Fault(0, "too-large", _TOO_LARGE)
    with tarfile.open(fileobj=BytesIO(unpacked), mode="r:") as archive:
        for info in archive:
            flaw = None if info.isfile() else "is a link, or no file"
            yield _Member("" if info.isdir() else info.name, info.size, flaw, partial(archive.extractfile, info))
