"""How the times in a report are to be read."""

from zoneinfo import ZoneInfo

import click

from nightrun_cli.commands.reports.calendars import own_zone

zone_option = click.option("--zone", metavar="ZONE", help="The zone of the report's times. By default, your own.")
dates_option = click.option(
    "--dates", type=click.Choice(["month-first", "day-first"]), help="The order of day and month in the report."
)


def zone_of(given: str | None) -> ZoneInfo:
    from nightrun.model.values import zone_name

    try:
        return ZoneInfo(own_zone() if given is None else zone_name(given))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--zone") from None
