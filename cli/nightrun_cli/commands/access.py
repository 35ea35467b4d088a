"""Commands for who may do what, and who did."""

from typing import Any
from urllib.parse import quote

import click

from nightrun.errors import Refused
from nightrun.model.roles import ROLES
from nightrun_cli.api import Api
from nightrun_cli.commands.audit import audit
from nightrun_cli.display.output import json_option, moment, print_json, print_table
from nightrun_cli.display.text import printable

_comment_option = click.option("--comment", metavar="TEXT", help="Why, for the audit trail.")


def sign_in_link(api: Api) -> dict[str, str]:
    made = api.post("sign-in-links", {})
    return {"url": api.browser_url + made["path"], "expires": made["expires"]}


@click.command()
@json_option
def console(as_json: bool) -> None:
    """Print a link that signs a browser in to the console.

    It stands for your own token, and works once, within 10 minutes.
    """
    link = sign_in_link(Api.current())
    if as_json:
        print_json(link)
    else:
        click.echo(link["url"])


@click.group()
def token() -> None:
    """Create, list and revoke named tokens."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    required=True,
    type=click.Choice(ROLES, case_sensitive=False),
    help="A viewer looks, an operator also acts on jobs, an editor also changes definitions, "
    "and an admin also manages tokens and teams.",
)
@click.option("--team", "teams", multiple=True, metavar="T", help="Only over what this team has. May be repeated.")
@click.option("--expires", metavar="TIME", help="A date, a time such as '2030-12-31 14:30', or a duration such as 90d.")
@_comment_option
@json_option
def create(
    name: str, role: str, teams: tuple[str, ...], expires: str | None, comment: str | None, as_json: bool
) -> None:
    """Make a token, and print it this once."""
    named = [each.strip() for given in teams for each in given.split(",")]
    asked = {"name": name, "role": role, "teams": named, "expires": expires, "comment": comment}
    reply = _accepted(Api.current().post("tokens", asked))
    if as_json:
        print_json({"name": name, "role": role, "teams": named, "token": reply["token"]})
    else:
        click.echo(f"{reply['message']}; it will not be shown again", err=True)
        click.echo(reply["token"])


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the named tokens."""
    rows = Api.current().get("tokens")
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("There are no named tokens.")
    else:
        lines = (
            [
                r["name"],
                r["role"],
                ",".join(r["teams"]),
                moment(r["created"]),
                moment(r["expires"]),
                r["by"],
                r["comment"],
            ]
            for r in rows
        )
        print_table(["name", "role", "teams", "created", "expires", "by", "comment"], lines)


@token.command()
@click.argument("name")
@_comment_option
@json_option
def revoke(name: str, comment: str | None, as_json: bool) -> None:
    """Revoke a token, and end its sessions."""
    if not name or "/" in name:
        raise Refused(f"there is no token {name!r}")
    reply = _accepted(Api.current().delete(f"tokens/{quote(name, errors='replace')}", comment=comment))
    if as_json:
        print_json({key: reply[key] for key in ("id", "accepted", "message")})
    else:
        click.echo(printable(reply["message"]))


def _accepted(reply: dict[str, Any]) -> dict[str, Any]:
    if not reply["accepted"]:
        raise Refused(reply["message"])
    return reply


COMMANDS: list[click.Command] = [console, token, audit]
