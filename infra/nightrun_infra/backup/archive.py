"""The backup file: a ZIP archive of a manifest and of each table, in the text format of PostgreSQL's COPY."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Literal
from zipfile import BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel, Field, ValidationError
from pydantic_core import from_json

from nightrun.errors import NewerSchema, NightrunError
from nightrun.model.values import Zone
from nightrun.runtime.postgres.database import migrations

MANIFEST = "nightrun-backup.json"
_ZIP = b"PK\x03\x04"


class Choices(BaseModel):
    """The options of `up` that a restore needs to take over or to mention."""

    zone: Zone | None = None
    slots: int = Field(default=16, ge=1)
    live: tuple[str, ...] = ()
    answer_to: tuple[str, ...] = ()
    allow_owner: tuple[str, ...] = ()
    default_owner: str | None = None
    any_owner: bool = False
    shell: str | None = None
    profile: str | None = None
    tls_at: str | None = None
    keep_history: str | None = None
    keep_output: str | None = None
    max_output: str | None = None
    disk_reserve: str | None = None
    agents_at: str | None = None


class Manifest(BaseModel):
    format: Literal[1] = 1
    schema_version: int = Field(ge=1)
    taken_at: AwareDatetime
    choices: Choices
    columns: dict[str, list[str]]
    """By `schema.table`, which is also the name of its member."""
    rows: dict[str, int]
    sequences: dict[str, int]

    def count(self, table: str) -> int:
        return self.rows.get(table, 0)


@contextmanager
def checked(file: IO[bytes], name: str) -> Iterator[tuple[ZipFile, Manifest]]:
    """Reads all of it once, so that a bad file is refused before anything is touched."""
    foreign = NightrunError(f"{name} is not a Nightrun backup. `nightrun backup` makes one.")
    if file.read(len(_ZIP)) != _ZIP:
        raise foreign
    try:
        archive = ZipFile(file)
        if MANIFEST not in archive.namelist():
            raise foreign
        if member := archive.testzip():
            raise BadZipFile(f"{member} fails its check")
        fields = from_json(archive.read(MANIFEST))
        if fields["schema_version"] > (known := max(migrations())):
            raise NewerSchema(name, fields["schema_version"], known)
        manifest = Manifest.model_validate(fields)
        if missing := manifest.columns.keys() - archive.namelist():
            raise BadZipFile(f"{min(missing)} is missing")
    except ValidationError:
        raise NightrunError(f"{name} is damaged: its manifest cannot be understood.") from None
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, KeyError, TypeError) as error:
        raise NightrunError(f"{name} is cut short or damaged ({error}). Use another copy.") from None
    with archive:
        yield archive, manifest
