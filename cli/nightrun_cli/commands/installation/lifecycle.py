"""Commands on a local installation."""

from dataclasses import asdict

import click

from nightrun.errors import NightrunError, Unreachable
from nightrun.topics import TOKEN_COMMANDS, TOKEN_REPLIES
from nightrun_cli.commands.installation.agent_logins import add_agent, revoke_agent, servers_of
from nightrun_cli.commands.installation.authority import authority
from nightrun_cli.commands.installation.home import say, using
from nightrun_cli.commands.installation.up import up
from nightrun_cli.display.output import json_option, print_json, print_table
from nightrun_infra.home.folder import Home


@click.command()
def down() -> None:
    """Stop the local installation.

    Running jobs go on, and the next `up` picks them up.
    """
    from nightrun_infra.supervisor.stop import stop

    home = Home.current()
    with using(home):
        say("Nightrun is down." if stop(home) else f"Nothing is running in {home.path}")


@click.command()
@json_option
def ps(as_json: bool) -> None:
    """List the local installation's processes."""
    from nightrun_infra.supervisor.state import State

    home = Home.current()
    with using(home):
        state = State.read(home)
    rows = [(name, e.process.pid if e.process else None, e.phase.value) for name, e in state.observed().items()]
    if as_json:
        print_json([{"service": service, "pid": pid, "state": phase} for service, pid, phase in rows])
    else:
        print_table(["service", "pid", "state"], rows)
    if not state.is_supervised():
        what = "has lost its supervisor" if any(pid for _, pid, _ in rows) else "is not running"
        raise Unreachable(f"Nightrun {what} in {home.path}. Run `nightrun up`.")


@click.command()
@click.option("--token-only", is_flag=True, help="Show only the Kafka login that acts by each command's token.")
@json_option
def connection(token_only: bool, as_json: bool) -> None:
    """Show what a client needs to reach the API and the public topics."""
    home = Home.current()
    found, config = home.connection(), home.config()
    api = {"url": found.url} | ({} if token_only else {"token": found.token})
    if config.tls_url:
        api |= {"tls_url": config.tls_url} | _gateways_authorities(home)
    login = config.token_only_login() if token_only else found.kafka
    kafka = {name: value for name, value in asdict(login).items() if value or name not in ("ca_file", "ca")}
    if token_only:
        kafka["token_only"] = True
        if config.options.kafka:
            say(f"This Kafka is external. Add a user that may only write {TOKEN_COMMANDS} and read {TOKEN_REPLIES}.")
    if as_json:
        print_json(api | {"kafka": kafka})
        return
    # Not a table, which might fold or cut a value that is there to be copied.
    lines = api | {f"kafka.{name}": value for name, value in kafka.items()}
    for name, value in lines.items():
        if value:
            click.echo(f"{name:<25}{value}")


def _gateways_authorities(home: Home) -> dict[str, str]:
    import asyncio

    try:
        ca = asyncio.run(servers_of(home).gateways_authorities())
    except NightrunError as error:
        say(f"The certificate to trust is left out: {error}")
        return {}
    return {"ca": ca} if ca else {}


COMMANDS: list[click.Command] = [up, down, ps, connection, add_agent, revoke_agent, authority]
