"""Commands that give a further agent its login, and take it away."""

import os
import shlex
import sys
from typing import TYPE_CHECKING

import click

from nightrun.errors import Unreachable
from nightrun_cli.commands.installation.serve import from_variables, servers_in_variables
from nightrun_cli.display.output import json_option, print_json
from nightrun_infra.home.folder import Home

if TYPE_CHECKING:
    from nightrun_infra.servers import Servers

_SPOOLS = "/var/lib/nightrun-agent"


def current_home() -> Home | None:
    """None where the variables name the servers and there is no home, as in a container."""
    home = Home.current()
    return None if os.environ.get("NIGHTRUN_DATABASE_URL") and not os.path.exists(home.config_file) else home  # noqa: PTH110


def servers_of(home: Home | None) -> "Servers":
    import structlog

    from nightrun_infra.servers import Servers
    from nightrun_infra.supervisor.state import State

    # Standard output is for the variables.
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    if home:
        config = home.config()
        if not State.read(home).is_supervised():
            raise Unreachable(f"Nightrun is not running in {home.path}. Run `nightrun up`.")
        return Servers.of(config)
    with from_variables("find the servers"):
        return servers_in_variables()


@click.command("add-agent")
@click.argument("name")
@click.option("--remote", is_flag=True, help="For another host: with TLS, the API's URL, and whom to trust.")
@json_option
def add_agent(name: str, remote: bool, as_json: bool) -> None:
    """Make a login for a further agent, and print its variables.

    They are for `nightrun serve executor`, hold a password, and are the same each time.
    """
    import asyncio

    from nightrun_infra import agents

    home = current_home()
    servers = servers_of(home)
    # A container's own addresses mean nothing on its host.
    remote = remote or (not home and servers.is_own_broker)
    login = asyncio.run(agents.add_agent(servers, name, remote=remote))
    if home and not remote:
        variables = home.agent_environment(name, login)
    else:
        variables = login.variables() | {"NIGHTRUN_AGENT": name, "NIGHTRUN_SPOOL": f"{_SPOOLS}/{name}"}
        if servers.tls_url:
            ca = asyncio.run(servers.gateways_authorities())
            variables |= {"NIGHTRUN_URL": servers.tls_url} | ({"NIGHTRUN_CA": ca} if ca else {})
        else:
            cure = "`up --tls-at`" if home else "NIGHTRUN_TLS_AT"
            click.echo(f"The API has no TLS port, so this agent's jobs cannot call `sendevent`. See {cure}.", err=True)
    if remote and not servers.is_own_broker:
        click.echo(f"This Kafka is external. Add a user that may use only nightrun.agent.{name}.* topics.", err=True)
    if as_json:
        print_json(variables)
    else:
        click.echo("\n".join(f"{variable}={shlex.quote(value)}" for variable, value in variables.items()))


@click.command("revoke-agent")
@click.argument("name")
def revoke_agent(name: str) -> None:
    """Cut a further agent off at once, and void its login.

    Jobs that it runs are not stopped. `add-agent` makes it a new login.
    """
    import asyncio

    from nightrun_infra import agents

    asyncio.run(agents.revoke_agent(servers_of(current_home()), name))
    click.echo(
        f"The login of {name} is revoked. Jobs that name it wait, until they name another or it has a new login."
    )
