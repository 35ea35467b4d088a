"""The authorities that the agent and its jobs trust: those of its variables, as rotations have left them."""

import os
import ssl
from contextlib import suppress
from pathlib import Path

import structlog

from nightrun import trust
from nightrun.errors import NightrunError
from nightrun.messages.agent import Trust
from nightrun.settings import ExecutorSettings
from nightrun_executor.shell.autosys import owners_folder
from nightrun_executor.storage.durable import write_durably

log = structlog.get_logger()


def jobs_file(spool: Path, *, for_owners: bool) -> Path:
    """Jobs get a file's name rather than a certificate, so that one which is running follows a rotation too."""
    return (owners_folder(spool) if for_owners else spool) / "authorities.pem"


class Authorities:
    """The caller holds the spool's lock."""

    def __init__(self, given: ExecutorSettings) -> None:
        self._given, self._spool = given, given.spool.absolute()
        self._record = self._spool / "authorities.json"
        self.settings = given
        """With the authorities in force."""
        try:
            with suppress(FileNotFoundError):
                self.settings = self._after(Trust.model_validate_json(self._record.read_bytes()))
        except (ValueError, ssl.SSLError):
            raise NightrunError(f"{self._record} is damaged: delete it, and run `add-agent` again") from None
        try:
            self._share(self.settings)
        except OSError as error:
            # Most jobs never call the gateway, and one that does names the missing file.
            log.error("authorities_not_shared", error=str(error))

    def learn(self, told: Trust) -> None:
        """Once this returns, it lasts through a restart."""
        settings = self._after(told)
        _write(self._record, told.model_dump_json(exclude={"id"}))
        self._share(settings)
        self.settings = settings

    def _after(self, told: Trust) -> ExecutorSettings:
        def rotated(given: str | None) -> str | None:
            """A list with none of the installation's authorities is for someone else's server, such as a proxy."""
            own = given.split(",") if given else []
            others = [each for each in own if each not in (*told.trusted, *told.retired)]
            return given if others == own else ",".join([*others, *told.trusted])

        trust.client_context(None, ",".join(told.trusted))  # What cannot be loaded would cut the agent off for good.
        return self._given.model_copy(update={"kafka_ca": rotated(self._given.kafka_ca), "ca": rotated(self._given.ca)})

    def _share(self, settings: ExecutorSettings) -> None:
        if settings.ca:
            for for_owners in {False, os.geteuid() == 0}:
                _write(jobs_file(self._spool, for_owners=for_owners), trust.as_pem(settings.ca))


def _write(path: Path, text: str) -> None:
    """Anyone may read it, as certificates are public."""
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
    write_durably(path, text.encode("ascii"), 0o644)
