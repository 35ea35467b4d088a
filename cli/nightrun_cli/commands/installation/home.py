"""How the commands on a local installation speak, and report a home that they cannot use."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from nightrun.errors import NightrunError
from nightrun_infra.home.folder import Home


def say(line: str) -> None:
    # The terminal may be gone, and that must not keep anything from being stopped.
    with suppress(OSError):
        click.echo(line, err=True)


@contextmanager
def using(home: Home) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NightrunError(
            f"Cannot use {error.filename or home.path}: {error.strerror or error}.\n"
            "NIGHTRUN_HOME must name a folder of your own, on a disk with room."
        ) from error
