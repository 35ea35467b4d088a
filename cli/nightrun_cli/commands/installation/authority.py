"""Commands that show and replace the installation's certificate authority."""

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

import click

from nightrun_cli.commands.installation.agent_logins import current_home, servers_of
from nightrun_cli.display.output import json_option, print_json, print_table
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from nightrun_infra.rotation import Standing
    from nightrun_infra.servers import Servers

_Step = Callable[["Servers"], Coroutine[Any, Any, "Standing"]]


@click.group()
def authority() -> None:
    """Show or replace the installation's certificate authority.

    To replace it with no job disturbed, run `add`, `switch` and `retire`, in that order.
    """


@authority.command()
def certificate() -> None:
    """Print the certificates to trust, in PEM."""
    from nightrun_infra import rotation

    click.echo("".join(each.certificate for each in _run(rotation.standing).authorities.values()), nl=False)


@authority.command()
@json_option
def status(as_json: bool) -> None:
    """List the authorities, and the agents that lag behind."""
    from nightrun_infra import rotation

    _show(_run(rotation.standing), as_json)


@authority.command()
@json_option
def add(as_json: bool) -> None:
    """Make a new authority, and have the agents trust it too."""
    from nightrun_infra import rotation

    _show(_run(rotation.add), as_json)


@authority.command()
@click.option("--force", is_flag=True, help="Even if agents lack the new authority, and so are cut off.")
@json_option
def switch(force: bool, as_json: bool) -> None:
    """Give Kafka and the gateway certificates from the new authority."""
    from nightrun_infra import rotation

    _show(_run(lambda servers: rotation.switch(servers, force=force)), as_json)


@authority.command()
@json_option
def retire(as_json: bool) -> None:
    """Delete the old authority's key, and have the agents forget it."""
    from nightrun_infra import rotation

    _show(_run(rotation.retire), as_json)
    click.echo("Make a new backup. An earlier one would bring back an authority that agents no longer trust.", err=True)


def _run(step: _Step) -> "Standing":
    import asyncio

    return asyncio.run(step(servers_of(current_home())))


def _show(standing: "Standing", as_json: bool) -> None:
    stages = standing.authorities
    rows = [(each.name, stage, f"{each.expires:%Y-%m-%d}") for stage, each in stages.items()]
    if as_json:
        listed = [{"name": name, "stage": stage, "expires": expires} for name, stage, expires in rows]
        print_json({"authorities": listed, "agents_behind": list(standing.behind)})
        return
    print_table(["authority", "stage", "expires"], rows)
    lack = "may still trust a retired authority" if len(stages) == 1 else "does not have the new authority yet"
    for agent, reason in standing.behind.items():
        click.echo(f"Agent {agent} {lack}: {printable(reason)}.")
    if standing.behind:
        step = "add" if "next" in stages else "switch" if "previous" in stages else "retire"
        click.echo(f"Once they run, with this version of Nightrun, `nightrun authority {step}` tells them again.")
    elif "next" in stages:
        click.echo(
            "Every agent has the new authority. Give other clients `nightrun authority certificate`, then `switch`."
        )
    elif "previous" in stages:
        click.echo("The new authority is in use. `nightrun authority retire` finishes the rotation.")
