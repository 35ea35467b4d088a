"""Commands that sign a person in to the CLI, through the sign-on provider."""

import os
import secrets
import time
from contextlib import suppress

import click

from nightrun.errors import NightrunError, Unreachable
from nightrun.logins import LOGIN_PREFIX
from nightrun_cli import saved_logins
from nightrun_cli.api import Api
from nightrun_cli.display.output import cell, json_option, moment, print_json
from nightrun_cli.display.text import printable
from nightrun_cli.saved_logins import Login

_PATIENCE = 600.0


@click.command()
def login() -> None:
    """Sign in as yourself, through your organisation's provider.

    It prints a link, which you can open in a browser on any machine. Later commands then act in your name.
    """
    token = LOGIN_PREFIX + secrets.token_urlsafe(32)
    api = Api.current(token=token)
    state, began = api.post("login", {}, repeatable=True), time.monotonic()
    click.echo(f"Open this link in any browser, and check that it shows the code {printable(state['code'])}:")
    click.echo(printable(api.browser_url + state["path"]))
    while state["status"] == "waiting":
        if (waited := time.monotonic() - began) > _PATIENCE:
            raise NightrunError("Nobody approved the code within 10 minutes. Run `nightrun login` again.")
        time.sleep(min(0.2 + waited / 10, 2))
        state = api.post("login", {}, repeatable=True)
    saved_logins.save(Login(api.url, token, state["expires"]), api.home)
    click.echo(f"Signed in. {_describe(api)}")
    _mention_token()


@click.command()
def logout() -> None:
    """End your login, and forget it."""
    api, saved = Api.current(token="none"), None
    with suppress(NightrunError):
        saved = saved_logins.read(api.url, api.home)
    if not saved_logins.forget(api.url, api.home):
        click.echo("You are not logged in.")
        return
    try:
        if saved:
            Api.current(token=saved.token_for(api.url)).post("signout", {})
    except Unreachable as error:
        raise Unreachable(f"{error}\nThe login is forgotten here, but is valid there until it expires.") from None
    except NightrunError:
        pass  # It is over already.
    click.echo("Signed out." + " Commands here use the installation's admin token again." * bool(api.home))
    _mention_token()


@click.command()
@json_option
def whoami(as_json: bool) -> None:
    """Show in whose name commands act, and with which roles."""
    api = Api.current()
    if as_json:
        print_json(api.get("whoami"))
    else:
        click.echo(_describe(api))


def _describe(api: Api) -> str:
    me = api.get("whoami")
    roles = [me["role"], *(f"{role} of {team}" for team, role in me["teams"].items())]
    until = f", until {cell(moment(me['expires']))}" if me["expires"] else ""
    return printable(f"You are {me['name']} at {api.url}: {', '.join(filter(None, roles))}{until}.")


def _mention_token() -> None:
    if os.environ.get("NIGHTRUN_TOKEN", "").strip():
        click.echo("NIGHTRUN_TOKEN is set, and commands use that until you unset it.", err=True)


COMMANDS: list[click.Command] = [login, logout, whoami]
