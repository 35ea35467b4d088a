"""Commands that list, compare and bring back earlier definitions."""

import click

from nightrun_cli.api import Api
from nightrun_cli.commands.definitions.files import send_change
from nightrun_cli.commands.verbs import Fields, Verb
from nightrun_cli.display.changes import print_values
from nightrun_cli.display.output import json_option, moment, print_json, print_table


@click.command()
@json_option
def revisions(as_json: bool) -> None:
    """List the changes of definitions, oldest first."""
    rows = Api.current().get("revisions")
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("No definitions have been loaded.")
    else:
        lines = ([row["revision"], moment(row["at"]), row["actor"], row["source"], row["comment"]] for row in rows)
        print_table(["revision", "time", "who", "source", "comment"], lines)


@click.command()
@click.argument("old", metavar="REVISION", type=click.IntRange(0))
@click.argument("new", metavar="[REVISION]", type=click.IntRange(0), required=False)
@json_option
def diff(old: int, new: int | None, as_json: bool) -> None:
    """Compare a revision with another, or with what is in force."""
    changes = Api.current().get("diff", old=old, new=new)
    if as_json:
        print_json(changes)
    elif not changes:
        click.echo("Nothing differs.")
    else:
        print_values(changes)


@click.command(cls=Verb, send=send_change)
@click.argument("revision", type=click.IntRange(1))
@click.option("--source", metavar="NAME", help="Restore only the definitions of this source.")
@click.option("--dry-run", is_flag=True, help="Print what would change, and change nothing.")
@click.option("--force", is_flag=True, help="Remove even what a remaining definition names.")
def rollback(**fields: int | bool | str | None) -> Fields:
    """Restore the definitions of a revision, as a new revision.

    Statuses, holds and ice stay as they are.
    """
    return fields


COMMANDS = [revisions, diff, rollback]
