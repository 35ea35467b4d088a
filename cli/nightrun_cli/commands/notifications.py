"""Commands that list, follow and acknowledge notifications."""

from typing import Any

import click

from nightrun_cli.api import Api
from nightrun_cli.commands.actions import send
from nightrun_cli.commands.reports.jobs import last_option
from nightrun_cli.commands.verbs import Fields, Verb
from nightrun_cli.display.output import cell, json_option, moment, print_json, print_table


@click.command()
@click.option("--selector", default="", metavar="EXPR", help="Only those that match, such as \"type = 'ERROR'\".")
@click.option("--unacknowledged", is_flag=True, help="Only those that no operator has acknowledged.")
@last_option
@click.option("--follow", "-f", is_flag=True, help="Print new ones as they come, one to a line.")
@click.option("--subscription", metavar="NAME", help="With --follow: first print what NAME missed while it was away.")
@json_option
def notifications(
    selector: str, unacknowledged: bool, last: int | None, follow: bool, subscription: str | None, as_json: bool
) -> None:
    """Show errors, warnings and recoveries, oldest first."""
    if follow and (unacknowledged or last):
        raise click.UsageError("--unacknowledged and --last filter the list, and do not go with --follow")
    if subscription is not None and not follow:
        raise click.UsageError("--subscription needs --follow")
    if follow:
        from nightrun_cli.commands.following import follow_notifications

        follow_notifications(subscription, selector, as_json)
        return
    if selector:
        from nightrun.client.selecting import selector_of

        selector_of(selector)
    rows = Api.current().get("notifications", selector=selector, unacknowledged=unacknowledged, limit=last)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("No notification matches." if selector or unacknowledged else "There are no notifications.")
    else:
        lines = (
            [r["id"], moment(r["time"]), r["type"], r["reason"], r["job"], r["run"], _acknowledged(r), r["message"]]
            for r in rows
        )
        print_table(["id", "time", "type", "reason", "job", "run", "acknowledged", "message"], lines)


def _acknowledged(row: dict[str, Any]) -> str | None:
    if not (done := row.get("acknowledged")):
        return None
    return f"{cell(moment(done['at']))} by {done['by']}" + (f" ({done['comment']})" if done["comment"] else "")


@click.command(cls=Verb, send=send)
@click.argument("ids", metavar="ID...", nargs=-1, type=click.IntRange(1))
@click.option("--all", "everything", is_flag=True, help="Every notification so far.")
def ack(ids: tuple[int, ...], everything: bool) -> Fields:
    """Acknowledge notifications: say that someone has seen to them."""
    if everything == bool(ids):
        raise click.UsageError("give either ids or --all")
    return {"ids": ids, "all": everything}


@click.command(cls=Verb, send=send)
@click.argument("name")
def unsubscribe(name: str) -> Fields:
    """Forget a durable subscription or queue, and all that waits in it."""
    return {"name": name}


COMMANDS = [notifications, ack, unsubscribe]
