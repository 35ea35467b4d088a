"""`backup` and `restore`."""

import os
import shlex
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from nightrun.errors import NightrunError
from nightrun_cli.display.output import cell, counted, moment
from nightrun_cli.display.text import printable
from nightrun_infra.home.files import sync_folder
from nightrun_infra.home.folder import Home

if TYPE_CHECKING:
    from nightrun_infra.backup.archive import Choices, Manifest


def _say(line: str) -> None:
    click.echo(printable(line), err=True)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, allow_dash=True))
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists, once the new backup is whole.")
def backup(file: str, overwrite: bool) -> None:
    """Write all definitions, statuses and history to a file.

    Jobs go on meanwhile. It reads the database of NIGHTRUN_DATABASE_URL or else of the home, which may be down.
    With - as FILE, it writes to standard output.
    """
    from nightrun_infra.backup.target import back_up_installation

    if file == "-" and sys.stdout.isatty():
        raise click.UsageError("a backup is not text: send standard output to a file")
    with _standard_output() if file == "-" else _new_file(Path(file), overwrite) as output:
        manifest = back_up_installation(Home.current(), output, _say)
    _say(f"Backed up {_contents(manifest)}" + ("." if file == "-" else f" to {file}."))
    _say("It holds secrets and every job's commands, so keep it private. Jobs' output is not in it.")


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--in-place", is_flag=True, help="Take no FILE: you have restored PostgreSQL by your own means.")
def restore(file: str | None, in_place: bool) -> None:
    """Load a backup into a new home or an empty database.

    Nothing starts afterwards until `resume` has shown what would, and you have confirmed it.
    NIGHTRUN_DATABASE_URL names an external database. With - as FILE, it reads standard input.
    """
    from nightrun_infra.backup.archive import checked
    from nightrun_infra.backup.target import renew_installation, restore_installation

    if in_place == (file is not None):
        raise click.UsageError("give either FILE or --in-place")
    if file is None:
        since = renew_installation(Home.current(), _say)
        _say(f"The database's last record is of {cell(moment(since.isoformat()))}. It now counts as restored.")
    else:
        with _seekable(file) as source, checked(source, "The input" if file == "-" else file) as (archive, manifest):
            has_options = restore_installation(Home.current(), archive, manifest, _say)
        _say(f"Restored {_contents(manifest)}.")
        _tell_of_options(manifest.choices, has_options)
    _say("Tokens that were revoked since then are valid again: see `nightrun token list`.")
    _say("Start Nightrun. No job starts until `nightrun resume` has shown what would, and you have confirmed it.")


def _tell_of_options(choices: "Choices", has_options: bool) -> None:
    settings = {"NIGHTRUN_ZONE": choices.zone, "NIGHTRUN_KEEP_HISTORY": choices.keep_history}
    if not has_options and (known := [f"{name}={value}" for name, value in settings.items() if value]):
        _say(f"Its services had {' and '.join(known)}. Give them the same, or give `up` the options for that.")
    if choices.zone is None:
        _say("The backup does not say in which zone the services ran. Give them the same as before.")
    if choices.live:
        options = shlex.join(word for folder in choices.live for word in ("--live", folder))
        _say(f"It watched hot folders. Once their files are in place, give `up` {options}")
    if choices.tls_at:
        _say(f"The API served TLS at {choices.tls_at}. Once that leads here, give it as `up --tls-at`.")
    if choices.agents_at:
        _say(f"Agents on other hosts came by {choices.agents_at}. Once that leads here, give it as `up --agents-at`.")


def _contents(manifest: "Manifest") -> str:
    definitions, runs = manifest.count("gateway.definitions"), manifest.count("dependencies.runs")
    when = cell(moment(manifest.taken_at.isoformat()))
    return f"{counted(definitions, 'definition')} and {counted(runs, 'run')}, as of {when}"


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    # The shell has made the file by the user's umask, which usually lets everyone read it.
    if stat.S_ISREG(os.fstat(output := sys.stdout.fileno()).st_mode):
        with suppress(PermissionError):  # Another account has opened it for us, or its file system has no modes.
            os.fchmod(output, 0o600)
    # By way of a file, as a reader that is slow must not keep the snapshot open, nor get half of a failed backup.
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        shutil.copyfileobj(draft, sys.stdout.buffer)
        sys.stdout.buffer.flush()


@contextmanager
def _new_file(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """Private, and under its name only once it is whole."""
    taken = NightrunError(f"{path} exists. Choose another name, or give --overwrite.")
    if os.path.lexists(path) and not overwrite:
        raise taken
    if path.exists() and not path.is_file():
        raise NightrunError(f"{path} is not a plain file. With - as FILE, the backup goes to standard output.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".nightrun-backup-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            # Not a hard link, which would close this gap but which shares and buckets lack.
            if os.path.lexists(path) and not overwrite:
                raise taken
            draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise NightrunError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _seekable(file: str) -> Iterator[IO[bytes]]:
    with click.open_file(file, "rb") as source:
        if file != "-" and source.seekable():
            yield source
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            yield copy


COMMANDS: list[click.Command] = [backup, restore]
