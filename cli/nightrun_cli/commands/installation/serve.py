"""Commands for containers, systemd and shells."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.shell_completion import get_completion_class

from nightrun.errors import NightrunError
from nightrun.garbage_collection import collect_seldom, freeze_long_lived
from nightrun_infra.home.config import SERVICES, tls_url

if TYPE_CHECKING:
    from nightrun_infra.servers import Servers


@contextmanager
def from_variables(purpose: str) -> Iterator[None]:
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        faults = [
            f"NIGHTRUN_{fault['loc'][0]}".upper()
            + (" is not set" if fault["type"] == "missing" else f": {fault['msg'].removeprefix('Value error, ')}")
            for fault in error.errors()
        ]
        raise NightrunError(f"Cannot {purpose}: {'; '.join(faults)}") from None


def servers_in_variables() -> "Servers":
    from nightrun_infra.external import kafka_login
    from nightrun_infra.servers import Servers
    from nightrun_infra.variables import ServersSettings

    given = ServersSettings()
    login = kafka_login(given.kafka_bootstrap)
    tls = (tls_url(given.tls_at), given.tls_cert, given.tls_ca)
    return Servers(given.database_url.get_secret_value(), login, bool(given.agents_at), given.agents_at, *tls)


@click.command()
@click.argument("service", type=click.Choice([*SERVICES, "kafka"]))
def serve(service: str) -> None:
    """Run one service in the foreground, set up from NIGHTRUN_* variables."""
    module = "nightrun_infra.kafka.standalone" if service == "kafka" else f"nightrun_{service}.service"
    if service == "gateway":
        collect_seldom()
    else:
        freeze_long_lived()
    with from_variables(f"serve {service}"):
        importlib.import_module(module).main()


@click.command()
def migrate() -> None:
    """Prepare the servers that NIGHTRUN_* variables name.

    It applies the database's migrations and creates the topics, and on Nightrun's own Kafka the users and ACLs.
    Running it again changes nothing. `up` does all this itself.
    """
    import asyncio

    with from_variables("migrate"):
        servers = servers_in_variables()
    asyncio.run(servers.prepare())
    made = "topics, users and ACLs" if servers.is_own_broker else "topics. Its users and ACLs are left to its owner"
    click.echo(f"The database is up to date. Kafka has its {made}.")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def demo(folder: Path) -> None:
    """Run the example estate on a Nightrun that is up.

    Its scripts and data go into FOLDER, which the agent `localhost` must see at the same path.
    """
    from nightrun_cli.api import Api
    from nightrun_cli.commands.installation.demo import run_demo

    run_demo(Api.current(), folder)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and job names.

    For bash, put this in ~/.bashrc:  eval "$(nightrun completion bash)"
    """
    if completer := get_completion_class(shell):
        click.echo(completer(context.find_root().command, {}, "nightrun", "_NIGHTRUN_COMPLETE").source())


COMMANDS = [serve, migrate, demo, completion]
