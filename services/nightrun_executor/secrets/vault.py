"""Remembers the secrets that tries were given, so that their output stays masked after a rotation or a restart."""

import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

import structlog
from pydantic import ConfigDict, TypeAdapter

from nightrun.job_process.job_secrets import DISTINCTIVE_BYTES
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.storage.durable import write_durably
from nightrun_executor.storage.spool import Spool

RECENT = 256
"""How many values are masked in the output of every try."""

_ENTRIES = TypeAdapter(list[tuple[str, bytes]], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))

log = structlog.get_logger()


class Vault:
    """Any thread may use it."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._recent_file = spool, spool.folder / "recent.secrets"
        self._writing = threading.Lock()
        self._recent: dict[bytes, str] = {}
        try:
            self._recent = {value: name for name, value in _load(self._recent_file)}
        except OSError as error:
            log.error("recent_secrets_forgotten", error=str(error))
        self._shared = Masks({}, self._recent)

    def remember(self, try_id: str, secrets: Mapping[str, bytes]) -> None:
        """It waits for the disk, so that no output outlives the knowledge of what to mask in it."""
        _store(Path(self._spool.files(try_id).secrets), secrets.items())
        used = {value.strip(): name for name, value in secrets.items() if len(value.strip()) >= DISTINCTIVE_BYTES}
        with self._writing:
            rest = [(value, name) for value, name in self._recent.items() if value not in used]
            recent = dict([*rest, *used.items()][-RECENT:])
            if recent.keys() != self._recent.keys():
                _store(self._recent_file, ((name, value) for value, name in recent.items()))
            self._recent, self._shared = recent, Masks({}, recent)

    def masks(self, try_id: str) -> Masks:
        own = _load(self._spool.files(try_id).secrets)
        return Masks(dict(own), self._recent) if own else self._shared


def _load(path: Path | str) -> list[tuple[str, bytes]]:
    try:
        with open(path, "rb") as file:
            return _ENTRIES.validate_json(file.read())
    except FileNotFoundError:
        return []
    except ValueError:
        raise OSError(f"{path} is damaged") from None


def _store(path: Path, entries: Iterable[tuple[str, bytes]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, _ENTRIES.dump_json(list(entries)), 0o600)
