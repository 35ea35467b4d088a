"""`bridge`: keeps another instance's statuses fresh."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from nightrun.errors import NightrunError, Refused, Unreachable
from nightrun_cli.api import Api
from nightrun_cli.commands.cutover.options import dates_option, zone_of, zone_option
from nightrun_cli.display.text import printable

if TYPE_CHECKING:
    from click.decorators import FC

    from nightrun.formats.history.times import DateOrder
    from nightrun_cli.commands.cutover.polling import Poller

_JOBS_IN_A_COMMAND = 2000


def _seconds(_context: click.Context, _option: click.Parameter, given: str) -> float:
    from nightrun.model.values import parse_duration

    try:
        seconds = parse_duration(given).total_seconds()
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if not seconds:
        raise click.BadParameter("it must be more than 0")
    return seconds


def _duration_option(name: str, default: str, description: str) -> Callable[[FC], FC]:
    return click.option(name, default=default, show_default=True, metavar="TIME", callback=_seconds, help=description)


@click.command()
@click.argument("instance")
@click.option(
    "--command",
    required=True,
    metavar="COMMAND",
    help='Shell code that prints a report of autorep. With "$1" in it, it is run for each job, whose name that is.',
)
@_duration_option("--every", "30s", "The pause between two rounds.")
@_duration_option("--timeout", "1m", "How long one run of the command may take.")
@_duration_option("--stale-after", "5m", "Without a good round in this time, a WARNING is sent.")
@click.option("--once", is_flag=True, help="Make one round, and exit 1 if it fails.")
@zone_option
@dates_option
def bridge(
    instance: str,
    command: str,
    every: float,
    timeout: float,
    stale_after: float,
    once: bool,
    zone: str | None,
    dates: DateOrder | None,
) -> None:
    """Keep the statuses of another instance's jobs fresh, with its own autorep."""
    from nightrun_cli.commands.cutover.polling import Poller

    if stale_after <= every and not once:
        raise click.UsageError("--stale-after must be longer than --every")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that a command that is running is ended too.
    poller, said = Poller(command, timeout, zone_of(zone), dates), None
    while True:
        try:
            message, error = _round(Api.current(), instance, poller, stale_after)
        except Unreachable as outage:
            if once:
                raise
            message, error = "", str(outage)
        if said != (said := (message, error)) and message:
            click.echo(printable(message))
        if once and error:
            raise NightrunError(error)
        if once:
            return
        if error:
            click.echo(printable(error), err=True)
        time.sleep(every)


def _round(api: Api, instance: str, poller: Poller, stale_after: float) -> tuple[str, str | None]:
    """What has changed, and what went wrong."""
    found, error = poller.ask(api.get("instance/jobs", instance=instance))
    messages = []
    for first in range(0, max(len(found), 1), _JOBS_IN_A_COMMAND):
        fields = {"command": "instance-status", "instance": instance, "jobs": found[first : first + _JOBS_IN_A_COMMAND]}
        watched = {"stale_after": stale_after, "error": error} if first + _JOBS_IN_A_COMMAND >= len(found) else {}
        reply = api.command(fields | watched)
        if reply["accepted"]:
            messages.append(reply["message"])
            continue
        # The statuses are at fault, unless this is refused too.
        told = api.command(fields | {"jobs": [], "stale_after": stale_after, "error": reply["message"][:2000]})
        if not told["accepted"] and "expired" not in told["message"]:
            raise Refused(told["message"])
        return "", reply["message"]
    return "; ".join(messages) if found or not error else "", error
